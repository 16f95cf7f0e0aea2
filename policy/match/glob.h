/*
 * Matches one name against `*`, `?` and `[...]`, where a backslash takes the next byte literally.
 * No heap, locale or recursion: safe in a signal handler and after vfork.
 */
#pragma once

#include "policy/base/text.h"

#include <string.h>

/* Bytes that need not be terminated. */
struct span {
    const char *data;
    size_t length;
};

static inline struct span span_of(const char *string)
{
    return (struct span){string, strlen(string)};
}

static inline bool span_is(struct span span, const char *string)
{
    return span.length == strlen(string) && memcmp(span.data, string, strlen(string)) == 0;
}

/* Takes what comes before the first `separator` without a backslash, and moves `rest` past it.
 * `rest->data` becomes NULL with the last piece. */
struct span span_take(struct span *rest, char separator);

/* Takes time in proportion to the product of the lengths, at worst. */
bool glob_match(struct span glob, struct span name);

/* NULL if the glob is well formed, or else what is wrong with it. */
const char *glob_fault(struct span glob);

struct glob_shape {
    size_t head;     /* bytes before the first wildcard: all of them if there is none */
    size_t tail;     /* where the bytes after the last wildcard start */
    size_t literals; /* characters that stand for themselves */
};
struct glob_shape glob_shape(struct span glob);

void glob_add_escaped(struct text *glob, const char *literal);
void glob_add_unescaped(struct text *literal, struct span glob);

/* Writes, in no more bytes, the form in which a case-folding file system compares a name with an
 * ASCII one, and returns its length. */
size_t glob_fold(struct span name, char *folded);
