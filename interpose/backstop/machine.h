/* Probes for the kernel facilities that the backstop uses. */
#pragma once

#include <stdbool.h>

/* The Landlock ABI, or 0 if there is none that can be used: the first forbids every rename between
 * directories. */
int machine_landlock(void);
#define LANDLOCK_WITH_TRUNCATE 3
#define LANDLOCK_WITH_TCP 4
#define LANDLOCK_WITH_SCOPES 6

bool machine_takes_fds(void);

/* Why a supervisor could not read its callers here, with the remedy; or NULL if it could. */
const char *machine_why_unsupported(bool has_cap_sys_ptrace);

/* The cause and remedy for an error from filter_install. */
const char *machine_explain_listener(int error);
