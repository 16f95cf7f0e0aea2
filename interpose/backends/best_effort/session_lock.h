/* Lets `cordon stop` find and end the collectors of a session. */
#pragma once

#include <stdbool.h>

void session_lock_join(const char *session_dir);
void session_lock_leave(void);

/* Whether this collector has been told to end its run. */
bool session_lock_is_stopped(void);
