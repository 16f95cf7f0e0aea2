/* Checks the limit on open files at the start, since reaching it later looks like other faults. */
#pragma once

#include "policy/base/problem.h"

#define DESCRIPTORS_FOR_COMMAND 8
#define DESCRIPTORS_FOR_SANDBOX 24

/* Returns 0 if this many more descriptors can be opened, or -EMFILE with the remedy. */
int descriptors_check(int needed, struct problem *problem);
