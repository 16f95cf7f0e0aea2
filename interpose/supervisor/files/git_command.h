/*
 * A git command is the outermost process named git in the sandbox, with all its descendants. Its
 * changes are one transaction in the journal. Any process can take that name, which only lets it
 * have its own changes put back. Thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The id of the command that a thread is part of, or 0. */
uint32_t git_command_of(pid_t thread);

/* Whether the thread is git's own, and not that of a hook or a filter. */
bool git_command_is_git(pid_t thread);

void git_command_kill(uint32_t id);
