/* `cordon setup`: makes an agent run its shell commands under Cordon. */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/agents/attach.h"
#include "tools/command.h"
#include "tools/formats/settings.h"
#include "tools/project/project.h"

#include <string.h>
#include <sys/stat.h>

struct setup {
    const struct agent *agent;
    const struct options *options;
    char *program; /* what the agent is to call */
    char *file;
    char *workspace; /* with --project */
};

static int find_program(struct setup *setup, struct problem *problem)
{
    enum attachment attachment = setup->agent->attachment;
    bool shell = attachment == ATTACH_SHELL || attachment == ATTACH_VARIABLE;
    scoped_free char *cordon = project_installed_file("bin/cordon");
    if (!cordon)
        return problem_set(problem, ENOENT, "cannot find bin/cordon; install Cordon again");
    setup->program = string_format("%s%s", cordon, shell ? "-bash" : "");
    if (access(setup->program, X_OK) < 0)
        return problem_set(problem, errno, "cannot run %s: %s; install Cordon again",
                           setup->program, strerror(errno));
    const char *cut = setup->agent->shell.cuts_path_at;
    if (cut && strstr(setup->program, cut) && !setup->options->remove)
        return problem_set(problem, EINVAL,
                           "%s would cut the path %s at '%s'; install Cordon elsewhere",
                           setup->agent->title, setup->program, cut);
    return 0;
}

static int find_project_file(struct setup *setup, struct problem *problem)
{
    scoped_project struct project project = {0};
    int result = project_find(setup->options, &project, problem);
    if (result < 0)
        return result;
    setup->workspace = string_format("%s", project.dirs.workspace);
    setup->file = file_join(setup->workspace, setup->agent->project_file);
    return 0;
}

static int find_file(struct setup *setup, struct problem *problem)
{
    if (setup->options->project)
        return find_project_file(setup, problem);
    for (size_t i = 0; i < COUNT(setup->agent->user_file); i++) {
        const struct settings_place *place = &setup->agent->user_file[i];
        const char *directory = place->variable ? getenv(place->variable) : NULL;
        if (directory && *directory) {
            setup->file = file_join(directory, place->path);
            return 0;
        }
    }
    problem_set(problem, ENOENT, "HOME is not set, so the settings of %s cannot be found",
                setup->agent->title);
    return -ENOENT;
}

/* A project's files may be anyone's work: a FIFO to wait on, or a link to another file of the
 * user's, which the edit would change and an error would quote. */
static int check_file(const struct setup *setup, const char *path, struct problem *problem)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode))
        return problem_set(problem, EINVAL, "%s is not a regular file", path);
    scoped_free char *target = file_resolve(path);
    bool dangles = !exists && lstat(path, &info) == 0;
    if (setup->workspace && (dangles || !path_beneath(target, setup->workspace)))
        return problem_set(problem, EPERM, "%s is a link to no file of this project's", path);
    return 0;
}

/* A setting in the .jsonc file would override ours, so that file is then the one to edit. */
static void prefer_override(struct setup *setup)
{
    scoped_free char *other = string_format("%sc", setup->file);
    scoped_settings struct settings settings = {0};
    struct problem ignored;
    if (check_file(setup, other, &ignored) == 0 && settings_read(other, &settings, &ignored) == 0 &&
        json_object_get(settings.root, setup->agent->key)) {
        free(setup->file);
        setup->file = other;
        other = NULL;
    }
}

/* Prints the settings that a file with nothing else in it would hold. */
static int print_settings(const struct setup *setup, struct problem *problem)
{
    json_auto_t *root = json_object();
    int result = attach_add(setup->agent, setup->program, root, problem);
    if (result < 0)
        return result;
    command_say("%s %s:", setup->options->remove ? "take this out of" : "add this to", setup->file);
    json_dumpf(root, stdout, JSON_INDENT(2));
    putchar('\n');
    return 0;
}

/* Returns 1 if the file was changed, 0 if it was already as wanted, or -errno. */
static int edit_file(const struct setup *setup, struct problem *problem)
{
    int result = check_file(setup, setup->file, problem);
    if (result < 0)
        return result;
    scoped_settings struct settings settings;
    result = settings_read(setup->file, &settings, problem);
    if (result == -ENOENT || result == -ENODATA)
        settings.root = json_object();
    else if (result < 0)
        return result;

    json_auto_t *before = json_deep_copy(settings.root);
    struct problem cause;
    result = setup->options->remove
                 ? attach_remove(setup->agent, settings.root, &cause)
                 : attach_add(setup->agent, setup->program, settings.root, &cause);
    if (result < 0)
        return problem_set(problem, -result, "%s: %s", setup->file, cause.text);
    if (json_equal(before, settings.root))
        return 0;
    result = settings_write(setup->file, &settings, problem);
    return result < 0 ? result : 1;
}

static void print_advice(const struct agent *agent)
{
    printf("%sNot covered: the agent's own tools for reading files, editing them and fetching\n"
           "pages. To confine those too, start it with `cordon run --preset %s -- %s`.\n",
           agent->advice, agent->name, agent->name);
}

static void print_outcome(const struct setup *setup, bool changed)
{
    scoped_free char *file = string_printable(setup->file);
    if (setup->options->remove) {
        printf(changed ? "Removed Cordon from %s.\n" : "Cordon is not set up in %s.\n", file);
        return;
    }
    printf(changed ? "Set up Cordon in %s.\n" : "Cordon is already set up in %s.\n", file);
    printf("The shell commands of %s run under Cordon from its next start.\n", setup->agent->title);
    print_advice(setup->agent);
}

static int set_up_file(struct setup *setup, struct problem *problem)
{
    int result = find_file(setup, problem);
    if (result < 0)
        return result;
    if (setup->agent->reads_jsonc)
        prefer_override(setup);
    if (setup->options->print)
        return print_settings(setup, problem);
    result = edit_file(setup, problem);
    if (result >= 0) {
        print_outcome(setup, result);
        return 0;
    }
    command_say("%s", problem->text);
    print_settings(setup, problem);
    fflush(stdout);
    return problem_set(problem, -result, "nothing was changed");
}

static int set_up_variable(const struct setup *setup, struct problem *problem)
{
    const struct agent *agent = setup->agent;
    if (setup->options->project)
        return problem_set(problem, EINVAL,
                           "%s has no setting for one project; leave out --project", agent->title);
    command_say("%s takes its shell from a variable, so %s your shell's start-up file:",
                agent->title, setup->options->remove ? "take this out of" : "add this to");
    scoped_free char *word = agent_quote(setup->program);
    printf("export %s=%s\n", agent->key, word);
    if (!setup->options->print && !setup->options->remove)
        print_advice(agent);
    return 0;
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
    struct setup setup = {.options = options};
    int status = set_up(&setup, &problem) < 0 ? command_fail(&problem, EXIT_ERROR) : 0;
    free(setup.program);
    free(setup.file);
    free(setup.workspace);
    return status;
}

const struct command command_setup = {
    .name = "setup",
    .usage = "[OPTIONS] claude|codex|gemini|opencode|goose|crush",
    .summary = "put an agent's shell commands under Cordon",
    .help = "Edits the agent's settings, so that each of its shell commands runs in the sandbox\n"
            "and the model reads why something was denied. All other settings are kept, and it\n"
            "is safe to repeat. Where a file cannot be edited safely, it prints what to add.\n",
    .options = "print project remove",
    .main = setup_main,
};
