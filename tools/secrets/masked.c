/* The rest of a URL stays, so that a program can parse it and a model can tell where it leads. */
#include "tools/secrets/masked.h"

#include <string.h>

void secrets_mask_variable(const struct stand_in_seed *seed, const char *name, char *value,
                           bool whole)
{
    char *rest = value;
    for (size_t start, length; !whole && url_find_password(rest, strlen(rest), &start, &length);) {
        stand_in_write(seed, name, rest + start, length, rest + start);
        rest += start + length;
    }
    if (rest == value)
        stand_in_write(seed, name, value, strlen(value), value);
}
