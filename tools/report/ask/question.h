/* A question, and the ways of getting its answer. */
#pragma once

#include "tools/approval/answers.h"
#include "tools/report/ask/ask.h"

#include <stdatomic.h>

#define ASK_SECONDS 60

struct question {
    struct question *next;
    struct asker *asker;
    pid_t thread;
    struct record *record;
    char *facts;
    char *scope;       /* what "for this session" would cover, in words; empty if nothing */
    int watch_seconds; /* 0 unless it is put to a watcher */
    bool of_denial;
    long long deadline;     /* by clock_monotonic_ms */
    bool caller_is_visible; /* so that its end can be noticed */
    atomic_bool withdrawn;
    _Atomic enum answer answer;
    long long answered;
    atomic_int waiters;
};

/* Whether there is still time, and a caller to get the answer. */
bool question_stands(const struct question *question);

struct job {
    pid_t group; /* the process group that the user's shell gave Cordon */
    pid_t root;  /* every process of the run descends from it */
};

/* One question at a time. */
enum answer terminal_ask(const struct question *question, struct job job);

enum answer program_ask(const struct question *question, const char *command, pid_t group,
                        const struct project *project);

enum answer watcher_ask(const struct question *question, const struct project *project,
                        struct live_grants *grants, struct answers *answers);
