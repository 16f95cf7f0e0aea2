/* Makes a hooked call's system call: marked for the gate, or addressed to the supervisor. */
#include "interpose/preload/linux/gate.h"

#include <pthread.h>

#pragma weak pthread_setcanceltype
extern char __libc_single_threaded __attribute__((weak));

/* As libc does it: cancellation is asynchronous for just the length of the call. */
static long call_cancellably(const struct system_call *call, uint64_t sixth)
{
    if (!pthread_setcanceltype || (&__libc_single_threaded && __libc_single_threaded))
        return arch_syscall(call, sixth);
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    long result = arch_syscall(call, sixth);
    pthread_setcanceltype(type, &type);
    return result;
}

long syscall_with_mark(const struct system_call *call, uint64_t sixth, bool cancellable)
{
    return cancellable ? call_cancellably(call, sixth) : arch_syscall(call, sixth);
}

/* A signal that comes before the supervisor has the call gives EINTR, with nothing done. Not even
 * a blocking connect may pass that on: its caller would take the connection to be under way. */
long syscall_to_supervisor(const struct system_call *call, struct call_site site, bool cancellable)
{
    struct hook_info info = {.magic = HOOK_INFO_MAGIC, .caller = (uintptr_t)site.caller};
    for (size_t i = 0; i < sizeof info.call - 1 && site.call[i]; i++)
        info.call[i] = site.call[i];
    long result;
    do
        result = syscall_with_mark(call, HOOK_INFO_TAG | (uintptr_t)&info, cancellable);
    while (result == -EINTR && !(info.waited && syscall_is_interruptible(call)));
    return result;
}
