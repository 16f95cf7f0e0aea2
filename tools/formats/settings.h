/* Reads and rewrites the JSON settings files of other programs. */
#pragma once

#include "policy/base/problem.h"

#include <jansson.h>

#define scoped_settings __attribute__((cleanup(settings_release)))

struct settings {
    json_t *root;
    char *text; /* as it was read; NULL if there was none */
};

/* Returns 0, or -errno with the problem set. A file with nothing in it is -ENODATA. */
int settings_read(const char *path, struct settings *settings, struct problem *problem);

/* Replaces the file atomically, making its directory if need be. What did not change in `root`
 * keeps its bytes. */
int settings_write(const char *path, const struct settings *settings, struct problem *problem);

void settings_release(struct settings *settings);
