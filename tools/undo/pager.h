/* Shows a patch on standard output. */
#pragma once

#include "tools/project/project.h"

#include <stdio.h>

/* Copies the rest of `patch` unchanged; or, for a terminal, escaped, coloured and paged. */
void pager_show(const struct project *project, FILE *patch);
