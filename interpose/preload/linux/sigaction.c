/*
 * Hooks for sigaction and related functions, so that no call fails with EINTR only for being
 * supervised.
 *
 * Every handler is installed with SA_RESTART, behind a trampoline. If the program did not ask for
 * that flag, the trampoline gives EINTR back to a call that would have had it anyway.
 *
 * A trampoline stands for one handler for good, whichever signals use it. So the kernel has the
 * only record of what is installed, and threads and the children of vfork need no care.
 */
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/gate.h"

#include <stdatomic.h>

/* clang-format off */
#define SLOTS(X)                                                        \
    X(0)  X(1)  X(2)  X(3)  X(4)  X(5)  X(6)  X(7)  X(8)  X(9)  X(10) X(11) \
    X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23)
/* clang-format on */
enum { SLOT_COUNT = 24 };

/* A slot is the address of a handler, with the two flags that the trampoline overrides. */
#define ASKED_RESTART (UINT64_C(1) << 63)
#define ASKED_SIGINFO (UINT64_C(1) << 62)
#define ADDRESS(slot) ((slot) & ~(ASKED_RESTART | ASKED_SIGINFO))
static _Atomic uint64_t slots[SLOT_COUNT];

/* The signals for which siginterrupt has turned restarting off. */
static _Atomic uint64_t interrupting;

/* ThreadSanitizer runs handlers late, on a copy of the context, where a change would be lost. */
void __tsan_init(void) __attribute__((weak));

typedef void trampoline(int number, siginfo_t *info, void *context);

__attribute__((noinline)) static void give_back_interruption(ucontext_t *context)
{
    struct system_call call = arch_pending_call(context);
    if (arch_will_restart(context) && syscall_is_interruptible(&call))
        arch_interrupt_call(context);
}

__attribute__((noinline)) static void deliver(int number, siginfo_t *info, void *context, int index)
{
    uint64_t slot = slots[index];
    if (!(slot & ASKED_RESTART) && context)
        give_back_interruption(context);
    /* Six arguments, so that the mark of an interrupted call is gone from its register. */
    ((void (*)(int, siginfo_t *, void *, long, long, long))ADDRESS(slot))(number, info, context, 0,
                                                                          0, 0);
}

#define DEFINE_TRAMPOLINE(index)                                               \
    static void trampoline_##index(int number, siginfo_t *info, void *context) \
    {                                                                          \
        deliver(number, info, context, index);                                 \
    }
SLOTS(DEFINE_TRAMPOLINE)

/* Not an array, which the loader would have to fill in for every process. */
static trampoline *trampoline_at(int index)
{
#define CHOOSE(candidate)     \
    if (index == (candidate)) \
        return trampoline_##candidate;
    SLOTS(CHOOSE)
    return NULL;
}

/* Faults interrupt no call, and their handlers are the most particular about the stack. */
static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGTRAP || number == SIGSYS;
}

static void unwrap(struct sigaction *action)
{
    for (int index = 0; index < SLOT_COUNT && slots[index]; index++) {
        if (action->sa_sigaction != trampoline_at(index))
            continue;
        uint64_t slot = slots[index];
        action->sa_sigaction = (trampoline *)ADDRESS(slot);
        action->sa_flags &=
            ~((slot & ASKED_RESTART ? 0 : SA_RESTART) | (slot & ASKED_SIGINFO ? 0 : SA_SIGINFO));
        return;
    }
}

/* With every slot taken, the handler is installed as it is, and only hooked calls are retried. */
static void wrap(struct sigaction *action)
{
    uint64_t wanted = (uintptr_t)action->sa_sigaction |
                      (action->sa_flags & SA_RESTART ? ASKED_RESTART : 0) |
                      (action->sa_flags & SA_SIGINFO ? ASKED_SIGINFO : 0);
    for (int index = 0; index < SLOT_COUNT; index++) {
        uint64_t current = 0;
        if (atomic_compare_exchange_strong(&slots[index], &current, wanted) || current == wanted) {
            action->sa_sigaction = trampoline_at(index);
            action->sa_flags |= SA_RESTART | SA_SIGINFO;
            return;
        }
    }
}

static int install(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction wrapped;
    if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
        action->sa_handler != SIG_ERR && !is_fault(number) && !__tsan_init &&
        sandbox_mode() == MODE_SUPERVISED) {
        wrapped = *action;
        unwrap(&wrapped); /* it may have been read by a direct system call */
        wrap(&wrapped);
        action = &wrapped;
    }
    int result = NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        unwrap(old);
    return result;
}

int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return install(number, action, old);
}

int hook___sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return install(number, action, old);
}

static uint64_t bit_of(int number)
{
    return UINT64_C(1) << ((unsigned)number - 1) % 64;
}

static sighandler_t install_simply(int number, sighandler_t handler, int flags, bool masks_itself)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    if (masks_itself)
        sigaddset(&action.sa_mask, number);
    return install(number, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

#define DEFINE_BSD_SIGNAL(function)                                                            \
    sighandler_t hook_##function(int number, sighandler_t handler)                             \
    {                                                                                          \
        return install_simply(number, handler, interrupting & bit_of(number) ? 0 : SA_RESTART, \
                              true);                                                           \
    }

#define DEFINE_SYSV_SIGNAL(function)                                              \
    sighandler_t hook_##function(int number, sighandler_t handler)                \
    {                                                                             \
        return install_simply(number, handler, SA_RESETHAND | SA_NODEFER, false); \
    }

DEFINE_BSD_SIGNAL(signal)
DEFINE_BSD_SIGNAL(bsd_signal)
DEFINE_BSD_SIGNAL(ssignal)
DEFINE_SYSV_SIGNAL(sysv_signal)
DEFINE_SYSV_SIGNAL(__sysv_signal)

sighandler_t hook_sigset(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler}, old;
    sigset_t set, was_blocked;
    bool blocks = handler == SIG_HOLD;
    sigemptyset(&set);
    if (sigaddset(&set, number) < 0 || install(number, blocks ? NULL : &action, &old) < 0 ||
        sigprocmask(blocks ? SIG_BLOCK : SIG_UNBLOCK, &set, &was_blocked) < 0)
        return SIG_ERR;
    return sigismember(&was_blocked, number) ? SIG_HOLD : old.sa_handler;
}

int hook_siginterrupt(int number, int interrupts)
{
    struct sigaction action;
    if (install(number, NULL, &action) < 0)
        return -1;
    if (interrupts) {
        interrupting |= bit_of(number);
        action.sa_flags &= ~SA_RESTART;
    } else {
        interrupting &= ~bit_of(number);
        action.sa_flags |= SA_RESTART;
    }
    return install(number, &action, NULL);
}
