/* The paths of HTTP requests, as [http] rules read them. Safe in a signal handler. */
#pragma once

#include <stdbool.h>

#define HTTP_PATH_LIMIT 8192

/* Whether a path means the same to every server: it starts with a slash, is not over the limit,
 * and has no dot segment, backslash or control character, encoded or not. A query is ignored. */
bool http_path_is_plain(const char *path);
