/* Applies [quiet], which names the denials that are expected. It never changes a verdict. */
#pragma once

#include "tools/formats/log/record.h"

/* Whether a denial gets no message and does not count for --fail-on-denial. */
bool quiet_covers(const struct policy *policy, const struct record *record);
