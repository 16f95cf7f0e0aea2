/* Hooks for posix_spawn, system and popen. libc does the work; these keep the preload. */
#include "interpose/preload/hook.h"
#include "interpose/preload/preload.h"

#include <string.h>

enum { LONGEST_COMMAND = 32 * 1024 };

#define DEFINE_SPAWN(function, next, searching)                                                  \
    int hook_##function(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                        const posix_spawnattr_t *attributes, char *const argv[],                 \
                        char *const envp[])                                                      \
    {                                                                                            \
        PRELOAD_KEEP(envp);                                                                      \
        int refusal = hooked_call_check(&(struct hooked_call){.site = CALL_SITE,                 \
                                                              .action = ACTION_EXEC,             \
                                                              .name = {AT_FDCWD, path},          \
                                                              .exec = {argv, envp, searching}}); \
        return refusal ? -refusal : (next)(pid, path, actions, attributes, argv, envp);          \
    }

#ifdef __APPLE__
DEFINE_SPAWN(posix_spawn, binding_spawn, false)
#else
DEFINE_SPAWN(posix_spawn, NEXT(posix_spawn), false)
#endif
DEFINE_SPAWN(posix_spawnp, NEXT(posix_spawnp), true)

#if defined(__linux__) && defined(__x86_64__)
/* Programs linked before glibc 2.15 expect a file with no #! line to be run by the shell. */
__typeof__(posix_spawn) hook_old_spawn HOOK_EXPORT(old_spawn), hook_old_spawnp
    HOOK_EXPORT(old_spawnp);
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver old_spawnp, posix_spawnp@GLIBC_2.2.5");
DEFINE_SPAWN(old_spawn, NEXT_OLD(posix_spawn), false)
DEFINE_SPAWN(old_spawnp, NEXT_OLD(posix_spawnp), true)
#endif

/* Appends text that is to stand between single quotes. It takes up to four times its length. */
static char *add_quoted(char *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            out = stpcpy(out, "'\\'");
        *out++ = *text;
    }
    return out;
}

static bool is_inherited(const char *entry)
{
    for (char *const *own = preload_own_environment(); own && *own; own++)
        if (*own == entry)
            return true;
    return false;
}

/*
 * system and popen pass on `environ`, which other threads may be reading. So if the preload is gone
 * from it, the command is made to export what is missing. Writes nothing if that will not fit.
 */
static bool restore_in_command(const char *command, char *buffer, size_t size)
{
    char *const *envp = preload_own_environment();
    PRELOAD_KEEP(envp);
    char *out = buffer, *limit = buffer + size - strlen(command) - 1;
    for (; envp && *envp; envp++) {
        if (is_inherited(*envp))
            continue;
        if (4 * strlen(*envp) + sizeof "export ''; " > (size_t)(limit - out))
            return false;
        out = stpcpy(add_quoted(stpcpy(out, "export '"), *envp), "'; ");
    }
    stpcpy(out, command);
    return true;
}

static size_t command_room(const char *command)
{
    if (!command || !preload_room(preload_own_environment()) || strlen(command) > LONGEST_COMMAND)
        return 0;
    return strlen(command) + 4096;
}

#define KEEP_IN_COMMAND(command)                                 \
    do {                                                         \
        size_t size = command_room(command);                     \
        char *buffer = size ? __builtin_alloca(size) : NULL;     \
        if (buffer && restore_in_command(command, buffer, size)) \
            (command) = buffer;                                  \
    } while (0)

static int check_shell(struct call_site site, const char *command)
{
    const char *argv[] = {"sh", "-c", command, NULL};
    return hook_result(hooked_call_check(
        &(struct hooked_call){.site = site,
                              .action = ACTION_EXEC,
                              .name = {AT_FDCWD, "/bin/sh"},
                              .exec = {(char *const *)argv, preload_own_environment(), false}}));
}

int hook_system(const char *command)
{
    if (command && check_shell(CALL_SITE, command) < 0)
        return 127 << 8; /* as when the shell cannot be run */
    KEEP_IN_COMMAND(command);
    return NEXT(system)(command);
}

FILE *hook_popen(const char *command, const char *mode)
{
    if (check_shell(CALL_SITE, command) < 0)
        return NULL;
    KEEP_IN_COMMAND(command);
    return NEXT(popen)(command, mode);
}
