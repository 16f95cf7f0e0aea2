/*
 * A key answers only a question whose prompt is on the screen, and the prompt comes only once the
 * question has been there for a moment with no key pressed. So a key that was typed ahead, held
 * down, or meant for a question that has just been withdrawn answers nothing.
 */
#include "tools/commands/watch/dialogue.h"

#include "policy/base/clock.h"
#include "policy/base/scoped.h"
#include "tools/commands/watch/keyboard.h"
#include "tools/commands/watch/lines.h"
#include "tools/report/ask/question.h"

#include <string.h>

#define QUIET_MS 300
#define REPLACED_MS 2000 /* a command can withdraw a question as its user reaches for a key */

static const struct posted_question *find(const struct posted_question *list, const char *id)
{
    while (list && strcmp(list->id, id) != 0)
        list = list->next;
    return list;
}

static void show_each(struct dialogue *dialogue, const struct posted_question *waiting)
{
    for (; waiting; waiting = waiting->next) {
        if (find(dialogue->known, waiting->id))
            continue;
        if (dialogue->json) {
            record_print_json(json_incref(waiting->json));
        } else {
            lines_question(dialogue->output, waiting);
            lines_prompt(dialogue->output, waiting, false);
        }
    }
}

static bool is_time_to_prompt(const struct dialogue *dialogue)
{
    long long now = clock_monotonic_ms();
    return now - dialogue->quiet_since >= QUIET_MS && now >= dialogue->not_before;
}

static void show_one(struct dialogue *dialogue, const struct posted_question *waiting)
{
    const struct posted_question *current = find(waiting, dialogue->current);
    if (!current) {
        if (dialogue->current[0]) {
            format_line(dialogue->output, "That question no longer waits.");
            dialogue->not_before = clock_monotonic_ms() + REPLACED_MS;
        }
        snprintf(dialogue->current, sizeof dialogue->current, "%s", waiting ? waiting->id : "");
        dialogue->prompted = false;
        if (waiting)
            lines_question(dialogue->output, waiting);
        fflush(stdout);
        dialogue->quiet_since = clock_monotonic_ms();
    } else if (dialogue->prompted ? dialogue->scrolled : is_time_to_prompt(dialogue)) {
        lines_prompt(dialogue->output, current, true);
        fflush(stdout);
        if (!dialogue->prompted)
            keyboard_discard();
        dialogue->prompted = true;
    }
    dialogue->scrolled = false;
}

void dialogue_update(struct dialogue *dialogue, bool keys)
{
    struct posted_question *waiting = mailbox_list(dialogue->project);
    if (keys != dialogue->had_keys) {
        mailbox_release(&dialogue->known);
        dialogue->current[0] = '\0';
        dialogue->prompted = false;
    }
    dialogue->had_keys = keys;
    (keys ? show_one : show_each)(dialogue, waiting);
    mailbox_release(&dialogue->known);
    dialogue->known = waiting;
}

static enum answer answer_of_key(int key)
{
    return key == 'o'   ? ANSWER_ONCE
           : key == 's' ? ANSWER_SESSION
           : key == 'a' ? ANSWER_ALWAYS
           : key == 'n' ? ANSWER_NO
                        : ANSWER_NONE;
}

void dialogue_press(struct dialogue *dialogue, int key)
{
    struct problem problem;
    enum answer answer = answer_of_key(key);
    if (!dialogue->prompted)
        dialogue->quiet_since = clock_monotonic_ms();
    if (!dialogue->prompted || !answer)
        return;
    int error = mailbox_answer(dialogue->project, dialogue->current, answer, &problem);
    if (error && error != -ENOENT) {
        format_line(dialogue->output, "%s", problem.text);
        dialogue->scrolled = true;
    } else if (!error) {
        format_line(dialogue->output, "Answered: %s.", mailbox_answer_word(answer));
        dialogue->current[0] = '\0';
        dialogue->prompted = false;
    }
}
