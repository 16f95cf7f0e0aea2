/* How every subcommand speaks to its user. */
#include "tools/command.h"

#include "policy/base/scoped.h"

#include <stdarg.h>

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    scoped_free char *line = string_format_list(format, arguments);
    va_end(arguments);
    scoped_free char *printable = string_printable(line);
    fflush(stdout);
    fprintf(stderr, "cordon: %s\n", printable);
}

int command_fail(const struct problem *problem, int status)
{
    command_say("%s", problem->text);
    return status;
}
