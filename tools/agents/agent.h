/* What Cordon knows of each coding agent. */
#pragma once

#include "policy/base/problem.h"

#include <stdbool.h>
#include <stddef.h>

/* How `cordon setup` puts an agent's commands under Cordon. */
enum attachment {
    ATTACH_HOOK_GROUP, /* a list gains {matcher, hooks: [{type, command}]} */
    ATTACH_HOOK,       /* a list gains {matcher, command} */
    ATTACH_SHELL,      /* a setting names cordon-bash */
    ATTACH_VARIABLE,   /* an environment variable names cordon-bash, and no file holds it */
};

/* The first of the variables that is set gives the directory, and else the home directory does. */
struct settings_place {
    const char *variable;
    const char *path; /* beneath that directory */
};

struct agent_hook {
    const char *tool;     /* the name of the shell tool; NULL if the agent has no hook */
    const char *event;    /* for the reply's hookSpecificOutput; NULL if it has no such wrapper */
    const char *input;    /* the key of the new input in the reply */
    bool must_allow;      /* the agent ignores new input unless the hook also allows the call */
    bool users_shell;     /* commands are in the language of the user's shell, not always bash's */
    bool keeps_directory; /* a `cd` holds for the commands that follow */
};

/* How cordon-bash knows who is calling. */
struct agent_shell {
    const char *marker;  /* a variable that the agent's commands have; NULL if it is not used */
    const char *session; /* the variable that holds its session id, or NULL */
    const char *cuts_path_at; /* what starts the arguments in its setting, or NULL */
    bool fixed_directory;     /* each of its sessions runs every command in one directory */
};

struct agent {
    const char *name;
    const char *title;
    enum attachment attachment;
    const char *section, *key; /* the setting; `section` is NULL for one at the top */
    struct settings_place user_file[3];
    const char *project_file;
    bool reads_jsonc; /* FILE.jsonc is read too, and overrides FILE.json */
    struct agent_hook hook;
    struct agent_shell shell;
    const char *advice; /* lines for the user after set-up */
};

const struct agent *agent_at(size_t index); /* NULL past the last */

/* NULL, with the problem set, if there is none. `name` may be NULL. */
const struct agent *agent_find(const char *name, bool with_hook, struct problem *problem);

/* One word, to be freed, that means `string` to any POSIX shell. Unlike text_add_shell_word it
 * leaves line ends as they are, so that a person can read the command that they are asked to
 * approve. */
char *agent_quote(const char *string);
