/* The state of masking one text, for the files in this folder alone. */
#pragma once

#include "policy/match/glob.h"
#include "tools/mask/dotenv.h"

#define VARIABLE_NAME_LIMIT 255
#define REMEMBERED_LIMIT 256

struct span_list {
    struct span items[REMEMBERED_LIMIT];
    size_t count;
    bool overflowed;
};

/* Every span points into `text`, which is never changed. What replaces it goes to `copy`, at the
 * same offset. */
struct masking {
    const struct dotenv_rules *rules;
    struct span text;
    char *copy;
    struct span_list referenced; /* names whose values are used as a secret, by ${NAME} */
    unsigned searches;        /* for the assignment of a $NAME, each of which reads all the text */
    struct span_list secrets; /* values to look for in the rest of the text */
};

static inline const char *span_end(struct span span)
{
    return span.data + span.length;
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static inline const char *skip_any(const char *at, const char *end, const char *set)
{
    while (at < end && is_one_of(*at, set))
        at++;
    return at;
}

static inline const char *skip_until(const char *at, const char *end, const char *set)
{
    while (at < end && !is_one_of(*at, set))
        at++;
    return at;
}

#define BLANKS " \t"
#define LINE_BREAKS "\r\n"
#define QUOTES "\"'`"
#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS UPPER LOWER DIGITS "_.-"

/* replace.c */

enum name_kind { NAME_PLAIN, NAME_SECRET, NAME_ALLOWED };
enum name_kind masking_classify(const struct masking *masking, struct span name);

/* Whether the variable is injected or masked, which for a URL applies to its password alone. */
bool masking_has_stand_in(const struct masking *masking, struct span name);

/* Overwrites all but line breaks with spaces. */
void masking_blank(struct masking *masking, struct span part);

/* Gives a secret its stand-in. `expands` says that a ${NAME} in it is a reference. */
void masking_replace(struct masking *masking, struct span name, struct span secret, bool expands);

/* Replaces further copies of the secrets that have been replaced. */
void masking_replace_copies(struct masking *masking);

/* credentials.c */

bool credential_is_random(struct span word);

/* Replaces what looks like a credential in a comment, or in the value of a plain name. */
void credentials_replace(struct masking *masking, struct span name, struct span text,
                         bool is_comment);

/* Replaces the bodies of PEM private keys, wherever they stand. */
void credentials_replace_keys(struct masking *masking);
