/* Protects what git's configuration and hooks make it run, outside the sandbox. */
#pragma once

#include "tools/formats/git_config.h"
#include "tools/project/layers.h"

/* A setting that names a file, kept because each work tree gives a relative path another meaning.
 * A list of them has the last one read first. */
struct git_reference {
    struct git_reference *next;
    enum { GIT_HOOKS_PATH, GIT_TEMPLATE, GIT_COMMAND, GIT_WORK_TREE, GIT_SUBMODULE } kind;
    char value[];
};

#define scoped_references __attribute__((cleanup(gitprograms_release)))
void gitprograms_release(struct git_reference **list);

/* Adds what a configuration file and its includes name to `list`, and protects those files. */
void gitprograms_read(struct layers *layers, const char *path, struct git_reference **list);

/* The same for the system's and the user's configuration, and that in the environment. */
void gitprograms_read_global(struct layers *layers, struct git_reference **list);

/* Adds the submodules' paths in a .gitmodules file. */
void gitprograms_read_modules(struct layers *layers, const char *path, struct git_reference **list);

/* Protects what the list names, for git running in `tree`. */
void gitprograms_protect(struct layers *layers, const struct git_reference *list, const char *tree);

/* Protects what the hooks in a directory link to, and the files of their managers in `tree`. */
void gitprograms_protect_hooks(struct layers *layers, const char *hooks, const char *tree);
