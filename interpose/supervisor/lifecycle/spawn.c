/*
 * Starts the program. Until execve the child shares the supervisor's memory, which avoids copying
 * it, and its descriptors, which is how the listener that the child makes becomes the supervisor's.
 */
#include "interpose/supervisor/lifecycle/spawn.h"

#include "interpose/backstop/machine.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/workers.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define STACK_SIZE (256 * 1024)
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

struct spawn {
    struct supervisor *supervisor;
    char *const *envp;
    const struct saved_signals *signals;
    const char **shell_argv; /* for a script with no #! line; its second entry is to be set */
    bool (*confirm)(void);
    bool cancelled;
    int confine_error, filter_error, exec_error;
};

/* As a hook does: to the supervisor only if the gate is closed or the floor refuses. */
static void execve_through_gate(const struct spawn *spawn, const char *path, char *const *argv)
{
    bool open = spawn->supervisor->switches & GATE_EXEC;
    if (open)
        syscall(SYS_execve, path, argv, spawn->envp, 0, 0, GATE_MARK);
    if (!open || errno == EACCES)
        syscall(SYS_execve, path, argv, spawn->envp, 0, 0, UINT64_C(0));
}

static int execute(const struct spawn *spawn, const char *path)
{
    execve_through_gate(spawn, path, spawn->supervisor->sandbox->argv);
    if (errno == ENOEXEC) {
        spawn->shell_argv[1] = path;
        execve_through_gate(spawn, spawn->shell_argv[0], (char *const *)spawn->shell_argv);
    }
    return errno;
}

static const char *search_path(char *const *envp)
{
    for (; *envp; envp++)
        if (strncmp(*envp, "PATH=", 5) == 0)
            return *envp + 5;
    return DEFAULT_PATH;
}

/* As execvp, but a directory that cannot be searched does not turn "not found" into "denied". */
static int search_and_execute(const struct spawn *spawn)
{
    const char *name = spawn->supervisor->sandbox->argv[0];
    if (strchr(name, '/') || !*name)
        return execute(spawn, name);
    int error = ENOENT;
    for (const char *next = search_path(spawn->envp), *end = ""; next;
         next = *end ? end + 1 : NULL) {
        end = strchrnul(next, ':');
        size_t length = (size_t)(end - next);
        char path[PATH_MAX];
        if (length + strlen(name) + 2 > sizeof path)
            continue;
        strcpy(stpcpy(mempcpy(path, next, length), length ? "/" : ""), name);
        struct stat status;
        if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
            (error = execute(spawn, path)) != EACCES && error != ENOENT)
            break;
    }
    return error;
}

/* Only the program enters the cgroup, so that reaching a limit never stops the supervisor. */
static int enter_limits(const struct sandbox *sandbox)
{
    if (policy_limit(sandbox->policy, LIMIT_MEMORY))
        proc_write("/proc/self/oom_score_adj", OOM_KILLED_FIRST);
    return sandbox->cgroup ? proc_write(sandbox->cgroup, "0") : 0;
}

/* No heap and no stdio: both are the supervisor's, whose workers are using them. */
static int child_main(void *argument)
{
    struct spawn *spawn = argument;
    struct supervisor *supervisor = spawn->supervisor;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    spawn->confine_error = -(enter_limits(supervisor->sandbox) ?: credentials_limit_program(true));
    /* The kernel writes a core file with no call to mediate, so only Landlock can limit where. */
    if (!spawn->confine_error && !supervisor->floor.abi &&
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
        spawn->confine_error = errno;
    if (spawn->confine_error)
        return 1;
    supervisor->listener = filter_install(supervisor->switches);
    if (supervisor->listener < 0) {
        spawn->filter_error = -supervisor->listener;
        return 1;
    }
    spawn->cancelled = spawn->confirm && !spawn->confirm();
    if (!spawn->cancelled && supervisor->floor.abi)
        spawn->confine_error = -landlock_enter(supervisor->floor.ruleset);
    if (spawn->cancelled || spawn->confine_error) {
        close(supervisor->listener);
        return 1;
    }
    workers_listen();
    saved_signals_restore(spawn->signals);
    spawn->exec_error = search_and_execute(spawn);
    return spawn->exec_error == ENOENT ? 127 : 126;
}

static const char **make_shell_argv(char *const *argv)
{
    size_t count = 0;
    while (argv[count])
        count++;
    const char **shell_argv = calloc(count + 2, sizeof *shell_argv);
    if (shell_argv) {
        shell_argv[0] = "/bin/sh";
        memcpy(shell_argv + 1, argv, count * sizeof *argv);
    }
    return shell_argv;
}

bool spawn_program(struct supervisor *supervisor, char *const *envp,
                   const struct saved_signals *signals, bool (*confirm)(void), struct start *start)
{
    static _Alignas(16) char stack[STACK_SIZE];
    scoped_free const char **shell_argv = make_shell_argv(supervisor->sandbox->argv);
    struct spawn spawn = {supervisor, envp, signals, shell_argv, .confirm = confirm};
    int flags = CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_PARENT_SETTID | SIGCHLD;
    if (!shell_argv ||
        clone(child_main, stack + sizeof stack, flags, &spawn, &supervisor->program) < 0) {
        start->result = START_FAILED;
        start->error = -problem_set(&start->problem, errno, "cannot start a process: %m");
        return true;
    }
    if (spawn.cancelled) {
        waitpid(supervisor->program, NULL, 0);
        return false;
    }
    start->result = spawn.confine_error  ? START_FAILED
                    : spawn.filter_error ? START_UNSUPPORTED
                                         : START_OK;
    start->error = spawn.confine_error + spawn.filter_error + spawn.exec_error;
    if (spawn.confine_error)
        problem_set(&start->problem, 0, "cannot confine the command: %s", strerror(start->error));
    if (spawn.filter_error)
        problem_set(&start->problem, 0, "%s", machine_explain_listener(start->error));
    if (start->result != START_OK)
        waitpid(supervisor->program, NULL, 0);
    return true;
}
