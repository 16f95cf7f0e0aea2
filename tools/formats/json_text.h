/* JSON as people write it: with a byte order mark, comments and trailing commas. */
#pragma once

#include <jansson.h>

/* Like json_loads, and rejects duplicate keys. */
json_t *json_text_parse(const char *text, json_error_t *error);

/* A copy of `text` that parses as `wanted`, for the caller to free; or NULL if that takes too many
 * edits. Only what differs is rewritten, and removing what was added restores the same bytes. */
char *json_text_update(const char *text, const json_t *wanted);
