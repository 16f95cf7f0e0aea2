/*
 * The callbacks through which a back end reports a run. They are called outside the sandbox and
 * never in the supervisor's process. After `started` the run may move to a forked copy of the
 * process, and from then on they are called from several threads at once.
 */
#pragma once

#include "interpose/event.h"

struct observer {
    void *context;
    /* The program has been started. Every process of the run descends from `root`. Comes before all
     * else, and must not start a thread. */
    void (*started)(void *context, pid_t program, pid_t root);
    /* A denial, a would-be denial, an answered question, or under `trace` an allowed call. */
    void (*decided)(void *context, const struct event *event);
    /* Waits for the answer to an `ask` rule. Returns ANSWER_NONE if `cancel_fd`, which may be -1,
     * becomes readable first: the caller has a signal to handle, and may ask again. */
    enum answer (*ask)(void *context, const struct event *event, int cancel_fd);
    /* Answers MESSAGE_QUERY with a descriptor, which the back end closes, or with -errno. */
    int (*query)(void *context, const char *question);
    /* Names the thread, or 0, whose call this thread's next callback is about. May be NULL. */
    void (*concerns)(void *context, pid_t caller);
    /* A name that git may run code from was made: a `.git`, or a rebase's todo file. */
    void (*made_git_file)(void *context, const char *path);
    /* The earlier state of a path could not be saved, for a reason that journal_prepare names. The
     * change was refused if the journal is strict, and otherwise made. May be NULL. */
    void (*unsaved)(void *context, const char *path, int error);
    /* The journal has grown by some tens of megabytes more. May be NULL. */
    void (*journal_grew)(void *context);
    /* The run has no supervisor, so the journal that was asked for is not kept. May be NULL. */
    void (*journal_off)(void *context);
    /* A program ran whose calls nobody could see, so the run is only partly recorded. */
    void (*unseen)(void *context, const char *program);
    /* A line for the user that is no decision, without the "cordon: " prefix. */
    void (*notice)(void *context, const char *text);
    /* The program has ended with this wait status; returns the wait status for the run. If
     * `lingers`, a session's processes live on: standard error is about to be closed, events go
     * on arriving, and `closed` comes only after the last of those processes. */
    int (*finished)(void *context, int status, bool lingers);
    void (*closed)(void *context);
};
