/* The built-in denials that depend on where Cordon and its files are. */
#include "interpose/proxy/keeper_protocol.h"
#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/layers.h"
#include "tools/project/shell_words.h"
#include "tools/project/system.h"

#include <string.h>
#include <sys/stat.h>

void layers_deny(struct layers *layers, enum op op, const char *path, const char *reason)
{
    struct source source = {.layer = LAYER_BUILTIN, .name = layers->source ?: "built-in protect"};
    scoped_free char *longer =
        layers->found_through ? string_format("%s; found through %s", reason, layers->found_through)
                              : NULL;
    if (!layers->error && path)
        layers->error = builder_add_path(layers->builder, &source, op, VERDICT_DENY, path,
                                         longer ?: reason, layers->problem);
}

void layers_deny_in(struct layers *layers, const char *directory, const char *name,
                    const char *reason)
{
    scoped_free char *path = file_join(directory, name);
    layers_deny(layers, OP_WRITE, path, reason);
}

/* Devices and pipes are passed over: `--log /dev/null` must not take /dev/null away. */
static void protect_file(struct layers *layers, const char *given, const char *reason)
{
    if (!given)
        return;
    scoped_free char *path = file_join(layers->project->dirs.cwd, given);
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return;
    if (path_beneath(path, "/proc") ||
        (path_beneath(path, "/dev") && !path_beneath(path, "/dev/shm")))
        return;
    layers_deny(layers, OP_WRITE, path, reason);
}

#define ASKS "answers Cordon's questions, outside the sandbox"

/* Every match, since the first may be a decoy in a directory that the question's PATH omits. */
static void protect_program(struct layers *layers, const char *name)
{
    const char *search = getenv("PATH");
    scoped_free char *entries = string_format("%s", search ? search : "");
    for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
        scoped_free char *path = file_join(*entry ? entry : ".", name);
        if (access(path, F_OK) == 0)
            protect_file(layers, path, ASKS);
    }
}

/* A word with a slash is protected even if there is no such file, or a command could make it. */
static void protect_word(struct layers *layers, const char *word)
{
    scoped_free char *path = strncmp(word, "~/", 2) == 0
                                 ? file_join(layers->project->dirs.home, word + 2)
                                 : string_format("%s", word);
    if (!strchr(word, '/'))
        protect_program(layers, word);
    if (strchr(word, '/') || access(word, F_OK) == 0)
        protect_file(layers, path, ASKS);
}

/* The command is a shell's to read, so each of its words that names a file is protected. */
static void protect_ask_command(struct layers *layers, const char *command)
{
    scoped_free char *word = memory_allocate(strlen(command) + 1, 1);
    while (shell_words_take(&command, word))
        protect_word(layers, word);
}

static bool names_file(const char *messages)
{
    return messages && strcmp(messages, "stderr") != 0 && strcmp(messages, "summary") != 0 &&
           strcmp(messages, "none") != 0;
}

static void allow_spares(struct layers *layers)
{
    struct source source = {.layer = LAYER_BUILTIN, .name = "built-in protect"};
    const char *path = layers->project->spare_dir;
    static const enum op ops[] = {OP_READ, OP_WRITE, OP_UNDO};
    for (size_t i = 0; i < COUNT(ops) && path && !layers->error; i++)
        layers->error = builder_add_path(layers->builder, &source, ops[i], VERDICT_ALLOW, path,
                                         "this run's spare directories", layers->problem);
}

/* Pointed elsewhere, such a link would take the next run's denials with it. */
static void protect_links_to(struct layers *layers, const char *given, const char *resolved,
                             const char *reason)
{
    if (!given || strcmp(given, resolved) == 0)
        return;
    struct path_walk walk;
    for (path_walk_start(&walk, layers->project->dirs.cwd, given); path_walk_next(&walk);) {
        /* A rule for the link itself would be extended to all that it leads to. */
        scoped_free char *inside = file_join(walk.path.data, ".cordon.tmp");
        layers_deny(layers, OP_WRITE, inside, reason);
    }
}

void protect_cordon(struct layers *layers, const struct options *options)
{
    /* These files alone, so that another copy of Cordon can be built inside a sandbox. */
    scoped_free char *program = system_own_program();
    scoped_free char *shell = project_installed_file("bin/cordon-bash");
    scoped_free char *library = project_installed_file(PROJECT_LIBRARY);
    scoped_free char *proxy = project_installed_file(TLS_PROXY_PROGRAM);
    layers_deny(layers, OP_WRITE, program, "Cordon itself");
    layers_deny(layers, OP_WRITE, shell, "Cordon itself");
    layers_deny(layers, OP_WRITE, library, "Cordon itself");
    layers_deny(layers, OP_WRITE, proxy, "Cordon itself");

    const struct base_dirs *dirs = &layers->project->dirs;
    protect_links_to(layers, getenv("HOME"), dirs->home, "leads to the home directory");
    protect_links_to(layers, options->workspace, dirs->workspace, "leads to the workspace");
    /* Allowing it to be read must not let a command forge an answer, a grant or trust. */
    layers_deny(layers, OP_WRITE, layers->project->state_dir, "Cordon's own records");
    allow_spares(layers);
    protect_file(layers, options->policy, "this run's policy");
    protect_file(layers, options->log, "this run's log");
    if (names_file(options->messages))
        protect_file(layers, options->messages, "this run's messages");
    if (options->ask_command)
        protect_ask_command(layers, options->ask_command);
}

void protect_nested_workspace(struct layers *layers, const char *tree)
{
    scoped_free char *policy = file_join(tree, PROJECT_FILE);
    layers_deny(layers, OP_WRITE, policy, "the policy of runs in that work tree");
}
