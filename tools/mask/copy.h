/* Answers the supervisor's request for the masked copy of a file. */
#pragma once

#include "policy/base/problem.h"
#include "tools/mask/dotenv.h"

/* `fields` is what follows QUERY_MASK. Returns a descriptor, or -errno with the problem set. */
int mask_copy_answer(const struct dotenv_rules *rules, const char *fields, struct problem *problem);
