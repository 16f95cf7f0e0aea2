/* Chooses the denials that are worth a model's attention, once the command has ended. */
#include "tools/report/digest.h"

#include "policy/base/scoped.h"

bool digest_is_harmless(const struct tally *tally)
{
    for (const struct cause *cause = tally->causes; cause; cause = cause->hh.next)
        if (cause_is_alarming(cause))
            return false;
    return tally->causes;
}

void digest_add_line(struct formatter *output, struct tally *tally)
{
    const struct record *first = tally->causes->examples[0];
    format_add(output, STYLE_PLAIN, "cordon: ");
    message_verdict(output, first);
    format_add(output, STYLE_PLAIN, " ");
    message_target(output, STYLE_BOLD, first);
    if (tally->targets > 1)
        format_add(output, STYLE_PLAIN, " and %lld more", tally->targets - 1);
    format_line(output, ", but the command succeeded; `cordon why` has the details");
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void add_message(struct formatter *output, const struct record *record,
                        const char *const *command)
{
    message_decision(output, record, command);
    message_fix(output, 2, record);
}

long long digest_add_messages(struct formatter *output, struct tally *tally,
                              const char *const *command, size_t *room)
{
    long long shown = 0;
    tally_sort(tally);
    for (const struct cause *cause = tally->causes; cause; cause = cause->hh.next, shown++) {
        struct formatter trial;
        if (!format_in_memory(&trial, output->dirs, false))
            break;
        add_message(&trial, cause->examples[0], command);
        scoped_free char *text = format_take(&trial);
        if (!text || count_lines(text) > *room)
            break;
        *room -= count_lines(text);
        add_message(output, cause->examples[0], command);
    }
    return shown;
}
