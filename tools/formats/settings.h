/* Reads and rewrites the JSON settings files of other programs. */
#pragma once

#include "policy/base/problem.h"

#include <jansson.h>
#include <stdbool.h>

#define scoped_settings __attribute__((cleanup(settings_release)))

/* A file's object, and the layout to write it back in. */
struct settings {
    json_t *root;
    int indent;
    bool tabs, crlf;
    bool has_comments; /* which writing it back would lose */
};

/* Returns 0, or -errno with the problem set. A file with nothing in it is -ENODATA. */
int settings_read(const char *path, struct settings *settings, struct problem *problem);

/* Replaces the file atomically, making its directory if need be. */
int settings_write(const char *path, const struct settings *settings, struct problem *problem);

void settings_release(struct settings *settings);
