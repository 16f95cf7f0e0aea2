/*
 * One mediated system call, as its handler sees it. Handlers run on worker threads, several at
 * once, with every signal blocked.
 */
#pragma once

#include "interpose/sandbox.h"

#include <limits.h>
#include <linux/seccomp.h>
#include <sys/stat.h>

/* A handler returns the call's result, -errno, or one of these. */
#define CALL_CONTINUE LONG_MIN       /* only where the kernel alone keeps it within the policy */
#define CALL_ANSWERED (LONG_MIN + 1) /* from call_return_fd */

struct supervisor;
struct worker;

struct call {
    const struct sandbox *sandbox;
    struct supervisor *supervisor;
    struct worker *worker;
    uint64_t id;
    pid_t tid;
    int nr;
    const char *name;
    uint64_t args[6];
    uint64_t hook_info; /* the address of a struct hook_info in the caller, or 0 */
};

/* The caller's memory. What is read is a copy, known to have come from the caller. */
int caller_read(const struct call *call, uint64_t address, void *buffer, size_t size);
int caller_read_string(const struct call *call, uint64_t address, char *buffer, size_t size);
int caller_write(const struct call *call, uint64_t address, const void *buffer, size_t size);

/* The supervisor's own copy of a caller's descriptor. -EPERM where pidfd_getfd is refused. */
int caller_take_fd(const struct call *call, int fd);

/* Describes what a caller's descriptor refers to. Works without pidfd_getfd. */
int caller_stat_fd(const struct call *call, int fd, struct stat *status);

/* Between these two the worker has the caller's ids, capabilities and, if it `creates`, umask.
 * Read the caller's memory before, and do not block while creating. */
int caller_impersonate(const struct call *call, bool creates);
void caller_end_impersonation(const struct call *call);

/* Gives the caller a copy of `fd` as the call's result. Returns CALL_ANSWERED or -errno. */
long call_return_fd(const struct call *call, int fd, bool close_on_exec);

/* Gives the caller a copy of `fd` without answering, and returns its number there. */
int call_add_fd(const struct call *call, int fd, bool close_on_exec);

/* Between these two, other callers are served by other workers, and a blocking system call fails
 * with EINTR once the caller has a signal to take or has died. Return that -EINTR from the
 * handler, and the caller's own call is restarted or interrupted as it would be outside. */
void call_begin_blocking(const struct call *call);
void call_end_blocking(const struct call *call);

/* Decides, asks if need be, and reports the event. Returns 0 if the call may go ahead (which in
 * audit mode includes most denials), -EACCES, or -EINTR. `given` may be NULL. */
int call_authorize(const struct call *call, const struct request *request, const char *given);

/* The same for a decision that policy_decide has already made. */
int call_enforce(const struct call *call, const struct request *request, struct decision decision,
                 const char *given);

/* Logs a call that has been served although its decision is no allow. */
void call_report_allowed(const struct call *call, const struct request *request,
                         struct decision decision, const char *given);

/* As call_enforce, where there is no call, as in the proxy. */
int event_enforce(const struct sandbox *sandbox, struct event *event);

/* Reports something that no rule can allow, and returns -error. */
int call_refuse(const struct call *call, int error, const struct refusal *refusal);
