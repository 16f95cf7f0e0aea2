/* Compares two versions of a policy file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True only if `offered` is `accepted` with other comments or layout, more `deny` rules or fewer
 * `allow` rules. With `moved`, relative paths start in another parent directory, so a file that
 * has a path with `..` is never within. Both texts are terminated. */
bool widening_is_absent(const char *accepted, size_t accepted_size, const char *offered,
                        size_t offered_size, bool moved);
