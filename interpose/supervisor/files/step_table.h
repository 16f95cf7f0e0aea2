/*
 * The steps that are under way. A step is a process that has said so, with all its descendants. Any
 * process can, which only changes whose its changes are said to be. Needs journalling_lock.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns 0, or -errno. */
int step_table_add(pid_t pid);

bool step_table_has(pid_t pid);

/* Returns whether the step was under way. What it leaves running is in the background. */
bool step_table_end(pid_t pid);

/* Drops the processes that have exited. Returns one that had not ended its step, or 0. */
pid_t step_table_sweep(void);

/* The step that a thread is part of; or STEP_PROGRAM, or STEP_BACKGROUND. */
int step_table_owner(pid_t thread, pid_t program);
