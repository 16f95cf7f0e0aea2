/* The environment that a command starts with. */
#pragma once

#include "tools/secrets/secrets.h"

/* Both lists end in NULL, and own their strings. */
struct variables {
    char **kept;    /* NAME=VALUE */
    char **removed; /* NAME */
};

/* With `audit`, `removed` names what would have been removed, and it is kept all the same. */
struct variables variables_prepare(const struct project *project, const struct secrets *secrets,
                                   bool audit, bool container);
void variables_release(struct variables *environment);
