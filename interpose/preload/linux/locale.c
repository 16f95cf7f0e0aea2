/*
 * Brings the opens with which glibc loads a locale through the gate.
 *
 * Outside the locale archive that is some thirty opens, which would double the life of a short
 * process. glibc makes them all through one function of its own, and calls it directly. So the only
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
    return hook_result(act_perform(&(struct act){.origin = {"open", __builtin_return_address(0)},
                                                 .action = ACTION_OPEN,
                                                 .form = FORM_AT,
                                                 .name = {AT_FDCWD, path},
                                                 .flags = flags,
                                                 .mode = creates ? mode : 0}));
}

/* The page stays executable throughout, since a signal handler may need it. */
static void divert(char *function, uintptr_t target)
{
    struct machine_jump jump = machine_jump_to(target);
    long page = (long)function & -(long)getauxval(AT_PAGESZ);
    long length = (long)(function + sizeof jump) - page;
    if (SYSTEM_CALL(SYS_mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
        return;
    *(struct machine_jump *)function = jump;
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
    if (&__libc_single_threaded && __libc_single_threaded && !tried && gate_takes_reads() &&
        !platform_is_filtered() && needs_files(name)) {
        tried = true;
        char *function = binding_next("__open64_nocancel", false);
        if (function)
            divert(function, (uintptr_t)open_for_libc);
    }
    return NEXT(setlocale)(category, name);
}
