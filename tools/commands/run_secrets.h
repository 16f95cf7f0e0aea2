/* Readies a run's secrets, and refuses [http] rules, according to what its back end can do. */
#pragma once

#include "tools/secrets/secrets.h"

/* `*secrets` is to be freed even after a failure. */
int run_secrets_prepare(const struct options *options, const struct project *project, bool audit,
                        char *const *argv, struct secrets **secrets, struct problem *problem);
