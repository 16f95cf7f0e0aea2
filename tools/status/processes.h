/* Lists the processes of a session. */
#pragma once

#include <jansson.h>

/* An array of objects with `pid`, `argv`, and `servers`: the TCP addresses on which it listens. */
json_t *processes_of(const char *session_dir);
