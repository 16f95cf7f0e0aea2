/* The command line of `ENGINE run`. */
#pragma once

#include "interpose/backends/container/engine.h"

/* What the engine's directory holds. */
#define RUN_CHANNEL "channel"
#define RUN_EMPTY_FILE "empty-file"
#define RUN_EMPTY_DIRECTORY "empty-directory"

struct arguments {
    char *words[MOUNT_LIMIT + 56]; /* ends in NULL */
    size_t count;
    bool failed;
};

int arguments_make(struct arguments *arguments, const struct engine *engine,
                   const struct plan *plan, bool preload, struct problem *problem);
void arguments_release(struct arguments *arguments);
