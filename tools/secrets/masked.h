/* Masks a variable, for `mask` in [env]. */
#pragma once

#include "policy/base/stand_in.h"

/* In place: writes a stand-in over the password of each URL in the value or, if there is none
 * or `whole` is set, over all of it. */
void secrets_mask_variable(const struct stand_in_seed *seed, const char *name, char *value,
                           bool whole);
