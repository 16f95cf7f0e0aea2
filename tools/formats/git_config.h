/* Parses git's configuration files as git does. Makes no system call and follows no include. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The strings last until the visitor returns. */
struct git_setting {
    const char *section;    /* in lower case; "" before the first header */
    const char *subsection; /* NULL if there is none */
    const char *key;        /* in lower case */
    const char *value;      /* NULL for a key without `=`, which means true */
};

typedef void gitconfig_visitor(const struct git_setting *setting, void *context);

/* Visits the settings in order, up to the first line that git would reject. Returns 0, that line's
 * number, or -ENOMEM. Unquoted tabs inside a value are kept, as they are since git 2.45. */
int gitconfig_parse(const char *text, size_t size, gitconfig_visitor *visit, void *context);

/* Whether the setting is `name`: "core.pager", or "filter.*.clean" for any subsection. A `*` in the
 * key matches any text. */
bool gitconfig_is(const struct git_setting *setting, const char *name);
