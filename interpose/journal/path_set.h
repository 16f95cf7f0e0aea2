/* A set of paths. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start it zeroed. */
struct path_set {
    void *tree;
    size_t bytes; /* roughly, of memory in use */
};

/* False if memory ran out. */
bool path_set_add(struct path_set *set, const char *path);
void path_set_remove(struct path_set *set, const char *path);
bool path_set_has(const struct path_set *set, const char *path);
void path_set_clear(struct path_set *set);
