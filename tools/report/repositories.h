/* Warns of what a command left behind from which git may later run code, outside the sandbox. */
#pragma once

#include "tools/formats/formatter.h"
#include "tools/report/staged.h"

#define REPOSITORIES_LIMIT 256

/* Start it zeroed. Not thread-safe. */
struct repositories {
    char *paths[REPOSITORIES_LIMIT];
    size_t count;
    bool overflowed;
};

/* `path` is a `.git` or a rebase's todo file that was just made. */
void repositories_note(struct repositories *repositories, const char *path);

/* Adds a warning for each that still exists and can run code, and forgets them all. Then adds
 * those about the index. */
void repositories_warn(struct repositories *repositories, const struct staged *staged,
                       const struct policy *policy, struct formatter *output);
