/* Hooks for the exec family. Everything is on the stack: after vfork the heap is the parent's. */
#include "interpose/preload/hook.h"
#include "interpose/preload/preload.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

#define SHELL "/bin/sh"
#define DEFAULT_PATH "/bin:/usr/bin"

static struct act describe(struct call_site origin, const char *path, char *const *argv,
                           char *const *envp)
{
    return (struct act){.origin = origin,
                        .action = ACTION_EXEC,
                        .name = {AT_FDCWD, path},
                        .exec = {argv, envp, false}};
}

static long execute(struct act act)
{
    PRELOAD_KEEP(act.exec.envp);
    return act_perform(&act);
}

/* A file that the kernel does not know how to run is taken for a shell script. */
static long execute_or_interpret(struct act act)
{
    long error = execute(act);
    if (error != -ENOEXEC)
        return error;
    size_t count = 0;
    while (act.exec.argv && act.exec.argv[count])
        count++;
    const char **argv = __builtin_alloca((count + 3) * sizeof *argv), **end = argv;
    *end++ = SHELL;
    *end++ = act.name.path;
    for (size_t i = 1; i < count; i++)
        *end++ = act.exec.argv[i];
    *end = NULL;
    return execute(describe(act.origin, SHELL, (char *const *)argv, act.exec.envp));
}

static bool search_goes_on(long error)
{
    return error == -EACCES || error == -ENOENT || error == -ENOTDIR || error == -ESTALE ||
           error == -ENODEV || error == -ETIMEDOUT;
}

static long execute_in(struct act act, const char *directory, size_t length)
{
    if (length >= PATH_MAX)
        return -ENOENT;
    char *path = __builtin_alloca(length + strlen(act.name.path) + 2);
    memcpy(path, directory, length);
    if (length) /* an empty entry is the current directory */
        path[length++] = '/';
    stpcpy(path + length, act.name.path);
    act.name.path = path;
    return execute_or_interpret(act);
}

static long search(struct act act)
{
    const char *file = act.name.path;
    if (!*file)
        return -ENOENT;
    if (strchr(file, '/'))
        return execute_or_interpret(act);
    if (strlen(file) > NAME_MAX)
        return -ENAMETOOLONG;

    bool denied = false;
    const char *directory = preload_variable(preload_own_environment(), "PATH") ?: DEFAULT_PATH;
    for (;; directory++) {
        size_t length = strcspn(directory, ":");
        long error = execute_in(act, directory, length);
        if (!search_goes_on(error))
            return error;
        denied |= error == -EACCES;
        directory += length;
        if (!*directory)
            return denied ? -EACCES : error;
    }
}

int hook_execve(const char *path, char *const argv[], char *const envp[])
{
    return hook_result(execute(describe(ORIGIN, path, argv, envp)));
}

int hook_execv(const char *path, char *const argv[])
{
    return hook_result(execute(describe(ORIGIN, path, argv, preload_own_environment())));
}

int hook_execvp(const char *file, char *const argv[])
{
    return hook_result(search(describe(ORIGIN, file, argv, preload_own_environment())));
}

/* Gathers the arguments of execl and its kin, and then the environment if it is listed too. */
static long execute_list(long (*run)(struct act), struct act act, bool lists_environment,
                         const char *first, va_list rest)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    const char **argv = __builtin_alloca(count * sizeof *argv);
    argv[0] = first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, const char *);
    act.exec.argv = (char *const *)argv;
    act.exec.envp = lists_environment ? va_arg(rest, char *const *) : preload_own_environment();
    return run(act);
}

#define DEFINE_EXECL(function, run, lists_environment)                                             \
    int hook_##function(const char *path, const char *first, ...)                                  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        long error =                                                                               \
            execute_list(run, describe(ORIGIN, path, NULL, NULL), lists_environment, first, rest); \
        va_end(rest);                                                                              \
        return hook_result(error);                                                                 \
    }

DEFINE_EXECL(execl, execute, false)
DEFINE_EXECL(execle, execute, true)
DEFINE_EXECL(execlp, search, false)

#ifdef __linux__
int hook_execvpe(const char *file, char *const argv[], char *const envp[])
{
    return hook_result(search(describe(ORIGIN, file, argv, envp)));
}

static int execute_at(struct act act, int dirfd, int flags)
{
    act.form = FORM_AT;
    act.name.dirfd = dirfd;
    act.flags = flags;
    return hook_result(execute(act));
}

int hook_execveat(int dirfd, const char *path, char *const argv[], char *const envp[], int flags)
{
    return execute_at(describe(ORIGIN, path, argv, envp), dirfd, flags);
}

int hook_fexecve(int fd, char *const argv[], char *const envp[])
{
    if (fd < 0 || !argv || !envp)
        return hook_result(-EINVAL);
    return execute_at(describe(ORIGIN, "", argv, envp), fd, AT_EMPTY_PATH);
}
#endif
