/* Reads what the system tells of another process. Every string in it may be hostile. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid; /* of the process, even if a thread was asked for */
    pid_t parent;
};

/* Each returns -errno on failure. */
int process_find(pid_t thread, struct process *process);

bool process_is_stopped(pid_t pid); /* by a signal or a debugger */

/* Copies the arguments, each ending in a NUL and cut to fit, and returns their total length. */
ssize_t process_arguments(pid_t pid, char *buffer, size_t size);

/* Names the file that is mapped at an address. */
int process_library(pid_t pid, uint64_t address, char *path, size_t size);

/* Sends SIGTERM if `is_same` confirms that the id is still the process meant. Returns whether it
 * did.
 */
bool process_terminate(pid_t pid, bool (*is_same)(void *context), void *context);
