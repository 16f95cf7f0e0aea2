/* Words what a watcher shows. */
#pragma once

#include "tools/approval/mailbox.h"
#include "tools/commands/watch/follow.h"
#include "tools/formats/formatter.h"

void lines_record(struct formatter *output, struct followed_run *run, const struct record *record);
void lines_caught_up(struct formatter *output, struct followed_run *run, bool gone);

/* The facts of a question, and what each answer would do. */
void lines_question(struct formatter *output, const struct posted_question *question);

/* One line that names the question and its keys; without `keys`, the command that answers it. */
void lines_prompt(struct formatter *output, const struct posted_question *question, bool keys);
