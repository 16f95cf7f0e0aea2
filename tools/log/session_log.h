/* Reads a whole session as one log. */
#pragma once

#include "tools/log/reader.h"

/* Opens those runs of the project's session that had a denial; -ENOENT if there is none. */
int session_log_open(struct reader *reader, const struct project *project, struct problem *problem);
