/* Splits at white space and at the shell's operators. */
#include "tools/project/shell_words.h"

#include <string.h>

bool shell_words_take(const char **command, char *word)
{
    static const char separators[] = " \t\n;|&<>()`";
    const char *start = *command + strspn(*command, separators), *at = start;
    for (char quote = 0; *at && (quote || !strchr(separators, *at)); at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            *word++ = *++at;
        else if (*at == quote || (!quote && strchr("'\"", *at)))
            quote = quote ? 0 : *at;
        else
            *word++ = *at;
    }
    *word = '\0';
    *command = at;
    return at > start;
}
