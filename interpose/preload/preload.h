/* Keeps the library in the environment of each new program. Safe after vfork: no heap is used. */
#pragma once

#include <stddef.h>

char *const *preload_own_environment(void);

/* The value of a variable in an environment, which may be NULL. */
const char *preload_variable(char *const *envp, const char *name);

/* The value in `entry` if it sets `name`, which may itself be a whole entry; or NULL. */
const char *preload_entry_value(const char *entry, const char *name);

/* How many bytes preload_restore needs; 0 if the environment is to be passed on as it is. */
size_t preload_room(char *const *envp);

/* A copy in which this library is named once, and last, so that it hides no other. */
char *const *preload_restore(char *const *envp, void *room);

/* Replaces `envp`, if need be, by a copy that lasts until the calling function returns. */
#define PRELOAD_KEEP(envp)                                           \
    do {                                                             \
        size_t size_ = preload_room(envp);                           \
        if (size_)                                                   \
            (envp) = preload_restore(envp, __builtin_alloca(size_)); \
    } while (0)
