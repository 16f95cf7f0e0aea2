/* Allocates, or exits. */
#include "policy/base/memory.h"
#include "policy/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void out_of_memory(void)
{
    fputs("cordon: out of memory\n", stderr);
    exit(125);
}

void *memory_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        out_of_memory();
    return memory;
}

char *string_format_list(const char *format, va_list list)
{
    char *string;
    if (vasprintf(&string, format, list) < 0)
        out_of_memory();
    return string;
}

char *string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = string_format_list(format, arguments);
    va_end(arguments);
    return string;
}

char *string_printable(const char *string)
{
    size_t size = strlen(string) * strlen("\\xNN") + 1;
    struct text text = text_start(memory_allocate(size, 1), size);
    text_add_printable(&text, string);
    return text.data;
}
