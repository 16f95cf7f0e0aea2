/* The supervisor's main thread: sets the sandbox up, starts the program, and waits for it. */
#include "interpose/supervisor/lifecycle/main.h"

#include "interpose/backstop/machine.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/inherited_fds.h"
#include "interpose/supervisor/files/journalling.h"
#include "interpose/supervisor/files/rewrite.h"
#include "interpose/supervisor/files/spare.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/lifecycle/environment.h"
#include "interpose/supervisor/lifecycle/leftovers.h"
#include "interpose/supervisor/lifecycle/spawn.h"
#include "interpose/supervisor/lifecycle/startup_fds.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/supervisor/steps.h"
#include "interpose/supervisor/workers.h"
#include "interpose/system/session_registry.h"
#include "policy/base/clock.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static struct supervisor supervisor;

struct run {
    const struct sandbox *sandbox;
    int socket;   /* -1 once its other end has closed */
    int launcher; /* a pidfd; -1 once the launcher has exited, or may */
    int signals, wake;
    bool released_fds, ended, lingers, was_stopped;
    unsigned pending_stops; /* that the launcher has been told of, and has not yet come out of */
    int status;
    struct leftovers leftovers;
};

/* A gate is open only while the floor never exceeds the policy for its kind of call. */
static unsigned open_gates(const struct sandbox *sandbox, const struct floor *floor, bool exceeded)
{
    if (!floor->abi || sandbox->trace)
        return 0;
    unsigned gates = GATE_WRITE | (floor->abi >= LANDLOCK_WITH_SCOPES ? GATE_SIGNAL : 0);
    if (exceeded)
        return gates;
    if (sandbox->audit)
        return gates | GATE_READ | HELLO_DECIDE_READS;
    return gates | GATE_READ | (policy_has(sandbox->policy, TRAIT_LIMITS_EXEC) ? 0 : GATE_EXEC);
}

static unsigned choose_switches(const struct sandbox *sandbox, const struct floor *floor,
                                bool exceeded)
{
    bool sends_plainly = !sandbox->audit && !policy_has(sandbox->policy, TRAIT_ALLOWS_UDP);
    return open_gates(sandbox, floor, exceeded) | (sandbox->audit ? HELLO_AUDIT : 0) |
           (floor->abi ? SWITCH_LANDLOCKED : 0) |
           (floor->abi >= LANDLOCK_WITH_SCOPES ? SWITCH_SCOPED : 0) |
           (credentials_are_fixed() ? SWITCH_FIXED_IDS : 0) |
           (sends_plainly ? SWITCH_PLAIN_SEND : 0) | (machine_takes_fds() ? SWITCH_TAKES_FDS : 0);
}

static int open_floor(const struct sandbox *sandbox, struct floor *floor)
{
    floor->journals = sandbox->journal.directory != NULL;
    floor->ruleset = floor->abi ? landlock_new(floor->abi, true) : -1;
    if (floor->abi && floor->ruleset < 0)
        return floor->ruleset;
    spares_open(sandbox, floor);
    return 0;
}

static enum floor_kind kind_of_floor(void)
{
    return supervisor.sandbox->audit ? FLOOR_AUDIT : FLOOR_EXACT;
}

static int reads_error;

/* The first worker does this while the main thread does the rest of the start. */
static void build_read_floor(void)
{
    reads_error = floor_build_reads(&supervisor.floor, supervisor.sandbox->policy, kind_of_floor());
}

static bool read_floor_is_usual(void)
{
    workers_await_first_task();
    return !reads_error && !supervisor.floor.exceeded[0] && !supervisor.floor.needs_spares;
}

/* Before there is any thread, so that all of them inherit it. */
static int confine_self(void)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -errno;
    int error = credentials_limit_supervisor();
    return error || !supervisor.floor.abi ? error : landlock_enter_wide();
}

static int open_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    return (int)or_errno(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

static int cannot(const char *what, int error, struct problem *problem)
{
    return problem_set(problem, -error, "cannot %s: %s", what, strerror(-error));
}

static int prepare(struct run *run, char ***envp, struct problem *problem)
{
    const struct sandbox *sandbox = run->sandbox;
    struct floor *floor = &supervisor.floor;
    int error;
    if (sandbox->session_dir && (error = session_registry_join(sandbox->session_dir)))
        return problem_set(problem, -error, "cannot join the session in %s: %s",
                           sandbox->session_dir, strerror(-error));
    floor->abi = machine_landlock();
    if ((error = confine_self() ?: open_floor(sandbox, floor)))
        return cannot("set up the sandbox", error, problem);
    if ((run->wake = workers_start(&supervisor, dispatch_call, build_read_floor)) < 0)
        return cannot("start the supervisor", run->wake, problem);
    if ((error = floor_build_writes(floor, sandbox->policy, kind_of_floor())))
        return cannot("set up the sandbox", error, problem);
    spares_make_for_speed(sandbox, floor);
    if ((error = journalling_start(sandbox, floor)) ||
        (sandbox->journal.steps && (error = steps_start())))
        return cannot("start the supervisor", error, problem);
    const char *const *variables;
    if ((error = net_prepare(sandbox, &variables, problem)))
        return error;
    if (!(*envp = environment_make(sandbox, variables)))
        return cannot("start the supervisor", -ENOMEM, problem);
    run->signals = open_signals();
    return run->signals < 0 ? cannot("start the supervisor", run->signals, problem) : 0;
}

/*
 * The filter is installed while the floor for reading is being built, for the usual case. Nothing
 * runs until that is confirmed: otherwise the child exits, and another gets the right filter. With
 * the second thread, this takes 0.9 ms off a start on two idle processors.
 */
static void spawn(char *const *envp, const struct saved_signals *signals, struct start *start)
{
    struct floor *floor = &supervisor.floor;
    supervisor.switches = choose_switches(supervisor.sandbox, floor, false);
    if (spawn_program(&supervisor, envp, signals, read_floor_is_usual, start))
        return;
    if (reads_error) {
        start->error = -cannot("set up the sandbox", reads_error, &start->problem);
        return;
    }
    spares_make_for_missing(floor);
    supervisor.switches = choose_switches(supervisor.sandbox, floor, floor->exceeded[0]);
    spawn_program(&supervisor, envp, signals, NULL, start);
}

static void start_program(struct run *run, const struct saved_signals *signals, struct start *start)
{
    const char *unsupported = machine_why_unsupported(credentials_include(CAP_SYS_PTRACE));
    if (unsupported) {
        start->result = START_UNSUPPORTED;
        start->error = -problem_set(&start->problem, ENOTSUP, "%s", unsupported);
        return;
    }
    scoped_free char **envp = NULL;
    start->result = START_FAILED;
    start->error = -prepare(run, &envp, &start->problem);
    if (!start->error)
        spawn(envp, signals, start);
}

/* A signal to the program's group must spare the supervisor. But a parent in another group of the
 * session keeps a group from being orphaned, and when that ends the kernel hangs up on all of the
 * group if any member is stopped. So the supervisor leaves the session too, unless it may have to
 * open that session's terminal. */
static void leave_process_group(void)
{
    scoped_fd int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0 || errno != ENXIO || setsid() < 0)
        setpgid(0, 0);
}

/* The set-up that can wait until the program is running. */
static void finish_startup(const struct run *run, int exec_error)
{
    leave_process_group();
    events_start();
    const char *name = run->sandbox->argv[0];
    if (exec_error == ENOENT)
        events_notice("%s: command not found", name);
    else if (exec_error)
        events_notice("%s: cannot be run: %s", name, strerror(exec_error));

    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Closes what only the program needs. Left until the first tick, which a short run never sees. */
static void release_fds(struct run *run)
{
    if (run->released_fds)
        return;
    run->released_fds = true;
    inherited_fds_record();
    startup_fds_release();
    scoped_close(&supervisor.floor.ruleset);
}

static void handle_frame(struct run *run)
{
    scoped_frame struct received_frame frame = RECEIVED_FRAME_INIT;
    if (frame_receive(run->socket, &frame) < 0) {
        run->socket = -1;
        leftovers_advance(&run->leftovers, LEFTOVERS_KILL);
    } else if (frame.kind == FRAME_CONTINUED) {
        run->pending_stops--;
    } else if (frame.kind == FRAME_SIGNAL && !run->ended) {
        kill(supervisor.program, (int)wire_number(&frame.reader));
    }
}

/* The launcher stops with the program, so it must be continued with the program too. It may not
 * have stopped yet, so the signal is repeated until it answers or dies. */
static void continue_launcher(struct run *run)
{
    while (syscall(SYS_pidfd_send_signal, run->launcher, SIGCONT, NULL, 0) == 0 &&
           run->pending_stops && run->socket >= 0) {
        struct pollfd ready[] = {{run->socket, POLLIN, 0}, {run->launcher, POLLIN, 0}};
        poll(ready, COUNT(ready), WORKERS_TICK_MS);
        if (ready[0].revents)
            handle_frame(run);
        if (ready[1].revents || !run->pending_stops)
            return;
    }
}

static void program_changed(struct run *run, int status)
{
    if (WIFSTOPPED(status)) {
        run->was_stopped = true;
        run->pending_stops++;
        events_status(FRAME_STOPPED, WSTOPSIG(status));
        return;
    }
    if (!WIFCONTINUED(status)) {
        run->ended = true;
        run->status = status;
    }
    if (run->was_stopped && run->launcher >= 0)
        continue_launcher(run);
}

/* Returns false when there is no child left. */
static bool reap(struct run *run)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0)
        if (pid == supervisor.program && !run->ended)
            program_changed(run, status);
    return pid == 0;
}

static void handle_signals(struct run *run)
{
    struct signalfd_siginfo info[2];
    ssize_t size = read(run->signals, info, sizeof info);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *info; i++)
        if (info[i].ssi_signo == SIGTERM)
            leftovers_advance(&run->leftovers, LEFTOVERS_TERMINATE);
}

/* A session's processes live on, and whoever ran Cordon is not kept waiting for them. */
static void detach_from_launcher(struct run *run)
{
    rewrite_check(run->sandbox, false);
    release_fds(run);
    startup_fds_silence(STDERR_FILENO);
    run->lingers = true;
    run->launcher = -1;
    journalling_close();
    events_status(FRAME_LINGERS, run->status);
}

static bool tick_is_due(void)
{
    static long long last;
    long long now = clock_monotonic_ms();
    if (last && now - last < WORKERS_TICK_MS)
        return false;
    bool first = !last;
    last = now;
    return !first;
}

static void event_loop(struct run *run)
{
    enum { SIGNALS, SOCKET, LAUNCHER, WAKE, NETWORK };
    for (bool ticking = true;;) {
        struct pollfd events[] = {
            [SIGNALS] = {run->signals, POLLIN, 0},   [SOCKET] = {run->socket, POLLIN, 0},
            [LAUNCHER] = {run->launcher, POLLIN, 0}, [WAKE] = {ticking ? -1 : run->wake, POLLIN, 0},
            [NETWORK] = {net_wake_fd(), POLLIN, 0},
        };
        bool ending = run->leftovers.stage != LEFTOVERS_KEEP;
        poll(events, COUNT(events), ticking || ending ? WORKERS_TICK_MS : -1);
        if (events[SOCKET].revents)
            handle_frame(run);
        if (events[LAUNCHER].revents) {
            run->launcher = -1;
            leftovers_advance(&run->leftovers, LEFTOVERS_KILL);
        }
        if (events[NETWORK].revents)
            net_wake();
        if (events[SIGNALS].revents) {
            handle_signals(run);
            if (!reap(run))
                return;
        }
        if (run->ended && !run->sandbox->session_dir)
            leftovers_advance(&run->leftovers, LEFTOVERS_WAIT);
        else if (run->ended && !run->lingers && run->leftovers.stage == LEFTOVERS_KEEP)
            detach_from_launcher(run);
        ticking |= events[WAKE].revents;
        if (!tick_is_due())
            continue;
        release_fds(run);
        ticking = workers_tick();
        rewrite_check(run->sandbox, false);
        if (run->leftovers.stage != LEFTOVERS_KEEP)
            leftovers_tick(&run->leftovers);
    }
}

static void report_failure(int socket, const struct start *start)
{
    struct frame frame;
    frame_start(&frame, start->result == START_FAILED ? FRAME_FAILED : FRAME_UNSUPPORTED);
    wire_put_string(&frame.writer, start->problem.text);
    frame_send(&frame, socket, -1);
}

void supervisor_main(const struct sandbox *sandbox, int socket, int launcher,
                     const struct saved_signals *signals)
{
    supervisor.sandbox = sandbox;
    events_open(socket, &supervisor.program);
    struct run run = {.sandbox = sandbox, .socket = socket, .launcher = launcher};
    struct start start = {0};
    start_program(&run, signals, &start);
    if (start.result == START_OK) {
        finish_startup(&run, start.error);
        event_loop(&run);
        rewrite_check(sandbox, true);
        journalling_close();
        events_status(FRAME_FINISHED, run.status);
    } else {
        report_failure(socket, &start);
    }
    /* `cordon stop` waits for this process, and must find the log complete. */
    while (run.lingers && run.socket >= 0)
        handle_frame(&run);
    if (sandbox->session_dir)
        session_registry_leave(sandbox->session_dir);
}
