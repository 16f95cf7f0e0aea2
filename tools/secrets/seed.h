/* The random seed from which a run's stand-ins are made. */
#pragma once

#include "policy/base/stand_in.h"
#include "tools/project/project.h"

/* The session's seed, made on first use; without a session, one for this process and its forks. */
int secrets_seed(const struct project *project, struct stand_in_seed *seed,
                 struct problem *problem);
