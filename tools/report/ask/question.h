/* A question, and the ways of getting its answer. */
#pragma once

#include "tools/report/ask/ask.h"

#include <stdatomic.h>

#define ASK_SECONDS 60

struct question {
    struct question *next;
    struct asker *asker;
    pid_t thread;
    struct record *record;
    char *facts;
    char *scope; /* what "for this session" would cover, in words */
    long long deadline;
    bool caller_is_visible; /* so that its end can be noticed */
    atomic_bool withdrawn;
    _Atomic enum answer answer;
    long long answered;
    int waiters;
};

/* Milliseconds of a clock that never goes back. */
long long question_clock(void);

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

/* Answers that last for the session, or without one for the run. Start it zeroed but for the
 * project. Not thread-safe. */
struct grants {
    const struct project *project;
    struct record **records;
    size_t count;
};

bool grants_cover(struct grants *grants, const struct record *record);
void grants_add(struct grants *grants, const struct record *record);

/* The directory that a grant would cover, or NULL for the target alone. The caller frees it. */
char *grants_directory(const struct grants *grants, const struct record *record);
