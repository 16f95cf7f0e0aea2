/* Carries out a hooked call: through the gate if it is open, and else by way of the supervisor. */
#include "interpose/preload/linux/gate.h"

#include "interpose/preload/linux/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>

#define IS_WORD(text, length, word) ((length) == sizeof(word) - 1 && !memcmp(text, word, length))

uint64_t platform_random(void)
{
    static _Atomic uint64_t counter;
    uint64_t bits = 0;
    if (SYSTEM_CALL(SYS_getrandom, (long)&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    return ((uintptr_t)&bits + ++counter) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The gate for an open with these flags, or 0. This must agree with the filter, or a denial would
 * be reported twice. */
static int gate_for_open(int flags)
{
    switch (flags & (O_ACCMODE | O_PATH)) {
    case O_RDONLY:
        return flags & (O_CREAT | O_TRUNC) ? 0 : GATE_READ;
    case O_WRONLY:
    case O_RDWR:
        return GATE_WRITE;
    default:
        return 0;
    }
}

/* The supervisor must see these: it warns of new ones, and keeps the lock in memory. */
static bool is_git_file(const char *path)
{
    if (!path)
        return false;
    size_t end = strlen(path), start;
    while (end > 0 && path[end - 1] == '/')
        end--;
    for (start = end; start > 0 && path[start - 1] != '/';)
        start--;
    return IS_WORD(path + start, end - start, ".git") ||
           IS_WORD(path + start, end - start, "config.lock") ||
           IS_WORD(path + start, end - start, "config.worktree.lock") ||
           IS_WORD(path + start, end - start, "git-rebase-todo");
}

/* The supervisor must see all that git changes, to put it back after a denial. A clone only makes a
 * new directory, where the gate keeps it fast. The first argument follows the name in memory. */
static bool is_journalled_git(void)
{
    return same_text(program_invocation_short_name, "git") &&
           !same_text(program_invocation_short_name + sizeof "git", "clone");
}

static int gate_for(const struct hooked_call *hooked)
{
    switch (hooked->action) {
    case ACTION_OPEN:
        return hooked->flags & O_CREAT && is_git_file(hooked->name.path)
                   ? 0
                   : gate_for_open(hooked->flags);
    case ACTION_UNLINK:
        return GATE_WRITE;
    case ACTION_RENAME:
    case ACTION_LINK:
        return is_git_file(hooked->name.path) || is_git_file(hooked->to.path) ? 0 : GATE_WRITE;
    case ACTION_SYMLINK:
    case ACTION_MKDIR:
        return is_git_file(hooked->name.path) ? 0 : GATE_WRITE;
    case ACTION_EXEC:
        return GATE_EXEC;
    case ACTION_KILL:
        return GATE_SIGNAL;
    default:
        return 0;
    }
}

static bool may_be_landlock_denial(enum action action, long result)
{
    if (action == ACTION_KILL)
        return result == -EPERM;
    /* In a container a read-only mount refuses before the floor can. */
    return result == -EACCES || result == -EROFS ||
           (result == -EXDEV && (action == ACTION_RENAME || action == ACTION_LINK));
}

/* Opening a terminal makes it a session leader's own, but not when the supervisor opens it. */
static void take_controlling_terminal(const struct hooked_call *hooked, long fd)
{
    if (!(hooked->flags & (O_NOCTTY | O_PATH)) && !platform_has_own_filter() &&
        strncmp(hooked->name.path, "/dev/pts/", sizeof "/dev/pts/" - 1) == 0)
        SYSTEM_CALL(SYS_ioctl, fd, TIOCSCTTY, 0);
}

/* How many more opens for reading look for their file first. A miss sets it. */
static atomic_int looks_left;
#define LOOKS_AFTER_MISS 16

/* A search along a path, as for headers or modules, mostly misses, and a missing file is no denial.
 * With the gate closed, lstat says so in 2 microseconds where the supervisor takes 25. */
static bool is_missing(const struct hooked_call *hooked)
{
    if (looks_left <= 0 || platform_has_own_filter())
        return false;
    struct stat status;
    bool missing = SYSTEM_CALL(SYS_newfstatat, hooked->name.dirfd, (long)hooked->name.path,
                               (long)&status, AT_SYMLINK_NOFOLLOW) == -ENOENT;
    looks_left = missing ? LOOKS_AFTER_MISS : looks_left - 1;
    return missing;
}

long platform_perform(const struct hooked_call *hooked)
{
    struct system_call call = translate_to_syscall(hooked);
    bool cancellable = hooked->action == ACTION_OPEN && hooked->cancellable;
    int flags = filters_sandbox_flags();
    if (!flags)
        return syscall_with_mark(&call, 0, cancellable);

    int wanted = gate_for(hooked), gate = flags & wanted;
    bool reads_by_supervisor =
        wanted == GATE_READ && !gate && !(hooked->flags & O_TMPFILE & ~O_DIRECTORY);
    if (reads_by_supervisor && is_missing(hooked))
        return -ENOENT;
    if (gate == GATE_WRITE && is_journalled_git())
        gate = 0;
    bool audits = gate == GATE_READ && flags & HELLO_DECIDE_READS;
    /* The fast path: straight to the kernel, where Landlock checks the call. */
    if (gate && !(audits && platform_has_own_filter())) {
        long result = syscall_with_mark(&call, GATE_MARK, cancellable);
        if (result >= 0 && audits)
            return audit_read(hooked, (int)result);
        if (!may_be_landlock_denial(hooked->action, result))
            return result;
    }
    if (hooked->form == FORM_DESCRIPTOR && flags & GATE_WRITE && change_is_noop(hooked))
        return 0;
    /* The slow path: the supervisor decides, and reports a denial. */
    long result = syscall_to_supervisor(&call, hooked->site, cancellable);
    if (reads_by_supervisor && result == -ENOENT)
        looks_left = LOOKS_AFTER_MISS;
    if (result >= 0 && hooked->action == ACTION_OPEN)
        take_controlling_terminal(hooked, result);
    return result;
}
