/* Takes secrets out of a reply. */
#include "interpose/proxy/inspect/echoes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct echo {
    struct echo *next;
    size_t length;
    char *replacement;
    char value[];
};

bool echoes_add(struct echoes *echoes, const char *value, const char *replacement)
{
    size_t length = strlen(value);
    if (length < ECHO_SHORTEST)
        return true;
    /* The longest first, since replacing a part of a value would hide the rest of it. */
    struct echo **link = &echoes->first;
    for (; *link && (*link)->length >= length; link = &(*link)->next)
        if (strcmp((*link)->value, value) == 0)
            return true;
    struct echo *echo = calloc(1, sizeof *echo + 2 * (length + 1));
    if (!echo)
        return false;
    echo->next = *link;
    echo->length = length;
    echo->replacement = echo->value + length + 1;
    memcpy(echo->value, value, length + 1);
    memset(echo->replacement, '*', length);
    memcpy(echo->replacement, replacement, strnlen(replacement, length));
    *link = echo;
    echoes->longest = length > echoes->longest ? length : echoes->longest;
    for (int byte = 1; byte < 128; byte++)
        echoes->in_token[byte] |= isalnum(byte) || strchr("-_.~+/=", byte);
    for (size_t i = 0; i < length; i++)
        echoes->in_token[(unsigned char)value[i]] = true;
    return true;
}

bool echoes_add_all(struct echoes *echoes, const struct echoes *others)
{
    for (const struct echo *echo = others->first; echo; echo = echo->next)
        if (!echoes_add(echoes, echo->value, echo->replacement))
            return false;
    return true;
}

void echoes_release(struct echoes *echoes)
{
    for (struct echo *next; echoes->first; echoes->first = next) {
        next = echoes->first->next;
        free(echoes->first);
    }
}

void echoes_replace(const struct echoes *echoes, char *bytes, size_t size)
{
    for (const struct echo *echo = echoes->first; echo && size > 0; echo = echo->next)
        for (char *at = bytes; (at = memmem(at, bytes + size - at, echo->value, echo->length));
             at += echo->length)
            memcpy(at, echo->replacement, echo->length);
}

size_t echoes_undecided(const struct echoes *echoes, const char *bytes, size_t size)
{
    size_t count = 0;
    while (count < size && count + 1 < echoes->longest &&
           echoes->in_token[(unsigned char)bytes[size - 1 - count]])
        count++;
    return count;
}
