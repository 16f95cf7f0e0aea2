/* The built-in denials that depend on where Cordon and its files are. */
#include "policy/scoped.h"
#include "policy/text.h"
#include "tools/file.h"
#include "tools/project/layers.h"
#include "tools/project/system.h"

#include <string.h>
#include <sys/stat.h>

void layers_deny(struct layers *layers, enum op op, const char *path, const char *reason)
{
    struct source source = {.layer = LAYER_BUILTIN, .name = "built-in protect"};
    if (!layers->error && path)
        layers->error = builder_add_path(layers->builder, &source, op, VERDICT_DENY, path, reason,
                                         layers->problem);
}

/* Devices and pipes are passed over: `--log /dev/null` must not take /dev/null away. */
static void protect_file(struct layers *layers, const char *given, const char *reason)
{
    if (!given)
        return;
    scoped_free char *path = file_join(layers->project->places.cwd, given);
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return;
    if (path_beneath(path, "/proc") ||
        (path_beneath(path, "/dev") && !path_beneath(path, "/dev/shm")))
        return;
    scoped_free char *given_parent = file_parent(path);
    scoped_free char *parent = file_resolve(given_parent);
    scoped_free char *name = file_join(parent, strrchr(path, '/') + 1);
    layers_deny(layers, OP_WRITE, name, reason);
}

static void protect_word(struct layers *layers, const char *word, bool first)
{
    scoped_free char *path = NULL;
    if (first && !strchr(word, '/'))
        path = file_find_program(word);
    else if (strncmp(word, "~/", 2) == 0)
        path = file_join(layers->project->places.home, word + 2);
    else if (access(word, F_OK) == 0)
        path = command_format("%s", word);
    protect_file(layers, path, "answers Cordon's questions, outside the sandbox");
}

/* The command is a shell's to read, so each of its words that names a file is protected. */
static void protect_ask_command(struct layers *layers, const char *command)
{
    static const char separators[] = " \t\n;|&<>()";
    scoped_free char *word = command_allocate(strlen(command) + 1, 1);
    for (bool first = true; *(command += strspn(command, separators)); first = false) {
        char *end = word, quote = 0;
        for (; *command && (quote || !strchr(separators, *command)); command++) {
            if (*command == '\\' && quote != '\'' && command[1])
                *end++ = *++command;
            else if (*command == quote || (!quote && strchr("'\"", *command)))
                quote = quote ? 0 : *command;
            else
                *end++ = *command;
        }
        *end = '\0';
        protect_word(layers, word, first);
    }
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
    for (enum op op = OP_READ; op <= OP_WRITE && path && !layers->error; op++)
        layers->error = builder_add_path(layers->builder, &source, op, VERDICT_ALLOW, path,
                                         "this run's spare directories", layers->problem);
}

void protect_cordon(struct layers *layers, const struct options *options)
{
    /* These files alone, so that another copy of Cordon can be built inside a sandbox. */
    scoped_free char *program = system_own_program();
    scoped_free char *shell = project_installed_file("bin/cordon-bash");
    scoped_free char *library = project_installed_file(PROJECT_LIBRARY);
    layers_deny(layers, OP_WRITE, program, "Cordon itself");
    layers_deny(layers, OP_WRITE, shell, "Cordon itself");
    layers_deny(layers, OP_WRITE, library, "Cordon itself");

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
