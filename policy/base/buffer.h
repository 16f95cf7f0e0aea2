/* A growing array of bytes. For a buffer of fixed size, see text.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUFFER_LIMIT (256 << 20)

/* Start it zeroed, and free `data`. If it cannot grow, `failed` is set and stays set, so that its
 * user need check only once, at the end. */
struct buffer {
    char *data;
    size_t size, room;
    bool failed;
};

bool buffer_reserve(struct buffer *buffer, size_t room); /* `room` is no less than its size */

/* Returns the offset of the bytes, or 0 if there was no memory. NULL adds zeros. */
uint32_t buffer_add(struct buffer *buffer, const void *bytes, size_t size);

/* buffer_add, as a callback for writers that take one. */
void buffer_put(void *buffer, const void *bytes, size_t size);
