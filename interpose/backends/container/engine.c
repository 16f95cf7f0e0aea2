/* Finds the container engine, starts its client, and clears up after it however the run ends. */
#include "interpose/backends/container/engine.h"

#include "interpose/backends/best_effort/forward.h"
#include "interpose/backends/container/arguments.h"
#include "interpose/backends/container/channel.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

static const char *const engines[] = {"podman", "docker"};

static bool find_on_path(const char *name, char program[PATH_MAX])
{
    scoped_free char *found = file_find_program(name);
    return found && snprintf(program, PATH_MAX, "%s", found) < PATH_MAX;
}

static int find_engine(struct engine *engine, struct problem *problem)
{
    /* The engine runs outside any sandbox, and so do the helpers that it looks for in turn. The
     * command's own environment has been copied already. */
    if (setenv("PATH", engine->container->search_path, 1) < 0)
        return problem_set(problem, ENOMEM, "out of memory");
    const char *chosen = getenv("CORDON_ENGINE");
    if (chosen && *chosen) {
        snprintf(engine->program, sizeof engine->program, "%s", chosen);
        if (strchr(chosen, '/') ? access(chosen, X_OK) == 0 : find_on_path(chosen, engine->program))
            return 0;
        return problem_set(problem, ENOENT,
                           "CORDON_ENGINE names '%s', which was not found; set it to podman, "
                           "docker or the path of either",
                           chosen);
    }
    for (size_t i = 0; i < COUNT(engines); i++)
        if (find_on_path(engines[i], engine->program))
            return 0;
    return problem_set(problem, ENOENT,
                       "a container needs podman or docker, and neither is in a directory of PATH "
                       "that the sandbox cannot write; install one, or set CORDON_ENGINE to it");
}

static void go_quiet(void)
{
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

static int wait_for(pid_t pid)
{
    int status = -1;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static bool engine_succeeds(const struct engine *engine, const char *first, const char *second,
                            const char *third)
{
    pid_t pid = fork();
    if (pid == 0) {
        go_quiet();
        execl(engine->program, engine->program, first, second, third, (char *)NULL);
        _exit(127);
    }
    return wait_for(pid) == 0;
}

static void remove_directory(const struct engine *engine)
{
    static const char *const names[] = {RUN_CHANNEL "/" TO_GUEST, RUN_CHANNEL "/" TO_HOST,
                                        RUN_CHANNEL, RUN_EMPTY_FILE, RUN_EMPTY_DIRECTORY};
    scoped_fd int directory = open(engine->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; directory >= 0 && i < COUNT(names); i++)
        if (unlinkat(directory, names[i], 0) != 0)
            unlinkat(directory, names[i], AT_REMOVEDIR);
    rmdir(engine->directory);
}

/* Outlives a launcher that is killed. The client is its sibling, and cannot be waited for: so it
 * removes the container twice, in case the first time came before the container was made. */
static _Noreturn void sweep(const struct engine *engine, int lifeline)
{
    setsid();
    go_quiet();
    char word = 0;
    bool told = read(lifeline, &word, 1) == 1;
    remove_directory(engine);
    for (int round = 0; word != 'g' && round < (told ? 1 : 2); round++) {
        sleep(round);
        engine_succeeds(engine, "kill", "--signal=KILL", engine->name);
        engine_succeeds(engine, "rm", "--force", engine->name);
    }
    _exit(0);
}

static int start_sweeper(struct engine *engine)
{
    int ends[2];
    if (forward_make_pair(ends) != 0)
        return -errno;
    scoped_fd int far = ends[0];
    engine->lifeline = ends[1];
    engine->sweeper = fork();
    if (engine->sweeper == 0) {
        close(engine->lifeline);
        sweep(engine, far);
    }
    return engine->sweeper < 0 ? -errno : 0;
}

static int make_files(struct engine *engine)
{
    const int flags = O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC;
    scoped_fd int directory = open(engine->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || mkdirat(directory, RUN_CHANNEL, 0700) != 0 ||
        mkdirat(directory, RUN_EMPTY_DIRECTORY, 0500) != 0)
        return -errno;
    scoped_fd int empty = openat(directory, RUN_EMPTY_FILE, flags, 0400);
    engine->to_guest = openat(directory, RUN_CHANNEL "/" TO_GUEST, flags, 0600);
    engine->to_host = openat(directory, RUN_CHANNEL "/" TO_HOST, flags, 0600);
    return empty < 0 || engine->to_guest < 0 || engine->to_host < 0 ? -errno : 0;
}

static int make_directory(struct engine *engine)
{
    const char *state = engine->container->state_dir;
    int error = file_make_directories(state, 0700);
    if (error)
        return error;
    if (snprintf(engine->directory, PATH_MAX, "%s/container-XXXXXX", state) >= PATH_MAX)
        return -ENAMETOOLONG;
    if (!mkdtemp(engine->directory))
        return -errno;
    snprintf(engine->name, sizeof engine->name, "cordon-%d%s", (int)getpid(),
             strrchr(engine->directory, '-'));
    error = start_sweeper(engine);
    return error ? error : make_files(engine);
}

int engine_prepare(struct engine *engine, const struct container *container,
                   struct problem *problem)
{
    *engine =
        (struct engine){.container = container, .to_guest = -1, .to_host = -1, .lifeline = -1};
    /* Podman would read a leading dash as an option, and a transport as a file to load. */
    if (!container->image[0] || container->image[0] == '-' || strstr(container->image, ":/"))
        return problem_set(problem, EINVAL,
                           "'%s' is not the name of an image; give one such as debian:12",
                           container->image);
    int error = find_engine(engine, problem);
    if (error)
        return error;
    error = make_directory(engine);
    if (error)
        return problem_set(problem, -error,
                           "cannot make the container's channel in %s: %s; make it writable, or "
                           "set XDG_STATE_HOME",
                           container->state_dir, strerror(-error));
    return 0;
}

int engine_start(struct engine *engine, const struct plan *plan, bool preload,
                 struct problem *problem)
{
    struct arguments arguments = {0};
    /* A terminal would merge the output with the errors, so all three must be one already. */
    engine->terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
    int error = arguments_make(&arguments, engine, plan, preload, problem);
    engine->client = error ? error : forward_fork(FORWARD_NOTHING);
    if (engine->client == 0) {
        /* Out of reach of Ctrl-C, unless it is to take over the terminal. */
        if (!engine->terminal)
            setsid();
        /* Rootless Podman would make the user's files root's. Docker has no such option. */
        if (geteuid() != 0)
            setenv("PODMAN_USERNS", "keep-id", 1);
        execv(engine->program, arguments.words);
        _exit(127);
    }
    arguments_release(&arguments);
    if (!error && engine->client < 0)
        return problem_set(problem, -engine->client, "cannot start %s: %s", engine->program,
                           strerror(-engine->client));
    return error;
}

void engine_signal(const struct engine *engine, int number)
{
    char option[32];
    snprintf(option, sizeof option, "--signal=%d", number);
    engine_succeeds(engine, "kill", option, engine->name);
}

int engine_seal_channel(const struct engine *engine)
{
    scoped_fd int directory = open(engine->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return or_errno(unlinkat(directory, RUN_CHANNEL, AT_REMOVEDIR));
}

int engine_diagnose(const struct engine *engine, int status, struct problem *problem)
{
    const char *image = engine->container->image, *runtime = engine->container->runtime;
    const char *name = path_last_name(engine->program);
    if (!engine_succeeds(engine, "info", NULL, NULL))
        return problem_set(problem, EIO, "%s does not work here; '%s info' says why", name, name);
    if (!engine_succeeds(engine, "image", "inspect", image))
        return problem_set(problem, ENOENT,
                           "%s has no image '%s', and Cordon fetches none; get it with '%s pull'",
                           name, image, name);
    return problem_set(problem, EIO,
                       "%s could not start '%s'%s%s (status %d); its own message above says why",
                       name, image, runtime ? " with the runtime " : "", runtime ? runtime : "",
                       WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

void engine_finish(struct engine *engine, bool gone)
{
    if (engine->sweeper > 0 && file_write_fd(engine->lifeline, gone ? "g" : "-", 1) == 0)
        wait_for(engine->sweeper);
    scoped_close(&engine->lifeline);
    scoped_close(&engine->to_guest);
    scoped_close(&engine->to_host);
}
