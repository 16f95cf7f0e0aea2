/* Puts the questions of `ask` rules to a command, a watcher or a terminal, and remembers the
 * answers. */
#pragma once

#include "interpose/event.h"
#include "tools/approval/live_grants.h"
#include "tools/formats/log/record.h"
#include "tools/project/project.h"

struct asker;

/* In the launcher, whose terminal it is. `command` is --ask-command, or NULL. */
struct asker *asker_new(const struct project *project, const char *command);

/* Names the process from which all of the run's descend. */
void asker_set_root(struct asker *asker, pid_t root);

/* One call that needs an answer. */
struct inquiry {
    pid_t thread;
    const struct record *record;
    bool of_denial;    /* no `ask` rule decided: only a watcher is asked */
    int watch_seconds; /* for which it may wait for a watcher; 0 if none is to be asked */
    int cancel_fd;     /* the answer is ANSWER_NONE if this becomes readable first */
};

struct live_grants *asker_grants(struct asker *asker);

/* Waits for the answer to a request that is already known, or returns false. Thread-safe. */
bool asker_resume(struct asker *asker, const struct inquiry *inquiry, enum answer *answer);

/* Asks on a thread of its own and waits. `facts` is the question as a person reads it. */
enum answer asker_ask(struct asker *asker, const struct inquiry *inquiry, const char *facts);

/* Withdraws a question from the terminal, and uses that no more. */
void asker_leave_terminal(struct asker *asker);

/* One that has asked anything is left to its threads, which may outlive the run. */
void asker_free(struct asker *asker);

const char *answer_reason(enum answer answer);
