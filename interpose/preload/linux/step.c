/* Under a whole agent, hands each `bash -c` to Cordon, which makes a step of a model's command. */
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/binding.h"
#include "interpose/preload/preload.h"
#include "interpose/steps.h"

#include <sys/auxv.h>
#include <unistd.h>

/* Only glibc gives a constructor its arguments. */
extern const char *gnu_get_libc_version(void) __attribute__((weak));

static bool is_shell(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return same_text(name, "bash") || same_text(name, "zsh");
}

__attribute__((constructor)) static void hand_over(int argc, char **argv, char **envp)
{
    if (!gnu_get_libc_version || argc != 3 || !is_shell(argv[0]) ||
        !(same_text(argv[1], "-c") || same_text(argv[1], "-lc")))
        return;
    const char *cordon = preload_variable(envp, STEP_VARIABLE);
    const char *shell = (const char *)getauxval(AT_EXECFN);
    if (cordon && shell && is_shell(shell)) /* a /dev/fd/N may be closed by now */
        execve(cordon,
               (char *const *)(const char *[]){STEP_PROGRAM_NAME, shell, argv[0], argv[1], argv[2],
                                               NULL},
               envp);
}
