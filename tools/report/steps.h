/* Reports each step of a whole agent as a run of its own. */
#pragma once

#include "interpose/observer.h"

/* Makes a report's observer answer QUERY_STEP. Once in a process. */
void steps_observe(struct observer *observer);
