/* What the Linux side of the hooks shares. Each function returns -errno and leaves errno alone. */
#pragma once

#include "interpose/preload/act.h"
#include "interpose/preload/linux/machine.h"

/* The system call that glibc would make. */
struct system_call translate_act(const struct act *act);

bool gate_takes_reads(void);

/* Makes a call that tells the supervisor where it came from. */
long gate_call_noted(const struct system_call *call, struct call_site origin);

/* The same, as a cancellation point. */
long gate_wait_noted(const struct system_call *call, struct call_site origin);

/* Whether a signal can interrupt this call where there is no sandbox. */
bool waiting_is_native(const struct system_call *call);

/* In audit mode, has the supervisor judge a file that was just opened for reading, unless the
 * policy allows it. Returns `fd`, or closes it and returns the refusal. */
long audit_read(const struct act *act, int fd);

/* Whether an fchmod or fchown would succeed and leave the file as it is. */
bool needless_change(const struct act *act);
