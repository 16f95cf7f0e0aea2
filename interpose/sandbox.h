/* The one interface between the command and a platform's way of confining a program. */
#pragma once

#include "interpose/event.h"
#include "interpose/journal/journal.h"
#include "policy/base/problem.h"

struct inspector;
struct observer;

struct sandbox {
    const struct policy *policy;
    char *const *argv;   /* argv[0] is looked up in the PATH of envp */
    char *const *envp;   /* already filtered; the preload and the proxy's variables are added */
    const char *preload; /* the hooks' library, or NULL to go without */
    bool audit;
    bool trace;
    bool best_effort;
    const char *session_dir; /* private to the runs of one session, or NULL */
    const char *spare_dir;   /* empty, this run's alone and writable by its policy; or NULL */
    const char *cgroup;      /* set by the launcher: the cgroup.procs to join, or NULL */
    /* While one of these exists, a grant or a watcher may lift a denial, so the observer is asked
     * about each. Either may be NULL. */
    const char *approval_dirs[2];
    struct journal_settings journal;
    const struct observer *observer;
    const struct inspector *inspector; /* NULL unless TLS is to be opened */
};

/* Returns the run's wait status (126 or 127 as an exit status, with a notice, if the program
 * cannot be run), or -errno with `problem` set if nothing was started. */
int sandbox_run(const struct sandbox *sandbox, struct problem *problem);

#define SANDBOX_NO_MASKS \
    "masked files are denied instead: masking needs the supervisor of a native run on Linux"

#define SANDBOX_NO_JOURNAL \
    "--dry-run and --undo-on-failure need a journal, but a run without a supervisor keeps none"

/* For the observer: runs a program unconfined in the process group `job`, with `input_fd` as its
 * standard input and its output on standard error. Returns its wait status, -ETIMEDOUT or -errno.
 */
int sandbox_run_outside(char *const argv[], pid_t job, int input_fd, int timeout_seconds);

/* Ends every process of a session, and returns how many of its runs were alive, or -errno. */
int sandbox_stop_session(const char *session_dir);

/* How many runs of a session are alive. */
int sandbox_count_session(const char *session_dir);

/* Whether this process is itself inside a sandbox, and whether that one only audits. */
bool sandbox_is_inside(void);
bool sandbox_is_auditing(void);

/* From inside, asks the supervisor: see MESSAGE_QUERY. Returns a descriptor or -errno. */
int sandbox_query(const char *question);

enum enforcer {
    ENFORCED_BY_KERNEL,
    ENFORCED_BY_SUPERVISOR,
    ENFORCED_BY_GUARD_RAIL,
    ENFORCED_BY_LAUNCHER,
    ENFORCED_BY_PROXY,
    ENFORCED_BY_NOTHING,
};

/* What would enforce the verdict for a request on this machine. */
enum enforcer sandbox_enforcer(const struct policy *policy, const struct request *request);

/* True if the policy closes the gate for reads, with the directory that is the cause. */
bool sandbox_closes_gate(const struct policy *policy, char *directory, size_t size);

struct facility {
    const char *name;
    bool present;
    bool required;
    char detail[160]; /* what follows from having it, or from its absence */
};

/* Probes this machine, and returns how many entries it filled in. */
size_t sandbox_facilities(struct facility *facilities, size_t room);
