/*
 * macOS removes DYLD_ variables when it starts a system program, so that its children lose the
 * hooks too. A shell's command and env can be made to put the variable back. Uses no heap.
 */
#pragma once

#include <stddef.h>

#define CARRIED_VARIABLE "DYLD_INSERT_LIBRARIES"
#define SYSTEM_ENV "/usr/bin/env"

struct launch {
    const char *path;
    char *const *argv;
};

/* How many bytes carry_past_system needs; 0 if it is not to be called. `list` may be NULL. */
size_t carry_room(char *const *argv, const char *list);

/* Rewrites the launch, if it is one that can carry the variable, to point into `room`. */
void carry_past_system(struct launch *launch, const char *list, void *room);
