/* Compares a run with its limits, by its cgroup's events or else by sampling, and ends it. */
#include "interpose/limits/watchdog.h"

#include "interpose/limits/cgroup.h"
#include "interpose/limits/process_tree.h"
#include "interpose/observer.h"
#include "interpose/system/proc.h"
#include "interpose/system/thread.h"
#include "policy/base/clock.h"
#include "policy/base/scoped.h"
#include "policy/explain/limit_text.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define SHORTEST_SLEEP_MS 10
#define LONGEST_SLEEP_MS 50
#define FASTEST_GROWTH_PER_MS (8 << 20)
#define GRACE_MS 1000 /* between SIGTERM and SIGKILL, when the time is up */
#define MEGABYTE (UINT64_C(1) << 20)

static struct {
    pthread_mutex_t lock;
    const struct sandbox *sandbox; /* NULL if nothing is watched */
    pid_t root;
    long long started;
    int signal; /* with which the run is being ended, or 0 */
} watched = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void notice(const char *text)
{
    watched.sandbox->observer->notice(watched.sandbox->observer->context, text);
}

static void report(enum limit limit, uint64_t peak)
{
    const struct policy *policy = watched.sandbox->policy;
    const char *name = limit_name(limit), *file = policy_limit_capped_by(policy, limit);
    uint64_t value = policy_limit(policy, limit);
    if (limit == LIMIT_MEMORY)
        peak = (peak + MEGABYTE - 1) / MEGABYTE * MEGABYTE;
    uint64_t raised = 2 * value;
    while (raised <= peak)
        raised *= 2;
    char remedy[PATH_MAX + 80], line[sizeof remedy + 200];
    if (file)
        snprintf(remedy, sizeof remedy, "--limit cannot raise it, since it is set by %s", file);
    else
        snprintf(remedy, sizeof remedy, "to raise it: --limit %s=%s", name,
                 limit_text(limit, raised).text);
    snprintf(line, sizeof line, "limit %s = %s reached (peak %s), so the command was ended; %s",
             name, limit_text(limit, value).text, limit_text(limit, peak).text, remedy);
    notice(line);
}

static void signal_all(int number)
{
    if (number != SIGKILL || !watched.sandbox->cgroup || cgroup_kill() < 0)
        process_tree_signal(watched.root, number);
}

/* With the lock held. Memory and processes grow while a program tidies up, so only the limit on
 * time gives it the chance. The signal goes first, as the message may have to wait. */
static void end_run(enum limit limit, uint64_t peak)
{
    watched.signal = limit == LIMIT_TIME ? SIGTERM : SIGKILL;
    signal_all(watched.signal);
    if (watched.signal == SIGTERM) /* which a stopped process would not act on */
        signal_all(SIGCONT);
    report(limit, peak);
}

static void check_cgroup(void)
{
    for (enum limit limit = LIMIT_MEMORY; limit <= LIMIT_PROCESSES && !watched.signal; limit++) {
        uint64_t value = policy_limit(watched.sandbox->policy, limit);
        if (value && cgroup_was_reached(limit))
            end_run(limit, value);
    }
}

/* Returns how long the memory cannot reach its limit. */
static uint64_t check_processes(void)
{
    uint64_t memory = policy_limit(watched.sandbox->policy, LIMIT_MEMORY),
             processes = policy_limit(watched.sandbox->policy, LIMIT_PROCESSES);
    if (!memory && !processes)
        return UINT64_MAX;
    struct tree_usage usage = process_tree_measure(watched.root, false);
    if (memory && usage.memory > memory)
        usage = process_tree_measure(watched.root, true);
    if (memory && usage.memory > memory)
        end_run(LIMIT_MEMORY, usage.memory);
    else if (processes && usage.threads > processes)
        end_run(LIMIT_PROCESSES, usage.threads);
    return memory ? (memory - usage.memory) / FASTEST_GROWTH_PER_MS : UINT64_MAX;
}

/* Returns how many milliseconds to sleep, or 0 once the run is being ended. */
static int check(void)
{
    uint64_t time = policy_limit(watched.sandbox->policy, LIMIT_TIME), sleep = LONGEST_SLEEP_MS;
    pthread_mutex_lock(&watched.lock);
    if (watched.sandbox->cgroup)
        check_cgroup();
    else
        sleep = check_processes();
    uint64_t elapsed = (uint64_t)(clock_monotonic_ms() - watched.started);
    if (time && elapsed >= time && !watched.signal)
        end_run(LIMIT_TIME, elapsed >= 1000 ? elapsed / 1000 * 1000 : elapsed);
    bool ending = watched.signal;
    pthread_mutex_unlock(&watched.lock);
    if (ending)
        return 0;
    return sleep < SHORTEST_SLEEP_MS  ? SHORTEST_SLEEP_MS
           : sleep > LONGEST_SLEEP_MS ? LONGEST_SLEEP_MS
                                      : (int)sleep;
}

/* The process ends with the sandbox's last one, and this thread with it. */
static void *watch(void *unused)
{
    for (int sleep; (sleep = check());)
        poll(NULL, 0, sleep);
    if (watched.signal == SIGTERM)
        poll(NULL, 0, GRACE_MS);
    for (;; poll(NULL, 0, 1))
        signal_all(SIGKILL);
    return unused;
}

int watchdog_check_support(const struct sandbox *sandbox, struct problem *problem)
{
    if (!watchdog_is_needed(sandbox->policy) || process_tree_is_visible())
        return 0;
    return problem_set(problem, ENOTSUP,
                       "cannot enforce [limits]: /proc does not list a process's children; mount "
                       "it, or use a kernel with CONFIG_PROC_CHILDREN");
}

void watchdog_start(const struct sandbox *sandbox, pid_t root, pid_t waiting)
{
    if (!watchdog_is_needed(sandbox->policy))
        return;
    watched.sandbox = sandbox;
    watched.root = root;
    watched.started = clock_monotonic_ms();
    if (waiting && policy_limit(sandbox->policy, LIMIT_MEMORY)) {
        char path[48];
        snprintf(path, sizeof path, "/proc/%d/oom_score_adj", waiting);
        proc_write(path, OOM_KILLED_FIRST);
    }
    if (thread_start(watch, NULL) < 0) {
        watched.signal = SIGKILL;
        signal_all(SIGKILL);
        notice("limits cannot be watched, for want of a thread, so the command was ended");
    }
}

int watchdog_status(int status)
{
    if (!watched.sandbox)
        return status;
    pthread_mutex_lock(&watched.lock);
    /* The kernel may have ended the program, or refused its fork, since the last look. */
    if (watched.sandbox->cgroup)
        check_cgroup();
    int number = watched.signal;
    pthread_mutex_unlock(&watched.lock);
    return number && !WIFSIGNALED(status) ? W_EXITCODE(0, number) : status;
}
