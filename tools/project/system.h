/* The few things that the command asks of the operating system in a way of its own. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The resolved path of the running program, for the caller to free, or NULL. */
char *system_own_program(void);

/* Whether names in a directory match in any letter case. */
bool system_folds_case(const char *directory);

/* After this, dying by a signal leaves no core file and no crash report. */
void system_forbid_core(void);

/* Has this process killed when `parent` ends, on a system that can. */
void system_die_with(pid_t parent);
