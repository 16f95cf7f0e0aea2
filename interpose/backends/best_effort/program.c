/* Finds, judges and starts the command itself, which no hook stands in front of. */
#include "interpose/backends/best_effort/program.h"

#include "interpose/backends/best_effort/forward.h"
#include "interpose/backends/best_effort/hook_coverage.h"
#include "policy/base/scoped.h"

#include <string.h>
#include <sys/stat.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static bool send_number(int fd, int number)
{
    return write(fd, &number, sizeof number) == sizeof number;
}

static int receive_number(int fd, int otherwise)
{
    int number;
    return forward_receive(fd, &number, sizeof number) ? number : otherwise;
}

static const char *search_path(char *const *envp)
{
    for (; *envp; envp++)
        if (strncmp(*envp, "PATH=", 5) == 0)
            return *envp + 5;
    return "/bin:/usr/bin";
}

/* The file that execvp will come to. */
static bool find(const struct sandbox *sandbox, char found[PATH_MAX])
{
    const char *name = sandbox->argv[0];
    if (strchr(name, '/'))
        return snprintf(found, PATH_MAX, "%s", name) < PATH_MAX;
    for (const char *at = search_path(sandbox->envp);; at++) {
        int length = strcspn(at, ":");
        struct stat status;
        if (snprintf(found, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", name) < PATH_MAX &&
            stat(found, &status) == 0 && S_ISREG(status.st_mode) && access(found, X_OK) == 0)
            return true;
        at += length;
        if (!*at)
            return false;
    }
}

static _Noreturn void become_program(const struct sandbox *sandbox,
                                     const struct runtime_dir *runtime_dir,
                                     const struct best_effort_backstop *backstop, int control)
{
    char path[PATH_MAX];
    bool found = find(sandbox, path); /* now, as envp may be the environment that is changed next */
    int error = runtime_dir_enter(runtime_dir, sandbox->envp);
    if (!error && backstop->confine)
        error = backstop->confine(backstop->context);
    if (!send_number(control, error) || error)
        _exit(EXIT_CANNOT_RUN);
    error = receive_number(control, -EPIPE);
    if (!error && !found)
        error = -ENOENT;
    if (!error) {
        error = backstop->execute ? backstop->execute(backstop->context, path, sandbox->argv)
                                  : or_errno(execvp(sandbox->argv[0], sandbox->argv));
        send_number(control, error);
    }
    _exit(error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int fork_confined(struct program *program, const struct sandbox *sandbox,
                         const struct runtime_dir *runtime_dir,
                         const struct best_effort_backstop *backstop)
{
    int ends[2];
    if (forward_make_pair(ends) != 0)
        return -errno;
    *program = (struct program){.pid = forward_fork(getppid()), .control = ends[0]};
    if (program->pid == 0) {
        close(ends[0]);
        become_program(sandbox, runtime_dir, backstop, ends[1]);
    }
    close(ends[1]);
    return program->pid < 0 ? program->pid : receive_number(program->control, -EINTR);
}

int program_fork(struct program *program, const struct sandbox *sandbox,
                 const struct runtime_dir *runtime_dir, const struct best_effort_backstop *backstop,
                 struct problem *problem)
{
    int error = fork_confined(program, sandbox, runtime_dir, backstop);
    return error ? problem_set(problem, -error, "cannot confine the command: %s", strerror(-error))
                 : 0;
}

static void say_why_not(const struct sandbox *sandbox, int error)
{
    char text[PATH_MAX];
    snprintf(text, sizeof text, "%s: %s", sandbox->argv[0],
             error == -ENOENT ? "command not found" : strerror(-error));
    sandbox->observer->notice(sandbox->observer->context, text);
}

static int judge(struct collector *collector, pid_t pid)
{
    const struct sandbox *sandbox = collector->sandbox;
    char found[PATH_MAX], path[PATH_MAX];
    if (!find(sandbox, found) || !realpath(found, path)) {
        say_why_not(sandbox, -ENOENT);
        return -ENOENT;
    }
    struct request request = {.op = OP_EXEC,
                              .path = path,
                              .invoked = found[0] == '/' ? found : NULL,
                              .argv = (const char *const *)sandbox->argv};
    struct event event = {.request = &request, .pid = pid, .via = VIA_BACKSTOP, .call = "execve"};
    event.decision = policy_decide(sandbox->policy, &request);
    int refusal = collector_apply(collector, &event);
    if (!refusal && sandbox->preload)
        hook_coverage_expect(sandbox->observer, path);
    else if (!refusal)
        sandbox->observer->unseen(sandbox->observer->context, path);
    return refusal;
}

void program_release(struct program *program, struct collector *collector)
{
    scoped_fd int control = scoped_take(&program->control);
    send_number(control, judge(collector, program->pid));
    int error = receive_number(control, 0);
    if (error) {
        say_why_not(collector->sandbox, error);
        hook_coverage_arrive();
    }
}
