/* Compares each agent's settings with what `cordon setup` would write. */
#include "tools/agents/settings/status.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/agents/settings/attach.h"
#include "tools/agents/settings/settings_file.h"

#include <regex.h>
#include <string.h>

struct status {
    const struct agent *agent;
    const char *cordon;
    char *file; /* that calls Cordon */
    bool stale;
    json_t *warnings, *threats; /* the second count only if the agent is set up */
};

__attribute__((format(printf, 2, 3))) static void warn(json_t *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    scoped_free char *text = string_format_list(format, arguments);
    va_end(arguments);
    scoped_free char *printable = string_printable(text);
    json_array_append_new(list, json_string(printable));
}

/* A matcher that cannot be understood might match. */
static bool may_match(const json_t *entry, const char *tool)
{
    const char *matcher = json_string_value(json_object_get(entry, "matcher"));
    regex_t pattern;
    if (!matcher || !strcmp(matcher, "*") || strpbrk(matcher, "\\{") || strlen(matcher) > 256 ||
        regcomp(&pattern, matcher, REG_EXTENDED | REG_NOSUB | REG_ICASE) != 0)
        return true;
    bool matches = regexec(&pattern, tool, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

static bool has_rival_hook(const struct agent *agent, const json_t *root)
{
    const json_t *list = json_object_get(json_object_get(root, "hooks"), agent->hook.events[0]);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i), *group = json_object_get(entry, "hooks");
        bool foreign = !group && !attach_is_our_hook(agent, entry);
        for (size_t j = 0; j < json_array_size(group); j++)
            foreign |= !attach_is_our_hook(agent, json_array_get(group, j));
        if (foreign && may_match(entry, agent->hook.tool))
            return true;
    }
    return false;
}

static void find_threats(struct status *status, const char *path, const json_t *root)
{
    const struct agent *agent = status->agent;
    const json_t *shell = attach_shell(agent, root);
    if (shell && !attach_is_our_shell(shell))
        warn(status->threats, "%s sets %s too, which can take commands out of Cordon; remove it",
             path, agent->key);
    if (agent->attachment == ATTACH_HOOK && has_rival_hook(agent, root))
        warn(status->threats,
             "%s has another hook for shell commands; if it rewrites one, that may run "
             "outside Cordon",
             path);
    if (json_is_true(json_object_get(root, "disableAllHooks")) ||
        json_is_false(json_object_get(json_object_get(root, "hooksConfig"), "enabled")))
        warn(status->threats, "%s turns hooks off, Cordon's too", path);
}

static void check_file(struct status *status, const char *path, const char *workspace)
{
    scoped_settings struct settings settings;
    struct problem problem;
    int error = settings_file_read(path, workspace, &settings, &problem);
    if (error && error != -ENOENT && error != -ENODATA)
        warn(status->warnings, "%s", problem.text);
    if (error)
        return;
    find_threats(status, path, settings.root);
    if (!attach_is_present(status->agent, settings.root))
        return;
    free(status->file);
    status->file = string_printable(path);
    json_auto_t *current = json_deep_copy(settings.root);
    if (attach_add(status->agent, status->cordon, current, &problem) == 0 &&
        json_equal(current, settings.root))
        return;
    status->stale = true;
    warn(status->warnings,
         "%s calls another Cordon, or lacks some of this one's hooks; run: cordon setup %s%s", path,
         workspace ? "--project " : "", status->agent->name);
}

/* Claude Code reads a second file of the project's, and Copilot CLI every file beside ours. */
static void check_neighbours(struct status *status, const char *path, const char *workspace)
{
    bool all = status->agent->hook.form == FORM_FLAT_BASH;
    scoped_free char *directory = file_parent(path);
    scoped_dir DIR *listing =
        all || (workspace && status->agent->section) ? opendir(directory) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name, *suffix = strrchr(name, '.');
        if (!strcmp(name, path_last_name(path)) ||
            (all ? !suffix || strcmp(suffix, ".json") != 0 : strcmp(name, "settings.json") != 0))
            continue;
        scoped_free char *other = file_join(directory, name);
        scoped_settings struct settings settings;
        struct problem ignored;
        if (settings_file_read(other, workspace, &settings, &ignored) == 0)
            find_threats(status, other, settings.root);
    }
}

static void check_place(struct status *status, const char *workspace)
{
    scoped_free char *path = settings_file_find(status->agent, workspace);
    if (!path)
        return;
    check_file(status, path, workspace);
    check_neighbours(status, path, workspace);
}

/* The variable covers commands and the file covers tools, so either calls for the other. */
static void check_variable(struct status *status)
{
    const char *name = status->agent->key, *value = getenv(name), *fault = NULL;
    bool is_ours = value && !strcmp(path_last_name(value), "cordon-bash");
    scoped_free char *wanted = string_format("%s-bash", status->cordon);
    if (!is_ours && status->file)
        fault = "does not name Cordon here, so commands would run outside it";
    else if (is_ours && strcmp(value, wanted) != 0)
        fault = "names another Cordon";
    else if (is_ours && !status->file)
        fault = "covers only shell commands";
    if (!fault)
        return;
    status->file = status->file ?: string_format("$%s", name);
    status->stale = true;
    warn(status->warnings, "$%s %s; run: cordon setup %s", name, fault, status->agent->name);
}

static void check_disabled(struct status *status, const char *base, const char *name,
                           const char *workspace)
{
    scoped_free char *path = string_format("%s/.config/goose/%s", base, name);
    scoped_settings struct settings settings;
    struct problem ignored;
    if (settings_file_read(path, workspace, &settings, &ignored) < 0)
        return;
    const json_t *list = json_object_get(settings.root, "disabledPlugins");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!strcmp(json_string_value(json_array_get(list, i)) ?: "", "cordon"))
            warn(status->threats, "%s turns Cordon's hooks off", path);
}

/* goose lets settings turn a plugin off, and prefers a project's plugin of the same name. */
static void check_plugin(struct status *status, const char *home, const char *workspace)
{
    check_disabled(status, getenv("GOOSE_PATH_ROOT") ?: home, "settings.json", NULL);
    if (!workspace || !strcmp(workspace, home))
        return;
    check_disabled(status, workspace, "settings.json", workspace);
    check_disabled(status, workspace, "settings.local.json", workspace);
    scoped_free char *rival = file_join(workspace, ".agents/plugins/cordon");
    if (access(rival, F_OK) == 0)
        warn(status->threats, "%s takes the place of Cordon's hooks; remove it", rival);
}

static json_t *describe(const struct agent *agent, const struct project *project,
                        const char *cordon)
{
    json_auto_t *threats = json_array();
    struct status status = {agent, cordon, .warnings = json_array(), .threats = threats};
    const char *workspace = project->dirs.workspace;
    check_place(&status, NULL);
    if (agent->attachment == ATTACH_VARIABLE)
        check_variable(&status);
    if (agent->has_manifest)
        check_plugin(&status, project->dirs.home, workspace);
    if (workspace && strcmp(workspace, project->dirs.home) != 0)
        check_place(&status, workspace);
    scoped_free char *file = status.file;
    if (file)
        json_array_extend(status.warnings, threats);
    const char *state = !file ? "absent" : status.stale ? "stale" : "set-up";
    return json_pack("{ss ss ss* so}", "agent", agent->name, "state", state, "file", file,
                     "warnings", status.warnings);
}

json_t *agents_status_json(const struct project *project)
{
    scoped_free char *cordon = project_installed_file("bin/cordon");
    json_t *all = json_array();
    const struct agent *agent;
    for (size_t i = 0; (agent = agent_at(i)); i++)
        json_array_append_new(all, describe(agent, project, cordon ?: "cordon"));
    return all;
}

void agents_print_status(const struct project *project)
{
    json_auto_t *all = agents_status_json(project);
    char buffer[128];
    struct text absent = text_start(buffer, sizeof buffer);
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *each = json_array_get(all, i), *warnings = json_object_get(each, "warnings");
        const char *name = json_string_value(json_object_get(each, "agent"));
        const char *file = json_string_value(json_object_get(each, "file"));
        if (!file && !json_array_size(warnings)) {
            text_add(&absent, absent.length ? ", " : "");
            text_add(&absent, name);
            continue;
        }
        printf("  %-9s %s%s\n", name, file ? "set up in " : "not set up", file ?: "");
        for (size_t j = 0; j < json_array_size(warnings); j++)
            printf("  %-9s warning: %s\n", "", json_string_value(json_array_get(warnings, j)));
    }
    if (absent.length)
        printf("  not set up: %s\n", buffer);
}
