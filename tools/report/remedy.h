/* Chooses the fix to suggest for a denial, and grades it. */
#pragma once

#include "tools/formats/log/record.h"
#include "tools/project/project.h"

/* Fills in the record's fix, preset, advice and risk, which point into `description`. The record
 * should name its caller already. This takes far longer than a decision. */
void remedy_find(struct record *record, struct description *description,
                 const struct project *project, const struct request *request);
