/* Makes the masked copy of a .env file: the same bytes, with stand-ins for its secrets. */
#pragma once

#include "policy/base/stand_in.h"
#include "policy/match/policy.h"

#define DOTENV_SIZE_LIMIT (256 << 10)

struct dotenv_rules {
    const struct policy *policy; /* its [env] says which names are secret */
    struct stand_in_seed seed;
    /* The stand-in of an injected secret of that name, or NULL. May itself be NULL. */
    const char *(*injected)(const void *context, const char *name);
    const void *context;
};

/* Writes exactly `size` bytes to `copy`, whatever `text` holds. Returns 0, -EFBIG or -ENOMEM. */
int dotenv_mask(const struct dotenv_rules *rules, const char *text, size_t size, char *copy);
