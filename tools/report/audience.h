/* Tells whether messages are for a model or for a person. */
#pragma once

#include <stdbool.h>

/* Set while this thread reports on a step of a whole agent. */
extern _Thread_local bool audience_is_step;

bool audience_is_model(void);
