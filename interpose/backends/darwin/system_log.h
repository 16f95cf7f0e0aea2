/* Follows the system's log for what Seatbelt denies to programs that run without the hooks. */
#pragma once

#include "interpose/sandbox.h"

#define SYSTEM_LOG "/usr/bin/log"

/* macOS lets only root and the group admin follow the log. */
bool system_log_is_available(void);

/* Returns when the log is being followed, or has failed to be. Any thread may call it, any number
 * of times. The arguments must last until the process ends. */
void system_log_start(const struct sandbox *sandbox, const char *tag);

/* Gives the last messages time to arrive. No event comes after it. */
void system_log_stop(void);
