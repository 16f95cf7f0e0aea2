/* A growing array of bytes. */
#include "policy/base/buffer.h"

#include <stdlib.h>
#include <string.h>

bool buffer_reserve(struct buffer *buffer, size_t room)
{
    char *data = room <= BUFFER_LIMIT ? realloc(buffer->data, room) : NULL;
    buffer->failed |= !data;
    if (data) {
        buffer->data = data;
        buffer->room = room;
    }
    return data;
}

uint32_t buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    size_t needed = buffer->size + size;
    if (needed > buffer->room && !buffer_reserve(buffer, needed + buffer->size + 1024))
        return 0;
    if (size > 0 && bytes)
        memcpy(buffer->data + buffer->size, bytes, size);
    else if (size > 0)
        memset(buffer->data + buffer->size, 0, size);
    buffer->size += size;
    return (uint32_t)(buffer->size - size);
}

void buffer_put(void *buffer, const void *bytes, size_t size)
{
    buffer_add(buffer, bytes, size);
}
