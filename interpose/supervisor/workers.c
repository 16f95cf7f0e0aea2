/*
 * Runs the workers. Every notification wakes all that are waiting for one, so only as many wait as
 * there is work for: a worker that blocks wakes a parked one, and the surplus parks again.
 */
#include "interpose/supervisor/workers.h"

#include "interpose/supervisor/caller.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/pending.h"
#include "policy/base/scoped.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <utlist.h>

#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIF_SYNC_WAKE_UP 1UL

#define STACK_SIZE (1024 * 1024)
#define MAX_PARKED 4
#define MAX_RECEIVING 8
#define WATCHED_EACH_TICK 64
#define BUSY_TICK_CALLS 400 /* about half of what one worker can answer in a tick */

struct worker {
    pthread_t thread;
    struct worker *prev, *next; /* among the blocked */
    const struct call *call;
    struct pending pending;
    int blocking; /* nested depth */
    long interruption;
};

static struct {
    struct supervisor *supervisor;
    pthread_mutex_t lock;
    pthread_cond_t unpark;
    struct worker *blocked;
    int parked, unparking, wake_fd;
    call_dispatcher *dispatch;
    void (*first_task)(void);
    atomic_int first_task_done; /* a futex */
    atomic_int listening;       /* a futex */
    atomic_int active;          /* workers that are neither blocked nor parked */
    atomic_int wanted;          /* how many should be active */
    atomic_int busy;            /* active workers that are in a handler */
    atomic_uint calls,
        caller_switches; /* since the last tick; and how often the caller was another */
    atomic_bool ticking;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .unpark = PTHREAD_COND_INITIALIZER,
    .wanted = 1,
    .ticking = true,
};

static void *work(void *unused);

/* With the lock held. */
static int add_worker(void)
{
    if (pool.parked > pool.unparking) {
        pool.unparking++;
        pool.active++;
        return -pthread_cond_signal(&pool.unpark);
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, work, NULL);
    pthread_attr_destroy(&attributes);
    pool.active += !error;
    return -error;
}

/* Not while every other worker is in a handler, where it may be stuck. */
static bool is_surplus(void)
{
    return pool.active > pool.wanted && pool.active - pool.busy > 1;
}

/* Parks a worker that is not needed. Returns false if it should end instead. */
static bool park_if_surplus(void)
{
    if (!is_surplus())
        return true;
    pthread_mutex_lock(&pool.lock);
    bool surplus = is_surplus(), ends = surplus && pool.parked >= MAX_PARKED;
    pool.active -= surplus;
    if (surplus && !ends) {
        pool.parked++;
        while (!pool.unparking)
            pthread_cond_wait(&pool.unpark, &pool.lock);
        pool.unparking--;
        pool.parked--;
    }
    pthread_mutex_unlock(&pool.lock);
    return !ends;
}

static void mask_interruption(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    pthread_sigmask(how, &set, NULL);
}

void call_begin_blocking(const struct call *call)
{
    struct worker *worker = call->worker;
    if (worker->blocking++)
        return;
    pthread_mutex_lock(&pool.lock);
    worker->call = call;
    worker->pending = (struct pending){0};
    DL_APPEND(pool.blocked, worker);
    pool.busy--;
    if (--pool.active == 0)
        add_worker();
    pthread_mutex_unlock(&pool.lock);
    mask_interruption(SIG_UNBLOCK);
}

void call_end_blocking(const struct call *call)
{
    struct worker *worker = call->worker;
    if (--worker->blocking)
        return;
    int saved = errno;
    pthread_mutex_lock(&pool.lock);
    DL_DELETE(pool.blocked, worker);
    pool.active++;
    pool.busy++;
    pthread_mutex_unlock(&pool.lock);
    /* The system call delivers an interruption sent at the last moment, before it can be masked
     * and left for the next caller. */
    if (worker->interruption)
        sched_yield();
    mask_interruption(SIG_BLOCK);
    errno = saved;
}

/* Lets a hook tell this interruption from one that came before the call was received. */
static void mark_hook_waited(const struct call *call)
{
    struct hook_info info;
    if (call->hook_info && caller_read(call, call->hook_info, &info, sizeof info) == 0 &&
        info.magic == HOOK_INFO_MAGIC)
        caller_write(call, call->hook_info + offsetof(struct hook_info, waited), &(uint32_t){1},
                     sizeof info.waited);
}

static void handle_notification(struct worker *worker, const struct seccomp_notif *notification)
{
    struct supervisor *supervisor = pool.supervisor;
    struct call call = {
        .sandbox = supervisor->sandbox,
        .supervisor = supervisor,
        .worker = worker,
        .id = notification->id,
        .tid = (pid_t)notification->pid,
    };
    worker->interruption = 0;
    long result = pool.dispatch(&call, &notification->data);
    caller_end_impersonation(&call);
    if (result == CALL_ANSWERED)
        return;
    if (result == -EINTR && worker->interruption) {
        result = worker->interruption;
        mark_hook_waited(&call);
    }

    struct seccomp_notif_resp response = {.id = call.id};
    if (result == CALL_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        response.error = (int)result;
    else
        response.val = result;
    ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void count_call(pid_t tid)
{
    static _Atomic pid_t previous;
    pool.calls++;
    if (atomic_exchange(&previous, tid) != tid)
        pool.caller_switches++;
    if (!pool.ticking && !atomic_exchange(&pool.ticking, true))
        eventfd_write(pool.wake_fd, 1);
}

/* POLLERR only means that the wait for the listener's lock was interrupted. */
static bool sandbox_is_empty(int listener)
{
    struct pollfd state = {.fd = listener};
    return poll(&state, 1, 0) > 0 && state.revents & POLLHUP;
}

static void *work(void *unused)
{
    struct worker worker = {.thread = pthread_self()};
    mask_interruption(SIG_BLOCK);
    credentials_start_worker();
    if (!pool.first_task_done) {
        pool.first_task();
        pool.first_task_done = 1;
        syscall(SYS_futex, &pool.first_task_done, FUTEX_WAKE_PRIVATE, 1);
    }
    while (!pool.listening)
        syscall(SYS_futex, &pool.listening, FUTEX_WAIT_PRIVATE, 0, NULL);
    int listener = pool.supervisor->listener;
    /* Where the kernel has it, caller and worker hand one processor back and forth. */
    ioctl(listener, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);

    do {
        struct seccomp_notif notification = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notification) == 0) {
            pool.busy++;
            count_call((pid_t)notification.pid);
            handle_notification(&worker, &notification);
            pool.busy--;
        } else if (sandbox_is_empty(listener)) {
            break;
        }
    } while (park_if_surplus());
    caller_forget();
    credentials_forget_caller();
    return unused;
}

static void interrupted(int number)
{
    (void)number;
}

void workers_await_first_task(void)
{
    while (!pool.first_task_done)
        syscall(SYS_futex, &pool.first_task_done, FUTEX_WAIT_PRIVATE, 0, NULL);
}

int workers_start(struct supervisor *supervisor, call_dispatcher *dispatch,
                  void (*first_task)(void))
{
    pool.first_task = first_task;
    pool.dispatch = dispatch;
    pool.supervisor = supervisor;
    pool.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (pool.wake_fd < 0)
        return -errno;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = interrupted}, NULL);
    pthread_mutex_lock(&pool.lock);
    int error = add_worker();
    pthread_mutex_unlock(&pool.lock);
    return error ? error : pool.wake_fd;
}

void workers_listen(void)
{
    pool.listening = 1;
    syscall(SYS_futex, &pool.listening, FUTEX_WAKE_PRIVATE, 1);
}

/* Checks the blocked callers for pending signals, round robin. */
static void watch_blocked(void)
{
    struct worker *worker;
    int count;
    DL_COUNT(pool.blocked, worker, count);
    for (int i = 0; i < count && i < WATCHED_EACH_TICK && pool.blocked; i++) {
        worker = pool.blocked;
        DL_DELETE(pool.blocked, worker);
        DL_APPEND(pool.blocked, worker);
        long interruption = pending_interruption(worker->call, &worker->pending);
        if (interruption) {
            worker->interruption = interruption;
            pthread_kill(worker->thread, SIGRTMIN);
        }
    }
}

static int processors(void)
{
    cpu_set_t set;
    int count = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : MAX_RECEIVING;
    return count < MAX_RECEIVING ? count : MAX_RECEIVING;
}

bool workers_tick(void)
{
    eventfd_t ignored;
    eventfd_read(pool.wake_fd, &ignored);
    pool.ticking = false; /* first, so that a call from now on wakes the main thread */
    unsigned calls = atomic_exchange(&pool.calls, 0),
             caller_switches = atomic_exchange(&pool.caller_switches, 0);

    pthread_mutex_lock(&pool.lock);
    watch_blocked();
    bool parallel = calls > BUSY_TICK_CALLS && caller_switches > calls / 8;
    pool.wanted = !parallel ? 1 : pool.wanted + (pool.wanted < processors());
    /* A handler can also block without call_begin_blocking, on a slow file system or a lease. */
    bool stalled = !calls && pool.busy >= pool.active;
    if (stalled || pool.active < pool.wanted)
        add_worker();
    bool needed = calls || pool.busy || pool.blocked;
    pthread_mutex_unlock(&pool.lock);
    if (needed)
        pool.ticking = true;
    return needed;
}
