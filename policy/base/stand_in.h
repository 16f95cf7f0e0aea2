/* Makes what a command gets in place of a secret. No heap or system call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Random, and the same for all runs of a session. */
struct stand_in_seed {
    uint64_t words[2];
};

/* Writes `length` bytes, with no terminator: the prefix by which the value's issuer marks all its
 * tokens, if it has one, and then letters and digits that depend only on the seed and the name.
 * `out` may be `value`. */
void stand_in_write(const struct stand_in_seed *seed, const char *name, const char *value,
                    size_t length, char *out);

/* The length of that prefix, or 0. */
size_t stand_in_prefix(const char *value, size_t length);

/* Finds the password of the first scheme://user:password@host in a text. */
bool url_find_password(const char *text, size_t length, size_t *start, size_t *password_length);
