/* Finds, judges and starts the command itself, which no hook stands in front of. */
#pragma once

#include "interpose/backends/best_effort/collector.h"
#include "interpose/backends/best_effort/runtime_dir.h"

#include <sys/types.h>

struct program {
    pid_t pid;
    int control; /* the child waits on it for leave to run, and tells on it why it could not */
};

/* Forks and confines the child. Returns 0, or -errno with the problem set. */
int program_fork(struct program *program, const struct sandbox *sandbox,
                 const struct runtime_dir *runtime_dir, const struct best_effort_backstop *backstop,
                 struct problem *problem);

/* Lets the child run the command if the policy does. Otherwise it exits with 126 or 127. */
void program_release(struct program *program, struct collector *collector);
