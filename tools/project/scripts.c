/* Does not ask which files exist, since a sandboxed command could change the answer. */
#include "tools/project/scripts.h"

#include "policy/base/scoped.h"
#include "tools/command.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#define MATCHES(word, patterns) matches(word, patterns, COUNT(patterns))

static const char *const shells[] = {"sh", "bash", "dash", "ksh", "zsh", "fish", "source", "."};
static const char *const interpreters[] = {"python", "python[23]*", "node", "perl", "ruby", "php"};
static const char *const prefixes[] = {"*=*",  "exec", "env", "command", "nice", "time", "if",
                                       "then", "else", "do",  "while",   "{",    "!"};
static const char *const script_names[] = {"*.sh",        "*.bash", "*.py",  "*.[jt]s",
                                           "*.[cm][jt]s", "*.rb",   "*.pl",  "*.php",
                                           "*.jar",       "*.awk",  "*.sed", "*.lua"};

static bool matches(const char *word, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], word, 0) == 0)
            return true;
    return false;
}

/* Copies one word without its quotes, and returns what follows it. $(...) is part of a word. */
static const char *read_word(const char *at, char *word)
{
    char quote = 0;
    for (int depth = 0; *at && (quote || depth > 0 || !strchr(" \t\n;|&<>()", *at)); at++) {
        if (*at == '\\' && quote != '\'' && at[1]) {
            *word++ = *++at;
        } else if (*at == quote || (!quote && strchr("'\"", *at))) {
            quote = quote ? 0 : *at;
        } else {
            depth += (at[0] == '$' && at[1] == '(') - (*at == ')' && depth > 0);
            *word++ = *at;
        }
    }
    *word = '\0';
    return at;
}

/* A leading expansion other than $HOME, such as $(git rev-parse --show-toplevel), is taken for the
 * current directory. */
static void visit_word(char *word, void (*visit)(const char *name, void *context), void *context)
{
    if (word[0] == '$') {
        bool home = strncmp(word, "$HOME/", 6) == 0 || strncmp(word, "${HOME}/", 8) == 0;
        word = strchr(strrchr(word, ')') ?: word, '/');
        if (!word)
            return;
        *--word = home ? '~' : '.';
    }
    if (*word && word[strlen(word) - 1] != '/' && !strpbrk(word, "$*%`"))
        visit(word, context);
}

void scripts_find(const char *command, void (*visit)(const char *name, void *context),
                  void *context)
{
    enum { PROGRAM, SHELL_SCRIPT, SHELL_TEXT, SCRIPT, ARGUMENT } expected = PROGRAM;
    scoped_free char *word = memory_allocate(strlen(command) + 1, 1);
    while (*(command += strspn(command, " \t"))) {
        if (strchr("\n;|&()<>", *command)) {
            expected = strchr("<>", *command++) ? ARGUMENT : PROGRAM;
            continue;
        }
        command = read_word(command, word);
        if (word[0] == '-') {
            if (expected == SHELL_SCRIPT && fnmatch("-*c", word, 0) == 0)
                expected = SHELL_TEXT;
            else if (expected == SCRIPT && fnmatch("-*[cemr]", word, 0) == 0)
                expected = ARGUMENT; /* the code or a module's name follows */
        } else if (expected == SHELL_TEXT) {
            scripts_find(word, visit, context);
            expected = ARGUMENT;
        } else if (expected != PROGRAM) {
            if (expected != ARGUMENT || MATCHES(word, script_names))
                visit_word(word, visit, context);
            expected = ARGUMENT;
        } else if (!MATCHES(word, prefixes)) {
            const char *slash = strrchr(word, '/'), *name = slash ? slash + 1 : word;
            expected = MATCHES(name, shells)         ? SHELL_SCRIPT
                       : MATCHES(name, interpreters) ? SCRIPT
                                                     : ARGUMENT;
            if (slash)
                visit_word(word, visit, context);
        }
    }
}
