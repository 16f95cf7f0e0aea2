/* Turns bytes from a process that may be hostile back into numbers, strings and lists. */
#include "interpose/wire/wire.h"

#include <stdlib.h>
#include <string.h>

static const void *take(struct wire_reader *reader, uint64_t size)
{
    if (reader->failed || size > reader->left) {
        reader->failed = true;
        return NULL;
    }
    const char *bytes = reader->at;
    reader->at += size;
    reader->left -= size;
    return bytes;
}

uint64_t wire_number(struct wire_reader *reader)
{
    uint64_t number = 0;
    const void *bytes = take(reader, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

const void *wire_bytes(struct wire_reader *reader, size_t *size)
{
    uint64_t length = wire_number(reader);
    const void *bytes = take(reader, length);
    *size = bytes ? length : 0;
    return *size > 0 ? bytes : NULL;
}

const char *wire_optional_string(struct wire_reader *reader)
{
    size_t size;
    const char *string = wire_bytes(reader, &size);
    if (!string || memchr(string, '\0', size) == string + size - 1)
        return string;
    reader->failed = true;
    return NULL;
}

const char *wire_string(struct wire_reader *reader)
{
    const char *string = wire_optional_string(reader);
    reader->failed |= !string;
    return string ? string : "";
}

const char **wire_list(struct wire_reader *reader)
{
    uint64_t count = wire_number(reader);
    const char **list = NULL;
    if (count <= reader->left / sizeof count)
        list = calloc(count + 1, sizeof *list);
    reader->failed |= !list;
    for (size_t i = 0; list && i < count; i++)
        list[i] = wire_string(reader);
    return list;
}
