/*
 * Tells a run whether someone is there to answer. Each watcher locks a file in Cordon's state and
 * keeps touching it, so no run ever waits on a watcher that is dead, stopped or stuck.
 */
#pragma once

#include "tools/project/project.h"

#include <sys/types.h>

struct watcher {
    pid_t pid;
    int seconds;   /* for which a call may wait */
    bool holds;    /* --ask: denials wait too */
    bool away;     /* a question went unanswered, and no key has been pressed since */
    bool responds; /* it is neither stopped nor stuck */
};

void watchers_each(const struct project *project, void (*visit)(const struct watcher *, void *),
                   void *context);

/* For how many seconds a call may wait for an answer, or 0 if nobody is there to give one. */
int watchers_patience(const struct project *project, bool for_denial);

void watchers_set_away(const struct project *project, bool away);

/* A watcher's own file. */
struct presence {
    char *path; /* while it is not away */
    int fd;
};

int presence_open(struct presence *presence, const struct project *project, int seconds, bool holds,
                  struct problem *problem);

/* To be called several times a second. Returns whether the watcher counts as away. */
bool presence_renew(const struct presence *presence);
bool presence_is_lost(const struct presence *presence); /* its file was deleted */
void presence_close(struct presence *presence, const struct project *project);
