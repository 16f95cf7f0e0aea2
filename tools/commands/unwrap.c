/* Knows each wrapper to the letter, so that nothing that ran can be left out unseen. */
#include "tools/commands/unwrap.h"

#include "policy/base/hash.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <ctype.h>
#include <fnmatch.h>

/* What `cordon hook` runs to follow a `cd`. The command is its first parameter. */
#define FOLLOWS_DIRECTORY "eval \"shift; $1\" 9>&- && pwd >&9"

/* Claude Code's fixed script that drops relative entries from LD_LIBRARY_PATH. */
#define CLAUDE_LIBRARY_LENGTH 874
#define CLAUDE_LIBRARY_HASH UINT64_C(0xdb63b13d7f691d24)
#define BASH_OPTIONS "\\builtin shopt -u extglob failglob"
#define ZSH_OPTIONS                                                                          \
    "\\builtin setopt NO_EXTENDED_GLOB NO_BARE_GLOB_QUAL NO_BRACE_CCL NO_MAGIC_EQUAL_SUBST " \
    "NO_RC_QUOTES NO_EQUALS"
#define UNALIAS(name) "{ \\builtin unalias -- '" name "'; \\builtin unset -f -- '" name "'; }"

static bool skip(const char **at, const char *text)
{
    bool found = strncmp(*at, text, strlen(text)) == 0;
    *at += found ? strlen(text) : 0;
    return found;
}

/* Reads a shell word in which nothing is expanded. It ends at anything else. */
static char *read_word(const char **at)
{
    char *word = memory_allocate(strlen(*at) + 1, 1), *end = word;
    for (const char *close;;) {
        unsigned char next = **at;
        if (skip(at, "\"'\"") || skip(at, "\\'")) {
            *end++ = '\'';
        } else if (next == '\'' && (close = strchr(*at + 1, '\''))) {
            end = stpncpy(end, *at + 1, close - *at - 1);
            *at = close + 1;
        } else if (next && (isalnum(next) || next >= 0x80 || strchr("_-./:=@+,%", next))) {
            *end++ = *(*at)++;
        } else {
            return word;
        }
    }
}

static bool skip_path(const char **at, const char *pattern)
{
    scoped_free char *path = read_word(at);
    return fnmatch(pattern, path, 0) == 0;
}

static bool skip_claude_setting(const char **at)
{
    static const char *const settings[] = {
        BASH_OPTIONS " 2>/dev/null || true",
        ZSH_OPTIONS " 2>/dev/null || true",
        "{ " BASH_OPTIONS " || " ZSH_OPTIONS "; } >/dev/null 2>&1 || true",
        UNALIAS("which") " >/dev/null 2>&1 || true",
        UNALIAS("unsetenv") " >/dev/null 2>&1 || true",
    };
    for (size_t i = 0; i < COUNT(settings); i++)
        if (skip(at, settings[i]))
            return true;
    if (strnlen(*at, CLAUDE_LIBRARY_LENGTH) < CLAUDE_LIBRARY_LENGTH ||
        hash_add(HASH_START, *at, CLAUDE_LIBRARY_LENGTH) != CLAUDE_LIBRARY_HASH)
        return false;
    *at += CLAUDE_LIBRARY_LENGTH;
    return true;
}

static char *unwrap_claude(const char *at)
{
    if (skip(&at, "source ") && !(skip_path(&at, "/*/shell-snapshots/snapshot-*.sh") &&
                                  skip(&at, " 2>/dev/null || true && ")))
        return NULL;
    while (skip_claude_setting(&at))
        if (!skip(&at, " && "))
            return NULL;
    if (!skip(&at, "eval "))
        return NULL;
    scoped_free char *command = read_word(&at);
    skip(&at, " < /dev/null");
    bool known = skip(&at, " && pwd -P >| ") && skip_path(&at, "/*/claude-*-cwd") && !*at;
    return known ? string_format("%s", command) : NULL;
}

static char *unwrap_gemini(const char *at)
{
    static const char after[] = "\n)\n__code=$?\nexit $__code";
    if (!skip(&at, "shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file=") ||
        !skip_path(&at, "/*/bgpids.tmp") ||
        !skip(&at, "\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n") ||
        strlen(at) < strlen(after))
        return NULL;
    size_t length = strlen(at) - strlen(after);
    return strcmp(at + length, after) == 0 ? string_format("%.*s", (int)length, at) : NULL;
}

/* A program of that name in another place may be anything. */
static bool is_system_shell(const char *program)
{
    static const char *const places[] = {"/bin/", "/usr/bin/", "/usr/local/bin/",
                                         "/opt/homebrew/bin/"};
    for (size_t i = 0; i < COUNT(places) && !skip(&program, places[i]); i++)
        continue;
    return !strcmp(program, "bash") || !strcmp(program, "zsh") || !strcmp(program, "sh");
}

char *unwrap_command(char *const *argv, bool from_agent)
{
    /* Claude Code uses the user's shell, wherever that is. */
    char *command = from_agent && argv[1] && !strcmp(argv[1], "-c") && argv[2] && !argv[3]
                        ? unwrap_claude(argv[2])
                        : NULL;
    if (command)
        return command;
    if (!is_system_shell(argv[0]) || !argv[1] || !argv[2] ||
        (strcmp(argv[1], "-c") != 0 && strcmp(argv[1], "-lc") != 0))
        return NULL;
    if (argv[3])
        return strcmp(argv[2], FOLLOWS_DIRECTORY) == 0 && argv[4] && !argv[5]
                   ? string_format("%s", argv[4])
                   : NULL;
    command = from_agent ? unwrap_gemini(argv[2]) : NULL;
    return command ? command : string_format("%s", argv[2]);
}
