/* Lets `cordon stop` find and end the collectors of a session. */
#pragma once

#include <stdbool.h>

void lingering_join(const char *session_dir);
void lingering_leave(void);

/* Whether this collector has been told to end its run. */
bool lingering_is_stopped(void);
