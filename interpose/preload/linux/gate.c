/* Carries out a hooked call: through the gate if it is open, and else by way of the supervisor. */
#include "interpose/preload/linux/gate.h"

#include "interpose/protocol.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#define IS_WORD(text, length, word) ((length) == sizeof(word) - 1 && !memcmp(text, word, length))

#pragma weak pthread_setcanceltype
extern char __libc_single_threaded __attribute__((weak));

/* HELLO_BASE and the bits of enum hello, or 0 where there is no supervisor. */
static _Atomic int hello;

bool platform_is_supervised(void)
{
    long answer = -SYSTEM_CALL(SYS_ioctl, -1, MESSAGE_HELLO);
    hello = answer >= HELLO_BASE ? (int)answer : 0;
    return hello;
}

bool gate_takes_reads(void)
{
    return hello & GATE_READ;
}

uint64_t platform_random(void)
{
    static _Atomic uint64_t counter;
    uint64_t bits = 0;
    if (SYSTEM_CALL(SYS_getrandom, (long)&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    return ((uintptr_t)&bits + ++counter) * UINT64_C(0x9e3779b97f4a7c15);
}

/* 0 if no gate takes it. This must agree with the filter, or a denial would be told twice. */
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
           IS_WORD(path + start, end - start, "git-rebase-todo");
}

static int gate_for(const struct act *act)
{
    switch (act->action) {
    case ACTION_OPEN:
        return act->flags & O_CREAT && is_git_file(act->name.path) ? 0 : gate_for_open(act->flags);
    case ACTION_UNLINK:
        return GATE_WRITE;
    case ACTION_RENAME:
    case ACTION_LINK:
        return is_git_file(act->name.path) || is_git_file(act->to.path) ? 0 : GATE_WRITE;
    case ACTION_SYMLINK:
    case ACTION_MKDIR:
        return is_git_file(act->name.path) ? 0 : GATE_WRITE;
    case ACTION_EXEC:
        return GATE_EXEC;
    case ACTION_KILL:
        return GATE_SIGNAL;
    default:
        return 0;
    }
}

static bool may_be_the_floor(enum action action, long result)
{
    if (action == ACTION_KILL)
        return result == -EPERM;
    /* In a container a read-only mount refuses before the floor can. */
    return result == -EACCES || result == -EROFS ||
           (result == -EXDEV && (action == ACTION_RENAME || action == ACTION_LINK));
}

/* As libc does it: cancellation is asynchronous for just the length of the call. */
static long call_cancellably(const struct system_call *call, uint64_t sixth)
{
    if (!pthread_setcanceltype || (&__libc_single_threaded && __libc_single_threaded))
        return machine_call(call, sixth);
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    long result = machine_call(call, sixth);
    pthread_setcanceltype(type, &type);
    return result;
}

static long make_call(const struct system_call *call, uint64_t sixth, bool cancellable)
{
    return cancellable ? call_cancellably(call, sixth) : machine_call(call, sixth);
}

/* A signal that comes before the supervisor has the call gives EINTR, with nothing done. Not even
 * a blocking connect may pass that on: its caller would take the connection to be under way. */
static long call_noted(const struct system_call *call, struct call_site origin, bool cancellable)
{
    struct note note = {.magic = NOTE_MAGIC, .caller = (uintptr_t)origin.caller};
    for (size_t i = 0; i < sizeof note.call - 1 && origin.call[i]; i++)
        note.call[i] = origin.call[i];
    long result;
    do
        result = make_call(call, NOTE_TAG | (uintptr_t)&note, cancellable);
    while (result == -EINTR && !(note.waited && waiting_is_native(call)));
    return result;
}

long gate_call_noted(const struct system_call *call, struct call_site origin)
{
    return call_noted(call, origin, false);
}

long gate_wait_noted(const struct system_call *call, struct call_site origin)
{
    return call_noted(call, origin, true);
}

/* Opening a terminal makes it a session leader's own, but not when the supervisor opens it. */
static void adopt_terminal(const struct act *act, long fd)
{
    if (!(act->flags & (O_NOCTTY | O_PATH)) && !platform_is_filtered() &&
        strncmp(act->name.path, "/dev/pts/", sizeof "/dev/pts/" - 1) == 0)
        SYSTEM_CALL(SYS_ioctl, fd, TIOCSCTTY, 0);
}

long platform_perform(const struct act *act)
{
    struct system_call call = translate_act(act);
    bool cancellable = act->action == ACTION_OPEN && act->cancellable;
    if (!hello)
        return make_call(&call, 0, cancellable);

    int gate = hello & gate_for(act);
    bool audits = gate == GATE_READ && hello & HELLO_DECIDE_READS;
    if (gate && !(audits && platform_is_filtered())) {
        long result = make_call(&call, GATE_MARK, cancellable);
        if (result >= 0 && audits)
            return audit_read(act, (int)result);
        if (!may_be_the_floor(act->action, result))
            return result;
    }
    if (act->form == FORM_DESCRIPTOR && hello & GATE_WRITE && needless_change(act))
        return 0;
    long result = call_noted(&call, act->origin, cancellable);
    if (result >= 0 && act->action == ACTION_OPEN)
        adopt_terminal(act, result);
    return result;
}
