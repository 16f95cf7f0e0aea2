/* `cordon setup`: makes an agent run its shell commands under Cordon, and ask it about its own
 * tools. */
#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"
#include "policy/compile/build.h"
#include "tools/agents/settings/attach.h"
#include "tools/agents/settings/manifest.h"
#include "tools/agents/settings/settings_file.h"
#include "tools/command.h"
#include "tools/formats/settings.h"
#include "tools/project/project.h"

#include <inttypes.h>
#include <string.h>

struct setup {
    const struct agent *agent;
    const struct options *options;
    char *program; /* the path of cordon */
    char *file;
    FILE *out;              /* standard error, if standard output is for a shell to evaluate */
    struct project project; /* with a workspace only under --project */
};

static int find_program(struct setup *setup, struct problem *problem)
{
    setup->program = project_installed_file("bin/cordon");
    if (!setup->program)
        return problem_set(problem, ENOENT, "cannot find bin/cordon; install Cordon again");
    scoped_free char *called = string_format(
        "%s%s", setup->program, setup->agent->attachment == ATTACH_HOOK ? "" : "-bash");
    if (access(called, X_OK) < 0)
        return problem_set(problem, errno, "cannot run %s: %s; install Cordon again", called,
                           strerror(errno));
    const char *cut = setup->agent->shell.cuts_path_at;
    if (cut && strstr(setup->program, cut) && !setup->options->remove)
        return problem_set(problem, EINVAL,
                           "%s would cut the path %s at '%s'; install Cordon elsewhere",
                           setup->agent->title, setup->program, cut);
    return 0;
}

static int find_file(struct setup *setup, struct problem *problem)
{
    const struct options *options = setup->options;
    int result =
        (options->project ? project_find : project_find_user)(options, &setup->project, problem);
    if (result < 0)
        return result;
    setup->file = settings_file_find(setup->agent, setup->project.dirs.workspace);
    if (setup->file)
        return 0;
    problem_set(problem, ENOENT, "HOME is not set, so the settings of %s cannot be found",
                setup->agent->title);
    return -ENOENT;
}

/* Prints the settings that a file with nothing else in it would hold. */
static int print_settings(const struct setup *setup, struct problem *problem)
{
    json_auto_t *root = json_object();
    int result = attach_add(setup->agent, setup->program, root, problem);
    if (result < 0)
        return result;
    command_say("%s %s:", setup->options->remove ? "take this out of" : "add this to", setup->file);
    json_dumpf(root, setup->out, JSON_INDENT(2));
    fputc('\n', setup->out);
    return 0;
}

/* Where `setup` notes what a file was like before: {"absent": true}, or {"blank": its text}, or
 * {"had": what attach_outline gave}. */
static char *note_path(const struct setup *setup)
{
    scoped_free char *file = file_resolve(setup->file);
    return string_format("%s/setup/%016" PRIx64, setup->project.state_dir, hash_string(file));
}

/* Without its note --remove still works, but may take an empty list too. So this cannot fail. */
static void write_note(const struct setup *setup, const json_t *note)
{
    scoped_free char *path = note_path(setup), *parent = file_parent(path);
    scoped_free char *text = json_dumps(note, JSON_COMPACT);
    if (text && file_make_directories(parent, 0700) == 0)
        file_replace(path, text, strlen(text), 0600);
}

/* `found` is what settings_read returned. */
static json_t *describe_file(const struct setup *setup, int found, json_t *root)
{
    scoped_free char *text = NULL;
    size_t size;
    if (found == -ENOENT)
        return json_pack("{sb}", "absent", true);
    if (found == -ENODATA && file_read(setup->file, 1 << 20, &text, &size) == 0)
        return json_pack("{ss}", "blank", text);
    return json_pack("{so}", "had", attach_outline(setup->agent, root));
}

static int add_to_file(const struct setup *setup, struct settings *settings, int found,
                       struct problem *problem)
{
    json_auto_t *before = json_deep_copy(settings->root);
    struct problem cause;
    int result = attach_add(setup->agent, setup->program, settings->root, &cause);
    if (result < 0)
        return problem_set(problem, -result, "%s: %s", setup->file, cause.text);
    if (json_equal(before, settings->root))
        return 0;
    scoped_free char *path = note_path(setup);
    bool is_noted = attach_is_present(setup->agent, before) && access(path, F_OK) == 0;
    attach_remove(setup->agent, before, NULL, &cause);
    json_auto_t *note = describe_file(setup, found, before);
    result = settings_write(setup->file, settings, problem);
    if (result == 0 && !is_noted)
        write_note(setup, note);
    return result < 0 ? result : 1;
}

/* A file that had no braces gets none, unless someone has put something between them since. */
static void restore_emptiness(const struct setup *setup, const json_t *note)
{
    scoped_free char *text = NULL, *target = file_resolve(setup->file);
    size_t size;
    const char *blank = json_string_value(json_object_get(note, "blank"));
    if (file_read(target, 16, &text, &size) < 0 || strcmp(text, "{}\n") != 0)
        return;
    if (blank)
        file_replace(target, blank, strlen(blank), 0644);
    else if (json_object_get(note, "absent"))
        unlink(target);
}

static int remove_from_file(const struct setup *setup, struct settings *settings,
                            struct problem *problem)
{
    scoped_free char *path = note_path(setup);
    json_auto_t *note = json_load_file(path, 0, NULL), *before = json_deep_copy(settings->root);
    json_auto_t *nothing = note ? json_object() : NULL;
    struct problem cause;
    int result = attach_remove(setup->agent, settings->root,
                               json_object_get(note, "had") ?: nothing, &cause);
    if (result < 0)
        return problem_set(problem, -result, "%s: %s", setup->file, cause.text);
    if (json_equal(before, settings->root))
        return 0;
    result = settings_write(setup->file, settings, problem);
    if (result < 0)
        return result;
    restore_emptiness(setup, note);
    unlink(path);
    return 1;
}

/* Returns 1 if the file was changed, 0 if it was already as wanted, or -errno. */
static int edit_file(const struct setup *setup, struct problem *problem)
{
    scoped_settings struct settings settings;
    int found = settings_file_read(setup->file, setup->project.dirs.workspace, &settings, problem);
    if (found == -ENOENT || found == -ENODATA)
        settings.root = json_object();
    else if (found < 0)
        return found;
    return setup->options->remove ? remove_from_file(setup, &settings, problem)
                                  : add_to_file(setup, &settings, found, problem);
}

static void print_advice(const struct agent *agent, FILE *out)
{
    fprintf(out,
            "%sNot covered: a search by its own tool across a denied file, and a model that\n"
            "tries to get out.\n",
            agent->advice);
    const struct preset *preset;
    for (size_t i = 0; (preset = preset_at(i)); i++)
        if (!strcmp(preset->name, agent->name))
            fprintf(out,
                    "To confine all that it does, start it with `cordon run --preset %s -- %s`.\n",
                    agent->name, agent->name);
}

static void print_outcome(const struct setup *setup, bool changed)
{
    const struct agent *agent = setup->agent;
    FILE *out = setup->out;
    scoped_free char *file = string_printable(setup->file);
    if (setup->options->remove) {
        fprintf(out, changed ? "Removed Cordon from %s.\n" : "Cordon is not set up in %s.\n", file);
        return;
    }
    fprintf(out, changed ? "Set up Cordon in %s.\n" : "Cordon is already set up in %s.\n", file);
    if (agent->attachment != ATTACH_VARIABLE)
        fprintf(out, "The shell commands of %s run under Cordon from its next start.\n",
                agent->title);
    fputs("Its own tools follow the same policy, and `cordon undo` takes back their edits.\n", out);
    print_advice(agent, out);
}

static int edit_manifest(const struct setup *setup, struct problem *problem)
{
    if (!setup->options->remove)
        return manifest_add(setup->file, problem);
    manifest_remove(setup->file);
    return 0;
}

static int set_up_file(struct setup *setup, struct problem *problem)
{
    int result = find_file(setup, problem);
    if (result < 0)
        return result;
    if (setup->options->print)
        return print_settings(setup, problem);
    result = edit_file(setup, problem);
    if (result >= 0) {
        int error = setup->agent->has_manifest ? edit_manifest(setup, problem) : 0;
        if (!error)
            print_outcome(setup, result);
        return error;
    }
    command_say("%s", problem->text);
    print_settings(setup, problem);
    fflush(stdout);
    return problem_set(problem, -result, "nothing was changed");
}

/* The line comes first, so that commands are confined even if the hooks cannot be written. */
static int set_up_variable(struct setup *setup, struct problem *problem)
{
    const struct agent *agent = setup->agent;
    if (setup->options->project)
        return problem_set(problem, EINVAL,
                           "%s has no setting for one project; leave out --project", agent->title);
    command_say("%s takes its shell from a variable, so %s your shell's start-up file:",
                agent->title, setup->options->remove ? "take this out of" : "add this to");
    scoped_free char *shell = string_format("%s-bash", setup->program), *word = agent_quote(shell);
    printf("export %s=%s\n", agent->key, word);
    fflush(stdout);
    setup->out = stderr;
    return set_up_file(setup, problem);
}

static int set_up(struct setup *setup, struct problem *problem)
{
    const struct options *options = setup->options;
    setup->agent =
        agent_find(options->operand_count == 1 ? options->operands[0] : NULL, false, problem);
    int result = setup->agent ? project_refuse_inside("setup", problem) : -EINVAL;
    if (result == 0)
        result = find_program(setup, problem);
    if (result < 0)
        return result;
    if (setup->agent->attachment == ATTACH_VARIABLE)
        return set_up_variable(setup, problem);
    return set_up_file(setup, problem);
}

static int setup_main(const struct options *options)
{
    struct problem problem;
    struct setup setup = {.options = options, .out = stdout};
    int status = set_up(&setup, &problem) < 0 ? command_fail(&problem, EXIT_ERROR) : 0;
    free(setup.program);
    free(setup.file);
    project_release(&setup.project);
    return status;
}

const struct command command_setup = {
    .name = "setup",
    .usage = "[OPTIONS] claude|codex|gemini|opencode|goose|crush|cursor|copilot",
    .summary = "put an agent's commands and tools under Cordon",
    .help = "Edits the agent's settings, so that each of its shell commands runs in the sandbox\n"
            "and the model reads why something was denied. Its own tools for files and pages\n"
            "are checked against the same policy. All other settings are kept, and it is safe\n"
            "to repeat. Where a file cannot be edited safely, it prints what to add.\n",
    .options = "print project remove",
    .main = setup_main,
};
