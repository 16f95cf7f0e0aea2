/* The launcher and the collector of a run with no supervisor, from start to end. */
#include "interpose/backends/best_effort/best_effort.h"

#include "interpose/backends/best_effort/endpoints.h"
#include "interpose/backends/best_effort/forward.h"
#include "interpose/backends/best_effort/hook_coverage.h"
#include "interpose/backends/best_effort/program.h"
#include "interpose/backends/best_effort/system.h"
#include "interpose/limits/watchdog.h"
#include "interpose/system/session_registry.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { TICK_MILLISECONDS = 250, KILLING_ROUNDS = 200, INHERITED_LIMIT = 1024 };

/* What the collector tells the launcher, once. */
struct ending {
    int status;
    struct problem problem;
};

struct run {
    const struct sandbox *sandbox;
    const struct best_effort_backstop *backstop;
    struct runtime_dir runtime_dir;
    struct collector collector;
    struct program program;
    int launcher; /* a socket, which becomes readable when the launcher has gone */
    bool ended;
    int status;
};

static int wake[2];

static void on_child(int number)
{
    int saved = errno;
    if (write(wake[1], &number, 1) < 0)
        errno = saved; /* it is full, so the collector will wake anyway */
}

static void watch_children(void)
{
    fcntl(wake[0], F_SETFL, O_NONBLOCK);
    fcntl(wake[1], F_SETFL, O_NONBLOCK);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child, .sa_flags = SA_RESTART}, NULL);
    on_child(SIGCHLD);
}

static void reap(struct run *run)
{
    char bytes[64];
    while (read(wake[0], bytes, sizeof bytes) > 0)
        continue;
    /* The child that answers a question is left to the thread that asked. */
    pid_t whom = run->collector.asking ? run->program.pid : -1;
    int status;
    for (pid_t pid; (pid = waitpid(whom, &status, WNOHANG)) > 0;) {
        if (pid == run->program.pid && !run->ended) {
            forward_stop();
            run->status = status;
            run->ended = true;
        }
    }
}

/* Returns false once the launcher has gone. */
static bool serve_a_while(struct run *run)
{
    struct pollfd ready[] = {{.fd = run->launcher, .events = POLLIN},
                             {.fd = run->runtime_dir.listener, .events = POLLIN},
                             {.fd = run->runtime_dir.proxy, .events = POLLIN},
                             {.fd = wake[0], .events = POLLIN}};
    poll(ready, COUNT(ready), TICK_MILLISECONDS);
    if (ready[1].revents)
        collector_accept(&run->collector, run->runtime_dir.listener);
    if (ready[2].revents)
        gateway_accept(&run->collector.proxy, run->runtime_dir.proxy);
    reap(run);
    return !ready[0].revents;
}

static void end_leftovers(struct run *run)
{
    int count = system_signal_members(run->runtime_dir.public.tag, SIGKILL);
    for (int round = 0, left = count; left > 0 && round < KILLING_ROUNDS; round++) {
        poll(NULL, 0, 5);
        left = system_signal_members(run->runtime_dir.public.tag, SIGKILL);
    }
    if (count == 0 || !run->ended || run->sandbox->session_dir)
        return;
    char text[128];
    snprintf(text, sizeof text,
             "ended %d process%s that the command left running; --session keeps them", count,
             count == 1 ? "" : "es");
    run->sandbox->observer->notice(run->sandbox->observer->context, text);
}

static void send_result(struct run *run, const struct ending *ending)
{
    scoped_fd int launcher = scoped_take(&run->launcher);
    send(launcher, ending, sizeof *ending, MSG_NOSIGNAL);
}

static void linger(struct run *run)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    /* What is not close-on-exec was inherited, and someone may be waiting for it to close. */
    for (int fd = STDERR_FILENO + 1; fd < INHERITED_LIMIT; fd++)
        if (fcntl(fd, F_GETFD) == 0)
            close(fd);
    setsid();
    while (!session_registry_is_stopped() &&
           system_signal_members(run->runtime_dir.public.tag, 0) > 0)
        serve_a_while(run);
    end_leftovers(run);
}

static void conclude(struct run *run)
{
    const struct observer *observer = run->sandbox->observer;
    bool lingers = run->ended && run->sandbox->session_dir && !session_registry_is_stopped() &&
                   system_signal_members(run->runtime_dir.public.tag, 0) > 0;
    if (!lingers) {
        end_leftovers(run);
        hook_coverage_conclude(observer);
    }
    if (run->backstop->finish)
        run->backstop->finish(run->backstop->context);
    struct ending ending = {
        observer->finished(observer->context, watchdog_status(run->status), lingers), {""}};
    if (lingers) {
        send_result(run, &ending);
        linger(run);
    }
    observer->closed(observer->context);
    runtime_dir_remove(&run->runtime_dir);
    if (run->sandbox->session_dir)
        session_registry_leave(run->sandbox->session_dir);
    send_result(run, &ending);
}

static int start(struct run *run, struct problem *problem)
{
    const struct sandbox *sandbox = run->sandbox;
    system_adopt_orphans();
    if (forward_make_pair(wake) != 0)
        return problem_set(problem, errno, "cannot make a socket: %s", strerror(errno));
    int error = 0;
    if (run->backstop->prepare)
        error = run->backstop->prepare(run->backstop->context, &run->runtime_dir.public, problem);
    if (!error)
        error = program_fork(&run->program, sandbox, &run->runtime_dir, run->backstop, problem);
    if (error)
        return error;
    watch_children();
    if (sandbox->session_dir)
        session_registry_join(sandbox->session_dir);
    endpoints_start(sandbox->session_dir ? sandbox->session_dir : run->runtime_dir.directory);
    endpoints_add_server(&(struct endpoint){.port = run->runtime_dir.public.proxy_port}, getpid());
    collector_start(&run->collector, sandbox, &run->runtime_dir);
    sandbox->observer->started(sandbox->observer->context, run->program.pid, getpid());
    if (sandbox->observer->journal_off)
        sandbox->observer->journal_off(sandbox->observer->context);
    watchdog_start(sandbox, getpid(), run->program.pid);
    program_release(&run->program, &run->collector);
    return 0;
}

static _Noreturn void collect(struct run *run)
{
    struct ending failure = {0};
    failure.status = start(run, &failure.problem);
    if (failure.status < 0) {
        send_result(run, &failure);
        _exit(1);
    }
    while (!run->ended && !session_registry_is_stopped() && serve_a_while(run))
        continue;
    conclude(run);
    _exit(0);
}

static int launch(struct run *run, struct problem *problem)
{
    int ends[2];
    if (forward_make_pair(ends) != 0)
        return problem_set(problem, errno, "cannot make a socket: %s", strerror(errno));
    scoped_fd int own = ends[0];
    run->launcher = ends[1];
    pid_t collector = forward_fork(0);
    if (collector == 0) {
        close(own);
        collect(run);
    }
    close(run->launcher);
    close(run->runtime_dir.listener);
    close(run->runtime_dir.proxy);
    if (collector < 0)
        return problem_set(problem, -collector, "cannot fork: %s", strerror(-collector));

    struct ending ending;
    bool told = forward_receive(own, &ending, sizeof ending);
    forward_stop();
    if (told) {
        *problem = ending.problem;
        return ending.status;
    }
    /* The collector was killed, and nothing may run on unwatched. */
    end_leftovers(run);
    runtime_dir_remove(&run->runtime_dir);
    return run->status;
}

int best_effort_run(const struct sandbox *sandbox, const struct best_effort_backstop *backstop,
                    struct problem *problem)
{
    struct run run = {.sandbox = sandbox, .backstop = backstop, .status = W_EXITCODE(0, SIGKILL)};
    if (sandbox->journal.required)
        return problem_set(problem, ENOTSUP, SANDBOX_NO_JOURNAL);
    if (policy_has(sandbox->policy, TRAIT_MASKS))
        sandbox->observer->notice(sandbox->observer->context, SANDBOX_NO_MASKS);
    if (watchdog_check_support(sandbox, problem) < 0)
        return -ENOTSUP;
    system_protect_self();
    system_adopt_orphans();
    int status = runtime_dir_make(&run.runtime_dir, sandbox, problem);
    if (status == 0)
        status = launch(&run, problem);
    if (status < 0)
        runtime_dir_remove(&run.runtime_dir);
    return status;
}
