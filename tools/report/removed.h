/* Decides when a failed command is told of the variables that were kept out of its environment. */
#pragma once

#include "tools/formats/formatter.h"
#include "tools/report/report.h"

/* Adds a line for those that the command names. If it names none, the line lists all: in a session
 * at the first failure only, and otherwise after a denial. */
void removed_explain(struct formatter *output, const struct report_settings *settings,
                     bool had_denial);
