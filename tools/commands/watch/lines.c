/* Plain lines that scroll. Every string goes through the formatter, so it stays text. */
#include "tools/commands/watch/lines.h"

#include "policy/base/scoped.h"
#include "tools/report/message.h"
#include "tools/undo/overview.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

enum column { COLUMN_RUN = 10, COLUMN_STATE = 20, COLUMN_COMMAND = 32 };
#define COMMAND_WIDTH 160
#define TARGET_WIDTH 70
#define BURST_LINES 12
#define BURST_SECONDS 5
#define QUICK_POLLS 2 /* a command that ends within these gets one line, not two */

static void start_line(struct formatter *output, const char *run)
{
    time_t now = time(NULL);
    struct tm fields;
    char clock[16] = "";
    if (localtime_r(&now, &fields))
        strftime(clock, sizeof clock, "%T", &fields);
    format_add(output, STYLE_FAINT, "%s", clock);
    format_tab(output, COLUMN_RUN);
    format_add(output, STYLE_FAINT, "%s", run ?: "");
    format_tab(output, COLUMN_STATE);
}

static void add_command(struct formatter *output, const struct record *start)
{
    format_tab(output, COLUMN_COMMAND);
    if (start)
        format_run_command(output, STYLE_BOLD, start->command, start->argv, COMMAND_WIDTH);
}

static void announce(struct formatter *output, struct followed_run *run)
{
    if (run->announced || !run->start)
        return;
    run->announced = true;
    start_line(output, run->start->run);
    format_add(output, STYLE_PLAIN, "%s",
               run->began_before             ? "running"
               : record_is_audit(run->start) ? "auditing"
                                             : "started");
    add_command(output, run->start);
    format_end_line(output);
}

static void add_end(struct formatter *output, const struct followed_run *run,
                    const struct record *end)
{
    start_line(output, end->run);
    message_ending(output, end);
    add_command(output, run->start);
    if (end->created || end->modified || end->deleted) {
        format_add(output, STYLE_PLAIN, "  files ");
        overview_add_counts(output, end->created, end->modified, end->deleted);
    }
    if (end->denied || end->would_deny) {
        format_add(output, STYLE_PLAIN, "  ");
        format_count(output, STYLE_RED, end->denied + end->would_deny,
                     end->denied ? "denial" : "would-be denial");
    }
    format_end_line(output);
}

/* So that one run's flood cannot push everything else off the screen. */
static bool has_room(struct formatter *output, struct followed_run *run, const char *id)
{
    if (time(NULL) - run->lines_since >= BURST_SECONDS) {
        run->lines_since = time(NULL);
        run->lines = 0;
    }
    if (run->lines == BURST_LINES) {
        start_line(output, id);
        format_line(output, "  and more; `cordon log %s` lists them", id ?: "");
    }
    run->lines += run->lines <= BURST_LINES;
    return run->lines <= BURST_LINES;
}

static void add_decision(struct formatter *output, const struct record *record)
{
    const char *caller = record_caller_name(record);
    message_verdict(output, record);
    format_add(output, STYLE_PLAIN, " ");
    message_target(output, STYLE_PLAIN, record);
    if (caller)
        format_add(output, STYLE_FAINT, "  by %.40s", caller);
    const char *reason = record->asked || !record->rule.text ? record->reason : record->rule.reason;
    if (reason && reason[0])
        format_add(output, STYLE_FAINT, "  (%s)", reason);
    format_end_line(output);
}

static bool is_news(const struct record *record)
{
    if (record->type == RECORD_NOTICE)
        return true;
    return record->type == RECORD_DECISION && !record->quiet && !record->step &&
           (record->asked || !record_is_allowed(record));
}

void lines_record(struct formatter *output, struct followed_run *run, const struct record *record)
{
    if (record->type == RECORD_END)
        add_end(output, run, record);
    /* The log of the whole run has its steps' notices too. */
    if (!is_news(record) || (record->type == RECORD_NOTICE && run->start && run->start->parent))
        return;
    announce(output, run);
    if (!has_room(output, run, record->run))
        return;
    start_line(output, record->run);
    format_add(output, STYLE_PLAIN, "  ");
    if (record->type == RECORD_NOTICE)
        format_line(output, "%s", record->text ?: "");
    else
        add_decision(output, record);
}

void lines_caught_up(struct formatter *output, struct followed_run *run, bool gone)
{
    if (gone && run->start) {
        start_line(output, run->start->run);
        message_ending(output, NULL);
        add_command(output, run->start);
        format_end_line(output);
    } else if (!run->announced && (run->began_before || ++run->polls >= QUICK_POLLS)) {
        announce(output, run);
    }
}

static void add_fact(struct formatter *output, const char *label, enum style style,
                     const char *prefix, const char *text)
{
    if (!text)
        return;
    format_label(output, 2, label);
    format_add(output, style, "%s%s", prefix, text);
    format_end_line(output);
}

static void add_subject(struct formatter *output, const struct record *record)
{
    format_add(output, STYLE_BOLD, "%s ", record->op);
    message_target(output, STYLE_BOLD, record);
    if (record->address)
        format_add(output, STYLE_BOLD, " at %s", record->address);
}

void lines_question(struct formatter *output, const struct posted_question *question)
{
    const struct record *record = question->record;
    start_line(output, record->run);
    format_add(output, STYLE_YELLOW, "waits to ");
    add_subject(output, record);
    format_end_line(output);
    message_caller(output, 2, record, NULL);
    message_call(output, 2, record);
    message_rule(output, 2, record);
    add_fact(output, "risk", STYLE_RED, "allowing this ", record->risk);
    add_fact(output, "safer", STYLE_PLAIN, "", record->safer);
    if (record->text)
        format_line(output, "  session: %s", record->text);
    if (!mailbox_takes(record, ANSWER_ALWAYS))
        return;
    format_add(output, STYLE_PLAIN, "  always:  cordon allow --user");
    for (const char *const *rule = record->fix_rules; *rule; rule++) {
        format_add(output, STYLE_PLAIN, " ");
        format_word(output, STYLE_PLAIN, *rule);
    }
    format_end_line(output);
}

/* A long name can wrap so that its end looks like a whole prompt, or push its start off the screen.
 * So the start is said again, last. */
static void recall_start(struct formatter *output, const struct record *record)
{
    size_t width = format_path_width(output, record->target);
    if (width <= TARGET_WIDTH)
        return;
    scoped_free char *start = string_format("%s", record->target);
    for (size_t end = strlen(start); format_path_width(output, start) > TARGET_WIDTH / 2;) {
        for (end = MIN(end - 1, PATH_MAX); end > 0 && (start[end] & 0xc0) == 0x80;)
            end--;
        start[end] = '\0';
    }
    format_add(output, STYLE_RED, "  This is %zu characters long, and starts: %s ", width,
               record->op);
    format_path(output, STYLE_RED, start);
    format_end_line(output);
}

void lines_prompt(struct formatter *output, const struct posted_question *question, bool keys)
{
    static const enum answer answers[] = {ANSWER_ONCE, ANSWER_SESSION, ANSWER_ALWAYS, ANSWER_NO};
    format_add(output, STYLE_YELLOW, "Allow ");
    add_subject(output, question->record);
    format_add(output, STYLE_YELLOW, "?");
    if (question->record->risk)
        format_add(output, STYLE_RED, " (risky)");
    if (!keys)
        format_add(output, STYLE_PLAIN, "  cordon answer %s", question->id);
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        const char *word = mailbox_answer_word(answers[i]);
        if (!mailbox_takes(question->record, answers[i]))
            continue;
        if (keys)
            format_add(output, STYLE_PLAIN, "  [%c]%s", word[0], word + 1);
        else
            format_add(output, STYLE_PLAIN, "%c%s", i == 0 ? ' ' : '|', word);
    }
    format_end_line(output);
    recall_start(output, question->record);
}
