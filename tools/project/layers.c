/* Stacks the layers of policy, in their order. */
#include "tools/project/layers.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/grants.h"
#include "tools/project/import/import.h"
#include "tools/project/removable.h"
#include "tools/project/repository.h"
#include "tools/project/trust.h"
#include "tools/project/workspace.h"

#include <string.h>

#define ADMIN_FILE "/etc/cordon/policy.ini"

static bool is_quiet(const struct options *options)
{
    return options->messages && strcmp(options->messages, "none") == 0;
}

static void add_content(struct layers *layers, struct source source, const struct content *content)
{
    if (!layers->error && content->data)
        layers->error = builder_add_text(layers->builder, &source, content->data, content->size,
                                         layers->problem);
}

static void add_file(struct layers *layers, struct source source)
{
    scoped_content struct content content = {0};
    if (!layers->error)
        layers->error = content_read(source.name, &content, layers->problem);
    /* By its own name, since it may be a link into a repository of dotfiles. */
    if (content.data)
        layers_deny(layers, OP_WRITE, source.name, "a policy that applies here");
    add_content(layers, source, &content);
}

/* Trust is judged on the very bytes that are then compiled. */
static void add_project_file(struct layers *layers)
{
    const struct project *project = layers->project;
    struct source source = {.layer = LAYER_PROJECT, .name = project->policy_file};
    if (layers->error || !workspace_has(project->dirs.workspace, PROJECT_FILE))
        return;
    /* An edit changes the file and then its trust: do not look in between. */
    __attribute__((unused)) scoped_fd int lock = trust_lock_shared(project);
    scoped_content struct content content;
    layers->error = content_read(source.name, &content, layers->problem);
    source.only_tightens = layers->untrusted = !trust_holds(project, &content);
    add_content(layers, source, &content);
}

/* A home that this user cannot enter, as `su` or a container may leave it, is someone else's. */
static void add_users_file(struct layers *layers, struct source source)
{
    const char *home = layers->project->dirs.home;
    if (!path_beneath(source.name, home) || access(home, X_OK) == 0)
        add_file(layers, source);
}

static void add_imported_policy(struct layers *layers, struct source source,
                                const struct options *options)
{
    struct imported imported;
    layers->error = import_file(source.name, &layers->project->dirs, &imported, layers->problem);
    if (layers->error)
        return;
    for (size_t i = 0; i < imported.warning_count && !is_quiet(options); i++)
        command_say("%s", imported.warnings[i]);
    /* The line numbers are those of what `cordon import` prints, not of the file. */
    scoped_free char *name = string_format("import of %s", options->policy);
    source.name = name;
    add_content(layers, source, &(struct content){imported.text, strlen(imported.text)});
    import_release(&imported);
}

static void add_given_policy(struct layers *layers, const struct options *options)
{
    struct source source = {.layer = LAYER_PROJECT, .name = layers->project->policy_file};
    if (layers->error)
        return;
    if (import_recognises(source.name)) {
        add_imported_policy(layers, source, options);
        return;
    }
    scoped_content struct content content = {0};
    int error = file_read_stream(source.name, POLICY_SIZE_LIMIT, &content.data, &content.size);
    if (error == -EFBIG)
        layers->error = problem_set(layers->problem, EFBIG,
                                    "--policy %s: larger than %d MB, the limit for a policy",
                                    options->policy, POLICY_SIZE_LIMIT >> 20);
    else if (error)
        layers->error = problem_set(layers->problem, -error, "--policy %s: %s", options->policy,
                                    file_error(error));
    add_content(layers, source, &content);
}

static void add_denials_of(struct layers *layers, const char *directory)
{
    struct source source = {.layer = LAYER_PROJECT, .base = directory, .only_tightens = true};
    if (!workspace_has(directory, PROJECT_FILE))
        return;
    scoped_free char *path = file_join(directory, PROJECT_FILE);
    source.name = path;
    add_file(layers, source);
}

/* A command can plant a `.git` in a subdirectory and so make it the next run's workspace. What
 * was denied in the old one, by the project or by the user, must stay denied. */
static void add_denials_above(struct layers *layers)
{
    scoped_free char *directory = string_format("%s", layers->project->dirs.workspace);
    while (path_go_up(directory)) {
        scoped_free char *local = project_local_file(layers->project, directory);
        add_denials_of(layers, directory);
        add_users_file(layers, (struct source){.layer = LAYER_LOCAL,
                                               .name = local,
                                               .base = directory,
                                               .only_tightens = true});
    }
}

/* A grant that can end during a run is not among them: the run asks about each call instead. */
static void add_grants(struct layers *layers)
{
    scoped_grants struct grant *grants = grants_load(layers->project);
    for (const struct grant *grant = grants; grant; grant = grant->next)
        if (grant->kind == GRANT_SESSION || grant->kind == GRANT_VARIABLES)
            add_content(layers, grant_source, &(struct content){grant->text, strlen(grant->text)});
}

static void add_options(struct layers *layers, const struct options *options)
{
    struct source source = {.layer = LAYER_OPTIONS};
    for (size_t i = 0; i < options->rule_count && !layers->error; i++) {
        const struct rule_option *rule = &options->rules[i];
        layers->error =
            strcmp(rule->key, "preset") == 0
                ? builder_add_preset(layers->builder, &source, rule->value, layers->problem)
            : strcmp(rule->key, "secret") == 0
                ? builder_add_secret(layers->builder, rule->value, layers->problem)
            : strcmp(rule->key, "limit") == 0
                ? builder_add_limit(layers->builder, rule->value, layers->problem)
                : builder_add_option(layers->builder, rule->key, rule->value, layers->problem);
    }
}

/* The layers that apply in every workspace, where `.` in a rule is the one at hand. */
static void add_common_layers(struct layers *layers, const struct options *options)
{
    scoped_free char *user_file = file_join(layers->project->config_dir, "policy.ini");
    if (!layers->error)
        layers->error = builder_add_defaults(layers->builder, layers->problem);
    repository_protect(layers);
    if (options)
        protect_cordon(layers, options);
    add_file(layers, (struct source){.layer = LAYER_ADMIN, .name = ADMIN_FILE});
    add_users_file(layers, (struct source){.layer = LAYER_USER, .name = user_file});
}

/* Of the options, only presets and --policy start at the workspace. A pipe is read but once. */
static void add_workspace_options(struct layers *layers, const struct options *options)
{
    struct options again = *options;
    struct stat info;
    again.messages = "none";
    if (options->policy && stat(layers->project->policy_file, &info) == 0 && S_ISREG(info.st_mode))
        add_given_policy(layers, &again);
    for (size_t i = 0; i < options->rule_count && !layers->error; i++) {
        if (strcmp(options->rules[i].key, "preset") == 0)
            layers->error =
                builder_add_preset(layers->builder, &(struct source){.layer = LAYER_OPTIONS},
                                   options->rules[i].value, layers->problem);
    }
}

/* A planted `.git` would also move what those layers deny, so each workspace around this one
 * keeps its own denials. They come first, and any later rule can lift them. */
static void add_outer_workspaces(struct layers *layers, const struct options *options)
{
    const struct project *project = layers->project;
    scoped_free char *directory = string_format("%s", project->dirs.workspace);
    struct project outer = *project;
    outer.dirs.workspace = directory;
    layers->project = &outer;
    while (!layers->error && path_go_up(directory)) {
        if (!workspace_is_root(directory, project->dirs.home))
            continue;
        builder_enter_outer(layers->builder, directory);
        add_common_layers(layers, NULL);
        add_workspace_options(layers, options);
        builder_leave_outer(layers->builder);
    }
    layers->project = project;
}

static void add_all_layers(struct layers *layers, const struct options *options)
{
    const struct project *project = layers->project;
    add_outer_workspaces(layers, options);
    add_common_layers(layers, options);
    add_denials_above(layers);
    if (options->policy)
        add_given_policy(layers, options);
    else
        add_project_file(layers);
    add_users_file(layers, (struct source){.layer = LAYER_LOCAL, .name = project->local_file});
    add_grants(layers);
    add_options(layers, options);
}

/* Inside a sandbox, the layers up to its workspace's are in its policy already. */
static void add_nested_layers(struct layers *layers, const struct options *options)
{
    const struct project *project = layers->project;
    scoped_free char *workspace = options->workspace
                                      ? string_format("%s", project->dirs.workspace)
                                      : workspace_find(project->dirs.cwd, project->dirs.home);
    scoped_free char *path = file_join(workspace, PROJECT_FILE);
    if (options->policy)
        add_given_policy(layers, options);
    else if (!path_beneath(policy_workspace(project->outer), workspace))
        add_file(layers, (struct source){.layer = LAYER_PROJECT,
                                         .name = path,
                                         .base = workspace,
                                         .only_tightens = true});
    add_options(layers, options);
}

static bool ignores_own_allows(const struct project *project)
{
    for (int i = 0; project->untrusted && i < policy_rule_count(project->policy); i++) {
        if (policy_rule(project->policy, i).ignored)
            return true;
    }
    return false;
}

int project_load_policy(const struct options *options, struct project *project,
                        struct problem *problem)
{
    struct base_dirs *dirs = &project->dirs;
    struct layers layers = {
        .project = project,
        .builder = project->outer ? builder_from_policy(project->outer) : builder_new(dirs),
        .problem = problem,
    };
    if (!layers.builder)
        return problem_set(problem, ENOMEM, "out of memory");
    (project->outer ? add_nested_layers : add_all_layers)(&layers, options);
    if (!layers.error)
        layers.error = builder_finish(layers.builder, &project->policy, problem);
    builder_free(layers.builder);
    project->untrusted = layers.untrusted;
    removable_free(project->worktrees);
    project->worktrees = layers.worktrees;
    if (!layers.error && !is_quiet(options) && ignores_own_allows(project))
        command_say("%s is not trusted, so its allows were ignored; review it with 'cordon trust'",
                    project->policy_file);
    return layers.error;
}

int project_load(const struct options *options, struct project *project, struct problem *problem)
{
    int error = project_find(options, project, problem);
    return error ? error : project_load_policy(options, project, problem);
}
