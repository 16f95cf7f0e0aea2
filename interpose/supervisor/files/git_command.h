/*
 * A git command is the outermost process named git in the sandbox, with all its descendants. Its
 * changes are one transaction in the journal. Any process can take that name, which only lets it
 * have its own changes put back. Thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The id of the command that a thread is part of, or 0. Sets `*is_git` to whether the thread is
 * git's own, and not that of a hook or a filter. */
uint32_t git_command_of(pid_t thread, bool *is_git);

void git_command_kill(uint32_t id);
