/* Writes the value of a limit as a policy would have it. */
#include "policy/explain/limit_text.h"

#include "policy/compile/limits.h"

#include <inttypes.h>
#include <stdio.h>

struct limit_text limit_text(enum limit limit, uint64_t value)
{
    const struct unit *best = limit_units(limit);
    for (const struct unit *unit = best; unit->name; unit++)
        if (value % unit->factor == 0 && unit->factor > best->factor)
            best = unit;
    struct limit_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", value / best->factor, best->name);
    return result;
}
