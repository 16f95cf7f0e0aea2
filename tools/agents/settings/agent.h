/* What Cordon knows of each coding agent. */
#pragma once

#include "policy/base/problem.h"

#include <stdbool.h>
#include <stddef.h>

/* How `cordon setup` puts an agent's commands under Cordon. */
enum attachment {
    ATTACH_HOOK,     /* a hook rewrites each command */
    ATTACH_SHELL,    /* a setting names cordon-bash */
    ATTACH_VARIABLE, /* an environment variable names cordon-bash; a file has only hooks */
};

/* The first of the variables that is set gives the directory, and else the home directory does. */
struct settings_place {
    const char *variable;
    const char *path; /* beneath that directory */
};

enum hook_event { HOOK_BEFORE, HOOK_AFTER, HOOK_PROMPT, HOOK_END, HOOK_EVENT_COUNT };

/* An entry in the list of an event's hooks. */
enum hook_form {
    FORM_FLAT,       /* {matcher, command} */
    FORM_FLAT_BASH,  /* {matcher, type, bash} */
    FORM_GROUP,      /* {matcher, hooks: [{type, command}]} */
    FORM_GROUP_EXEC, /* {matcher, hooks: [{type, command, args}]}, which no shell runs */
};

/* What one field of a tool's input holds. All but a patch and text may also be a list of such. */
enum tool_use {
    USE_READ,   /* a path */
    USE_SEARCH, /* a path; if there is none, the current directory */
    USE_FETCH,  /* a URL */
    USE_FETCH_TEXT,
    USE_READ_OR_FETCH,
    USE_WRITE, /* this and the rest change files */
    USE_DELETE,
    USE_PATCH,
};

/* One of an agent's own tools. It has a row for each field that matters, one after another. */
struct agent_tool {
    const char *name;
    enum tool_use use;
    const char *field;
    const char *new_text, *old_text; /* the fields with what a write puts in and takes out */
};

struct agent_hook {
    const char *tool;     /* the name of the shell tool; NULL if the agent has no hook */
    const char *event;    /* for the reply's hookSpecificOutput; NULL if it has no such wrapper */
    const char *input;    /* the key of the new input in the reply; NULL if it takes none */
    bool must_allow;      /* the agent ignores new input unless the hook also allows the call */
    bool users_shell;     /* commands are in the language of the user's shell, not always bash's */
    bool keeps_directory; /* a `cd` holds for the commands that follow */

    const struct agent_tool *tools;       /* ends in one with no name */
    const char *tool_prefix;              /* which their names may have; or NULL */
    const char *events[HOOK_EVENT_COUNT]; /* keys under "hooks"; NULL for what the agent lacks */
    enum hook_form form;
    const char *fail_closed; /* a JSON object: what makes a failed hook block the call */
    bool versioned;          /* the file needs "version": 1 */
    bool needs_trust;        /* the agent skips a hook that has changed until it is trusted anew */

    const char *tool_key, *input_key, *session_key; /* in its input, unless they are the usual */
    const char *decision, *reasons[2];              /* keys of its reply */
    const char *denial;                             /* the decision, unless it is "deny" */
    bool wraps_decision;                            /* they too go in hookSpecificOutput */
    bool can_ask;                                   /* "ask" raises its own prompt */
    bool must_answer;                               /* an empty reply counts as a failure */
    bool guesses_paths;    /* it decodes a path, and looks elsewhere for a file that is not there */
    bool keeps_tilde;      /* it may take a leading ~ for a plain name */
    bool outlives_session; /* its process, with servers and hooks under Cordon, goes on after one */
    const char *notes[3];  /* patterns, beside its settings, of its own plans and memories */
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
    const char *section, *key; /* the shell's setting; `section` is NULL for one at the top */
    struct settings_place user_file[3];
    const char *project_file;
    bool reads_jsonc;   /* FILE.jsonc is read too, and overrides FILE.json */
    const char *plugin; /* an installed file for its "plugin" list, which calls the hook; or NULL */
    bool has_manifest;  /* its settings file is hooks/hooks.json in a plugin of Cordon's own */
    struct agent_hook hook;
    struct agent_shell shell;
    const char *advice; /* lines for the user after set-up */
};

const struct agent *agent_at(size_t index); /* NULL past the last */

/* NULL, with the problem set, if there is none. `name` may be NULL. */
const struct agent *agent_find(const char *name, bool with_hook, struct problem *problem);

/* The tool's first row, or NULL. */
const struct agent_tool *agent_find_tool(const struct agent *agent, const char *name);

/* Cordon's name, to be freed, for the agent's session `id` in the current directory. */
char *agent_session(const struct agent *agent, const char *id);

/* The operand of `cordon hook AGENT` for an event; NULL for HOOK_BEFORE, which has none. */
const char *agent_event_word(enum hook_event event);

/* The user's own settings file, to be freed; NULL if HOME is not set. */
char *agent_user_file(const struct agent *agent);

/* One word, to be freed, that means `string` to any POSIX shell. Unlike text_add_shell_word it
 * leaves line ends as they are, so that a person can read the command that they are asked to
 * approve. */
char *agent_quote(const char *string);
