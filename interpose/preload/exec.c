/* Hooks for the exec family. Everything is on the stack: after vfork the heap is the parent's. */
#include "interpose/preload/hook.h"
#include "interpose/preload/preload.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

#define SHELL "/bin/sh"
#define DEFAULT_PATH "/bin:/usr/bin"

static struct hooked_call describe(struct call_site site, const char *path, char *const *argv,
                                   char *const *envp)
{
    return (struct hooked_call){
        .site = site, .action = ACTION_EXEC, .name = {AT_FDCWD, path}, .exec = {argv, envp, false}};
}

static long execute(struct hooked_call hooked)
{
    PRELOAD_KEEP(hooked.exec.envp);
    return hooked_call_perform(&hooked);
}

/* A file that the kernel does not know how to run is taken for a shell script. */
static long execute_or_interpret(struct hooked_call hooked)
{
    long error = execute(hooked);
    if (error != -ENOEXEC)
        return error;
    size_t count = 0;
    while (hooked.exec.argv && hooked.exec.argv[count])
        count++;
    const char **argv = __builtin_alloca((count + 3) * sizeof *argv), **end = argv;
    *end++ = SHELL;
    *end++ = hooked.name.path;
    for (size_t i = 1; i < count; i++)
        *end++ = hooked.exec.argv[i];
    *end = NULL;
    return execute(describe(hooked.site, SHELL, (char *const *)argv, hooked.exec.envp));
}

static bool search_goes_on(long error)
{
    return error == -EACCES || error == -ENOENT || error == -ENOTDIR || error == -ESTALE ||
           error == -ENODEV || error == -ETIMEDOUT;
}

static long execute_in(struct hooked_call hooked, const char *directory, size_t length)
{
    if (length >= PATH_MAX)
        return -ENOENT;
    char *path = __builtin_alloca(length + strlen(hooked.name.path) + 2);
    memcpy(path, directory, length);
    if (length) /* an empty entry is the current directory */
        path[length++] = '/';
    stpcpy(path + length, hooked.name.path);
    hooked.name.path = path;
    return execute_or_interpret(hooked);
}

static long search(struct hooked_call hooked)
{
    const char *file = hooked.name.path;
    if (!*file)
        return -ENOENT;
    if (strchr(file, '/'))
        return execute_or_interpret(hooked);
    if (strlen(file) > NAME_MAX)
        return -ENAMETOOLONG;

    bool denied = false;
    const char *directory = preload_variable(preload_own_environment(), "PATH") ?: DEFAULT_PATH;
    for (;; directory++) {
        size_t length = strcspn(directory, ":");
        long error = execute_in(hooked, directory, length);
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
    return hook_result(execute(describe(CALL_SITE, path, argv, envp)));
}

int hook_execv(const char *path, char *const argv[])
{
    return hook_result(execute(describe(CALL_SITE, path, argv, preload_own_environment())));
}

int hook_execvp(const char *file, char *const argv[])
{
    return hook_result(search(describe(CALL_SITE, file, argv, preload_own_environment())));
}

/* Gathers the arguments of execl and related functions, and then the environment if it is listed
 * too. */
static long execute_list(long (*run)(struct hooked_call), struct hooked_call hooked,
                         bool lists_environment, const char *first, va_list rest)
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
    hooked.exec.argv = (char *const *)argv;
    hooked.exec.envp = lists_environment ? va_arg(rest, char *const *) : preload_own_environment();
    return run(hooked);
}

#define DEFINE_EXECL(function, run, lists_environment)                                           \
    int hook_##function(const char *path, const char *first, ...)                                \
    {                                                                                            \
        va_list rest;                                                                            \
        va_start(rest, first);                                                                   \
        long error = execute_list(run, describe(CALL_SITE, path, NULL, NULL), lists_environment, \
                                  first, rest);                                                  \
        va_end(rest);                                                                            \
        return hook_result(error);                                                               \
    }

DEFINE_EXECL(execl, execute, false)
DEFINE_EXECL(execle, execute, true)
DEFINE_EXECL(execlp, search, false)

#ifdef __linux__
int hook_execvpe(const char *file, char *const argv[], char *const envp[])
{
    return hook_result(search(describe(CALL_SITE, file, argv, envp)));
}

static int execute_at(struct hooked_call hooked, int dirfd, int flags)
{
    hooked.form = FORM_AT;
    hooked.name.dirfd = dirfd;
    hooked.flags = flags;
    return hook_result(execute(hooked));
}

int hook_execveat(int dirfd, const char *path, char *const argv[], char *const envp[], int flags)
{
    return execute_at(describe(CALL_SITE, path, argv, envp), dirfd, flags);
}

int hook_fexecve(int fd, char *const argv[], char *const envp[])
{
    if (fd < 0 || !argv || !envp)
        return hook_result(-EINVAL);
    return execute_at(describe(CALL_SITE, "", argv, envp), fd, AT_EMPTY_PATH);
}
#endif
