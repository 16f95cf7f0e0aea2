/* Writes a policy as the settings of another sandbox, and lists where the two differ. */
#pragma once

#include "policy/base/problem.h"
#include "policy/match/policy.h"

enum effect {
    EFFECT_LOOSER,   /* the settings may allow what the policy does not */
    EFFECT_STRICTER, /* they may deny what it allows */
    EFFECT_LEFT_OUT, /* a setting that is no permission */
    EFFECT_COUNT,
};

/* The strings are constants. */
struct difference {
    enum effect effect;
    const char *cause;
    int rule;            /* or RULE_NONE */
    const char *setting; /* with no rule: the name of a limit or of a [policy] key, or NULL */
};

struct exported {
    char *text;
    struct difference *differences; /* a rule has at most one for each effect */
    size_t difference_count;
};

#define EXPORT_FORMATS "srt|claude|codex|cursor"

/* Returns 0, or -errno with the problem set and nothing to release. */
int export_policy(const struct policy *policy, const char *format, struct exported *exported,
                  struct problem *problem);
void export_release(struct exported *exported);
