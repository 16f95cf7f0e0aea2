/* Allocation for code that has nothing to clean up: if memory runs out, these say so and exit with
 * status 125. Not for the supervisor or the hooks. The caller frees what they return. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

void *memory_allocate(size_t count, size_t size); /* zeroed */
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *string_format_list(const char *format, va_list list) __attribute__((format(printf, 1, 0)));
char *string_printable(const char *string); /* as text_add_printable writes it */
