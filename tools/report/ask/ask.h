/* Puts the questions of `ask` rules to a command or a terminal, and remembers the answers. */
#pragma once

#include "interpose/event.h"
#include "tools/formats/log/record.h"
#include "tools/project/project.h"

struct asker;

/* In the launcher, whose terminal it is. `command` is --ask-command, or NULL. */
struct asker *asker_new(const struct project *project, const char *command);

/* Names the process from which all of the run's descend. */
void asker_set_root(struct asker *asker, pid_t root);

/* Waits for the answer to a request that is already known, or returns false. Thread-safe. Here and
 * below, the answer is ANSWER_NONE if `cancel_fd` becomes readable first. */
bool asker_resume(struct asker *asker, pid_t thread, const struct record *record, int cancel_fd,
                  enum answer *answer);

/* Asks on a thread of its own and waits. `facts` is the question as a person reads it. */
enum answer asker_ask(struct asker *asker, pid_t thread, const struct record *record,
                      const char *facts, int cancel_fd);

/* Withdraws a question from the terminal, and uses that no more. */
void asker_leave_terminal(struct asker *asker);

/* One that has asked anything is left to its threads, which may outlive the run. */
void asker_free(struct asker *asker);

const char *answer_reason(enum answer answer);
