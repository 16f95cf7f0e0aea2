/* Tries every call outside a sandbox, where a policy allows it, and where a policy denies it. */
#pragma once

#include "interpose/sandbox.h"
#include "tools/commands/doctor/probes.h"

enum side { SIDE_BARE, SIDE_ALLOWED, SIDE_DENIED, SIDE_COUNT };

struct attempt {
    int result;   /* 0, an errno or a RESULT_ code */
    bool touched; /* the call had an effect that could be seen from outside */
    int denials;  /* how many the sandbox told of */
    enum via via; /* of the first, as is the name of the call */
    char call[32];
};

struct trial {
    enum way way;
    const struct probe *probe;
    bool writes;
    struct attempt attempts[SIDE_COUNT];
};

struct trials {
    struct trial *all; /* the caller frees it */
    size_t count;
};

/* Works in a scratch directory that it removes, and changes the current directory. */
int trials_run(struct trials *trials, struct problem *problem);

/* Whether the call can be made on this machine at all. */
bool trial_applies(const struct trial *trial);

/* NULL if the sandbox held, and otherwise what went wrong. */
const char *trial_fault(const struct trial *trial);
