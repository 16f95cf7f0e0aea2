/* Turns the JSON settings of srt, Claude Code or Cursor into the text of a policy. */
#pragma once

#include "policy/base/problem.h"
#include "policy/compile/build.h"

#include <stdbool.h>

/* Owns its strings. */
struct imported {
    char *text;      /* for builder_add_text, with the workspace as its base */
    char **warnings; /* one printable line for each setting with no exact equivalent */
    size_t warning_count;
};

/* Whether a file is to be read as another tool's settings. */
bool import_recognises(const char *path);

/* Returns 0, or -errno with the problem set and nothing to release. */
int import_file(const char *path, const struct base_dirs *dirs, struct imported *imported,
                struct problem *problem);
void import_release(struct imported *imported);
