/* What a revert needs of its check, beside revert_check. */
#pragma once

#include "tools/undo/revert.h"

/* revert_check, which also counts the changes. */
int check_and_count(struct effect *effect, const struct revert_request *request, uint64_t *changes,
                    struct problem *problem);

/* Whether the request's limit allows it. `mode` is that of the file that a write makes. */
bool check_permits(const struct revert_request *request, enum op op, const char *path,
                   uint32_t mode);
