/* What the Linux side of the hooks shares. Each function returns -errno and leaves errno alone. */
#pragma once

#include "interpose/preload/hooked_call.h"
#include "interpose/preload/linux/arch.h"
#include "interpose/protocol.h"

/* The system call that glibc would make. */
struct system_call translate_to_syscall(const struct hooked_call *hooked);

/* HELLO_BASE and the bits of enum sandbox_flags, or 0 where there is no supervisor. */
int filters_sandbox_flags(void);

/* The program is about to install a seccomp filter of its own: see platform_has_own_filter. */
void filters_expect_own(void);

/* Makes a system call with this sixth argument, as a cancellation point if `cancellable`. */
long syscall_with_mark(const struct system_call *call, uint64_t sixth, bool cancellable);

/* Makes a system call that goes to the supervisor, with a struct hook_info. */
long syscall_to_supervisor(const struct system_call *call, struct call_site site, bool cancellable);

/* Whether a signal can interrupt this call where there is no sandbox. */
bool syscall_is_interruptible(const struct system_call *call);

/* In audit mode, has the supervisor check a file that was just opened for reading, unless the
 * policy allows it. Returns `fd`, or closes it and returns the refusal. */
long audit_read(const struct hooked_call *hooked, int fd);

/* Whether an fchmod or fchown would succeed and leave the file as it is. */
bool change_is_noop(const struct hooked_call *hooked);
