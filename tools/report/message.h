/* Words decisions, in the same way for a run, a question, `why` and `log`. */
#pragma once

#include "tools/formats/formatter.h"
#include "tools/log/reader.h"
#include "tools/report/tally.h"

/* "denied write", in the verdict's colour. */
void message_verdict(struct formatter *output, const struct record *record);
void message_target(struct formatter *output, enum style style, const struct record *record);

/* "built-in protect:4  deny = ~/.bashrc  (its reason)", without a line's end. */
void message_rule_text(struct formatter *output, const struct recorded_rule *rule);

/* Whole labelled lines; each adds nothing if the record has nothing to say. `command` is the
 * run's own, or NULL. */
void message_caller(struct formatter *output, size_t indent, const struct record *record,
                    const char *const *command);
void message_call(struct formatter *output, size_t indent, const struct record *record);
void message_rule(struct formatter *output, size_t indent, const struct record *record);
void message_fix(struct formatter *output, size_t indent, const struct record *record);

/* "cordon: denied write ~/.bashrc" with its caller and rule, but not its fix. */
void message_decision(struct formatter *output, const struct record *record,
                      const char *const *command);

/* One line for names that were kept out of the command's environment, if there are any. */
void message_removed(struct formatter *output, const char *const *names, bool audit);

/* "run 7f3a9c01, 5 minutes ago: make test (exit 2)". */
void message_run(struct formatter *output, const struct run_facts *facts);

/* "exit 2", "signal 9" or "unfinished". */
void message_ending(struct formatter *output, const struct record *end);

/* A tally as a tree, by operation and directory, of at most `room` causes. `with_parts` puts
 * headings over what is protected and what is only not allowed. */
void message_tree(struct formatter *output, struct tally *tally, size_t room, bool with_parts);

/* A cause on one line. */
void message_cause(struct formatter *output, const struct cause *cause);

/* One line for each of the first `room` causes. */
void message_causes(struct formatter *output, struct tally *tally, size_t room);

/* Each cause with its counts and examples. */
json_t *message_causes_as_json(struct tally *tally);
