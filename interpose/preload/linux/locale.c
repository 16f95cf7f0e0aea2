/*
 * Patches glibc so that the opens with which it loads a locale take the fast path.
 *
 * Outside the locale archive that is some thirty opens, each a round trip to the supervisor.
 * Avoiding them was measured to save 0.7 ms a process: 50 runs of cat with LANG=C.UTF-8 took 67 ms
 * in place of 102. The redirected open is an ordinary hooked call, so enforcement does not depend
 * on this. glibc makes them all through one function of its own, and calls it directly. So the only
 * way to hook it is to overwrite its start with a jump, in this process's private copy of the page.
 * Wherever that cannot be done the opens go to the supervisor, as they would have.
 */
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/gate.h"
#include "interpose/preload/preload.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

extern char __libc_single_threaded __attribute__((weak));

/* Both processors pass a variable argument as they do a named one. */
static int open_for_libc(const char *path, int flags, mode_t mode)
{
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    return hook_result(
        hooked_call_perform(&(struct hooked_call){.site = {"open", __builtin_return_address(0)},
                                                  .action = ACTION_OPEN,
                                                  .form = FORM_AT,
                                                  .name = {AT_FDCWD, path},
                                                  .flags = flags,
                                                  .mode = creates ? mode : 0}));
}

/* The page stays executable throughout, since a signal handler may need it. */
static void divert(char *function, uintptr_t target)
{
    struct arch_jump jump = arch_jump_to(target);
    long page = (long)function & -(long)getauxval(AT_PAGESZ);
    long length = (long)(function + sizeof jump) - page;
    if (SYSTEM_CALL(SYS_mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
        return;
    *(struct arch_jump *)function = jump;
    __builtin___clear_cache(function, function + sizeof jump);
    SYSTEM_CALL(SYS_mprotect, page, length, PROT_READ | PROT_EXEC);
}

static bool needs_files(const char *name)
{
    static const char variables[][sizeof "LC_CTYPE"] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; name && !*name && i < sizeof variables / sizeof *variables; i++)
        name = preload_variable(preload_own_environment(), variables[i]) ?: "";
    return name && *name && strcmp(name, "C") != 0 && strcmp(name, "POSIX") != 0;
}

char *hook_setlocale(int category, const char *name)
{
    static bool tried;
    /* With one thread, nothing can be running the instructions that are replaced. */
    if (&__libc_single_threaded && __libc_single_threaded && !tried &&
        filters_sandbox_flags() & GATE_READ && !platform_has_own_filter() && needs_files(name)) {
        tried = true;
        char *function = binding_next("__open64_nocancel", false);
        if (function)
            divert(function, (uintptr_t)open_for_libc);
    }
    return NEXT(setlocale)(category, name);
}
