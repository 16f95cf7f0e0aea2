/* What a call of one of an agent's own tools is going to read, change and fetch. */
#pragma once

#include "tools/agents/call.h"

#define scoped_accesses __attribute__((cleanup(accesses_release)))

struct access {
    enum op op;
    char *target; /* a path as the model gave it, or for OP_CONNECT a URL */
    /* Of a write: lines that it puts in and takes out, as far as the call tells; or NULL. */
    char *new_text, *old_text;
    bool implied; /* by another access, so the log leaves it out */
};

/* Start it zeroed. */
struct accesses {
    struct access *all;
    size_t count;
    const char **argv; /* the tool's name and the targets, as the log shows the call */
    bool stray_move;   /* a patch has a line that agents read differently */
};

/* The call's tool must be in its agent's table. A call that names nothing is an error. */
int accesses_find(const struct hook_call *call, struct accesses *accesses, struct problem *problem);
void accesses_release(struct accesses *accesses);

/* Text that is the same before and after one call, to be freed. */
char *accesses_key(const struct hook_call *call, const struct accesses *accesses);
