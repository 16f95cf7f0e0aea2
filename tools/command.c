/* How every subcommand speaks to its user, and gets the strings to do it with. */
#include "tools/command.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <stdarg.h>
#include <string.h>

static _Noreturn void out_of_memory(void)
{
    fputs("cordon: out of memory\n", stderr);
    exit(EXIT_NOT_STARTED);
}

void *command_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        out_of_memory();
    return memory;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list list)
{
    char *string;
    if (vasprintf(&string, format, list) < 0)
        out_of_memory();
    return string;
}

char *command_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = format_list(format, arguments);
    va_end(arguments);
    return string;
}

char *command_printable(const char *string)
{
    size_t size = strlen(string) * strlen("\\xNN") + 1;
    struct text text = text_start(command_allocate(size, 1), size);
    text_add_printable(&text, string);
    return text.data;
}

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    scoped_free char *line = format_list(format, arguments);
    va_end(arguments);
    scoped_free char *printable = command_printable(line);
    fflush(stdout);
    fprintf(stderr, "cordon: %s\n", printable);
}

int command_fail(const struct problem *problem, int status)
{
    command_say("%s", problem->text);
    return status;
}
