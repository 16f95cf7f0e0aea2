/* Rewrites the start of a system shell or of env so that what it runs gets the hooks. */
#include "interpose/backends/darwin/carry.h"

#include "policy/base/scoped.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>

#define SCRIPT_START "#!" SYSTEM_ENV " "
#define LINE_ROOM 128
#define MORE_WORDS 4

/* It is on the caller's stack. */
#define MOST_ROOM (48 * 1024)

static const char *const shells[] = {"/bin/sh", "/bin/bash", "/bin/dash", "/bin/zsh"};

static size_t count_words(char *const *argv)
{
    size_t count = 0;
    while (argv[count])
        count++;
    return count;
}

/* The word after -c, -lc or the like, or NULL. */
static const char *shell_command(char *const *argv)
{
    const char *option = argv[1];
    bool takes = option && option[0] == '-' && option[1] != '-' && strchr(option, 'c') &&
                 !strpbrk(option, "oO");
    return takes && argv[2] && argv[2][0] != '-' ? argv[2] : NULL;
}

size_t carry_room(char *const *argv, const char *list)
{
    if (!argv || !argv[0] || !list)
        return 0;
    const char *command = shell_command(argv);
    size_t size = (count_words(argv) + MORE_WORDS) * sizeof *argv + LINE_ROOM +
                  sizeof "export " CARRIED_VARIABLE "=''; " + strlen(list) +
                  (command ? strlen(command) : 0);
    return size <= MOST_ROOM ? size : 0;
}

static bool is_shell(const char *path)
{
    for (size_t i = 0; i < COUNT(shells); i++)
        if (strcmp(path, shells[i]) == 0)
            return true;
    return false;
}

/* The one word after "#!/usr/bin/env" in a script that may be run, or NULL. */
static char *env_interpreter(const char *path, char line[LINE_ROOM])
{
    if (access(path, X_OK) != 0)
        return NULL;
    scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t length = pread(fd, line, LINE_ROOM - 1, 0);
    line[length > 0 ? length : 0] = '\0';
    if (strncmp(line, SCRIPT_START, strlen(SCRIPT_START)) != 0)
        return NULL;
    char *word = line + strlen(SCRIPT_START), *end = word + strcspn(word, " \t\n=");
    if (*end != '\n' || end == word || *word == '-')
        return NULL;
    *end = '\0';
    return word;
}

void carry_past_system(struct launch *launch, const char *list, void *room)
{
    char *const *rest = launch->argv + 1;
    const char **words = room, **end = words;
    char *line = (char *)(words + count_words(launch->argv) + MORE_WORDS), *text = line + LINE_ROOM;
    const char *command = shell_command(launch->argv), *interpreter = NULL;
    if (!launch->path)
        return;
    *end++ = launch->argv[0];
    if (is_shell(launch->path) && command && !strchr(list, '\'')) {
        stpcpy(stpcpy(stpcpy(stpcpy(text, "export " CARRIED_VARIABLE "='"), list), "'; "), command);
        *end++ = *rest;
        *end++ = text;
        rest += 2;
    } else if ((strcmp(launch->path, SYSTEM_ENV) == 0 && *rest && **rest != '-') ||
               (interpreter = env_interpreter(launch->path, line))) {
        stpcpy(stpcpy(text, CARRIED_VARIABLE "="), list);
        *end++ = text;
    } else {
        return;
    }
    if (interpreter) {
        *end++ = interpreter;
        *end++ = launch->path;
        words[0] = launch->path = SYSTEM_ENV;
    }
    while ((*end++ = *rest++))
        continue;
    launch->argv = (char *const *)words;
}
