/* Explains a call that would reach a process outside the sandbox. */
#pragma once

#include "interpose/supervisor/call.h"

/* Returns -EPERM, or -ESRCH with no report if there is no such process. */
int others_refuse(const struct call *call, const char *op, pid_t pid);
