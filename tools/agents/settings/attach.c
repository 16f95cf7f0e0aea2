/* Edits the settings through which an agent calls Cordon, and leaves all others alone. */
#include "tools/agents/settings/attach.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"

#include <fnmatch.h>
#include <string.h>

/* If Cordon is gone or crashes, the agent must still see the status that blocks the call. */
#define OR_BLOCK " || exit 2"
#define HOOKS "hooks"
#define PLUGINS "plugin"
#define VERSION "version"

static bool names_program(const json_t *value, const char *name)
{
    const char *path = json_string_value(value);
    return path && !strcmp(path_last_name(path), name);
}

bool attach_is_our_shell(const json_t *value)
{
    return names_program(value, "cordon-bash");
}

static const char *command_key(const struct agent *agent)
{
    return agent->hook.form == FORM_FLAT_BASH ? "bash" : "command";
}

/* From any installation, or typed by hand. */
bool attach_is_our_hook(const struct agent *agent, const json_t *hook)
{
    static const char *const programs[] = {"cordon", "*/cordon", "*/cordon['\"]"};
    static const char *const endings[] = {"", OR_BLOCK, " after", " prompt", " end"};
    const json_t *value = json_object_get(hook, command_key(agent));
    const char *first = json_string_value(json_array_get(json_object_get(hook, "args"), 0));
    if (first)
        return names_program(value, "cordon") && !strcmp(first, "hook");
    for (size_t i = 0; json_is_string(value) && i < COUNT(programs) * COUNT(endings); i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "%s hook %s%s", programs[i % COUNT(programs)],
                 agent->name, endings[i / COUNT(programs)]);
        if (!fnmatch(pattern, json_string_value(value), 0))
            return true;
    }
    return false;
}

/* Takes our hooks out of a group that has others too. Returns whether the entry is all ours. */
static bool sift_entry(const struct agent *agent, json_t *entry)
{
    json_t *group = json_object_get(entry, HOOKS);
    size_t ours = 0, count = json_array_size(group);
    for (size_t i = 0; i < count; i++)
        ours += attach_is_our_hook(agent, json_array_get(group, i));
    for (size_t i = count; ours < count && i-- > 0;)
        if (attach_is_our_hook(agent, json_array_get(group, i)))
            json_array_remove(group, i);
    return count ? ours == count : attach_is_our_hook(agent, entry);
}

/* The names of the agent's own tools, or of those that change files, with "|" between them. */
static char *list_tools(const struct agent *agent, bool only_edits)
{
    char buffer[256];
    struct text names = text_start(buffer, sizeof buffer);
    const char *previous = "";
    for (const struct agent_tool *tool = agent->hook.tools; tool->name; tool++) {
        if ((only_edits && tool->use < USE_WRITE) || !strcmp(tool->name, previous))
            continue;
        text_add(&names, names.length ? "|" : "");
        text_add(&names, previous = tool->name);
    }
    const char *prefix = agent->hook.tool_prefix;
    return prefix ? string_format("^(%s)?(%s)$", prefix, buffer) : string_format("^(%s)$", buffer);
}

/* NULL if the path is not UTF-8. */
static json_t *new_hook(const struct agent *agent, const char *cordon, enum hook_event event)
{
    const char *word = agent_event_word(event);
    if (agent->hook.form == FORM_GROUP_EXEC)
        return json_pack("{ss ss s[s s s*]}", "type", "command", "command", cordon, "args", "hook",
                         agent->name, word);
    scoped_free char *program = agent_quote(cordon);
    scoped_free char *command =
        string_format("%s hook %s%s%s", program, agent->name, word ? " " : OR_BLOCK, word ?: "");
    return json_pack("{ss* ss}", "type", agent->hook.form == FORM_FLAT ? NULL : "command",
                     command_key(agent), command);
}

static json_t *new_entry(const struct agent *agent, const char *cordon, enum hook_event event,
                         const char *matcher, bool fails_closed)
{
    json_auto_t *hook = new_hook(agent, cordon, event);
    if (fails_closed && agent->hook.fail_closed)
        json_object_update_new(hook, json_loads(agent->hook.fail_closed, 0, NULL));
    json_t *entry = json_pack("{ss*}", "matcher", matcher);
    if (agent->hook.form >= FORM_GROUP)
        json_object_set_new(entry, HOOKS, json_pack("[O]", hook));
    else
        json_object_update(entry, hook);
    return entry;
}

/* The index of an equal element, or -1. */
static int find_entry(const json_t *list, const json_t *entry)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), entry))
            return (int)i;
    return -1;
}

/* Where a changed hook is skipped, an older one stays, or an upgrade would unconfine commands. */
static json_t *new_shell_entry(const struct agent *agent, const char *cordon, const json_t *list)
{
    scoped_free char *matcher = string_format("^%s$", agent->hook.tool);
    json_auto_t *older = new_entry(agent, cordon, HOOK_BEFORE, matcher, false);
    bool keeps = agent->hook.needs_trust && find_entry(list, older) >= 0;
    return new_entry(agent, cordon, HOOK_BEFORE, matcher, !keeps);
}

static void add_hooks(const struct agent *agent, const char *cordon, enum hook_event event,
                      json_t *list)
{
    json_auto_t *missing = json_array();
    scoped_free char *matcher = event <= HOOK_AFTER ? list_tools(agent, event == HOOK_AFTER) : NULL;
    if (event == HOOK_BEFORE && agent->attachment == ATTACH_HOOK)
        json_array_append_new(missing, new_shell_entry(agent, cordon, list));
    json_array_append_new(missing, new_entry(agent, cordon, event, matcher, event == HOOK_BEFORE));

    /* Each in its old place, since Codex remembers which hooks are trusted by their positions. */
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        if (!sift_entry(agent, entry))
            continue;
        int same = find_entry(missing, entry);
        size_t taken = same < 0 ? 0 : (size_t)same;
        if (json_array_size(missing))
            json_array_set(list, i, json_array_get(missing, taken));
        else
            json_array_remove(list, i--);
        json_array_remove(missing, taken);
    }
    json_array_extend(list, missing);
}

/* The member of that name, made if need be. `empty` is used up. */
static json_t *member(json_t *object, const char *key, json_t *empty)
{
    if (!json_object_get(object, key))
        json_object_set(object, key, empty);
    json_decref(empty);
    return json_object_get(object, key);
}

const json_t *attach_shell(const struct agent *agent, const json_t *root)
{
    if (agent->attachment != ATTACH_SHELL)
        return NULL;
    return json_object_get(agent->section ? json_object_get(root, agent->section) : root,
                           agent->key);
}

static int add_shell(const struct agent *agent, const char *cordon, json_t *root,
                     struct problem *problem)
{
    const json_t *old = attach_shell(agent, root);
    if (json_string_length(old) && !attach_is_our_shell(old))
        return problem_set(problem, EEXIST, "'%s' is already set to '%s', which would be lost",
                           agent->key, json_string_value(old));
    json_object_set_new(agent->section ? member(root, agent->section, json_object()) : root,
                        agent->key, json_sprintf("%s-bash", cordon));
    return 0;
}

/* Leaves `wanted`, which may be NULL, and returns whether it took out any other of ours. */
static bool drop_plugins(const struct agent *agent, json_t *list, const json_t *wanted)
{
    scoped_free char *pattern = string_format("*/%s", agent->plugin);
    size_t count = json_array_size(list);
    for (size_t i = count; i-- > 0;) {
        const json_t *entry = json_array_get(list, i);
        if (!fnmatch(pattern, json_string_value(entry) ?: "", 0) && !json_equal(entry, wanted))
            json_array_remove(list, i);
    }
    return json_array_size(list) < count;
}

static void add_plugin(const struct agent *agent, const char *cordon, json_t *root)
{
    scoped_free char *bin = file_parent(cordon), *prefix = file_parent(bin);
    scoped_free char *path = file_join(prefix, agent->plugin);
    json_auto_t *wanted = json_string(path);
    json_t *list = member(root, PLUGINS, json_array());
    drop_plugins(agent, list, wanted);
    if (find_entry(list, wanted) < 0)
        json_array_append(list, wanted);
}

static int check_type(const json_t *object, const char *key, json_type type,
                      struct problem *problem)
{
    const json_t *value = key ? json_object_get(object, key) : NULL;
    if (!value || json_typeof(value) == type)
        return 0;
    return problem_set(problem, EINVAL, "'%s' should be %s", key,
                       type == JSON_OBJECT  ? "an object"
                       : type == JSON_ARRAY ? "a list"
                                            : "a string");
}

static int check_types(const struct agent *agent, json_t *root, struct problem *problem)
{
    const json_t *section = agent->section ? json_object_get(root, agent->section) : root;
    int error = check_type(root, agent->section, JSON_OBJECT, problem)
                    ?: check_type(section, agent->key, JSON_STRING, problem)
?: check_type(root, agent->plugin ? PLUGINS : NULL, JSON_ARRAY, problem)
                    ?: check_type(root, agent->hook.events[0] ? HOOKS : NULL, JSON_OBJECT, problem);
    for (int event = 0; !error && event < HOOK_EVENT_COUNT; event++)
        error = check_type(json_object_get(root, HOOKS), agent->hook.events[event], JSON_ARRAY,
                           problem);
    return error;
}

int attach_add(const struct agent *agent, const char *cordon, json_t *root, struct problem *problem)
{
    json_auto_t *path = json_string(cordon);
    if (!path)
        return problem_set(problem, EINVAL, "cannot put %s in JSON; is that path UTF-8?", cordon);
    int error = check_types(agent, root, problem);
    if (!error && agent->attachment == ATTACH_SHELL)
        error = add_shell(agent, cordon, root, problem);
    if (!error && agent->plugin)
        add_plugin(agent, cordon, root);
    if (!error && agent->hook.versioned)
        member(root, VERSION, json_integer(1));
    for (int event = 0; !error && event < HOOK_EVENT_COUNT && agent->hook.events[event]; event++)
        add_hooks(
            agent, cordon, event,
            member(member(root, HOOKS, json_object()), agent->hook.events[event], json_array()));
    return error;
}

/* Removes a member that is empty, unless it was there before Cordon. */
static void tidy(json_t *object, const char *key, const json_t *outline)
{
    const json_t *value = json_object_get(object, key);
    if (!json_object_size(value) && !json_array_size(value) && !json_object_get(outline, key))
        json_object_del(object, key);
}

static void remove_shell(const struct agent *agent, json_t *root, const json_t *outline)
{
    json_t *section = agent->section ? json_object_get(root, agent->section) : root;
    if (attach_shell(agent, outline))
        json_object_set_new(section, agent->key, json_string(""));
    else
        json_object_del(section, agent->key);
    if (agent->section)
        tidy(root, agent->section, outline);
}

static void remove_hooks(const struct agent *agent, json_t *root, const json_t *outline)
{
    json_t *hooks = json_object_get(root, HOOKS);
    bool removed = false;
    for (int event = 0; event < HOOK_EVENT_COUNT && agent->hook.events[event]; event++) {
        json_t *list = json_object_get(hooks, agent->hook.events[event]);
        size_t count = json_array_size(list);
        for (size_t i = count; i-- > 0;)
            if (sift_entry(agent, json_array_get(list, i)))
                json_array_remove(list, i);
        if (json_array_size(list) == count)
            continue;
        removed = true;
        tidy(hooks, agent->hook.events[event], json_object_get(outline, HOOKS));
    }
    if (removed)
        tidy(root, HOOKS, outline);
    /* Hooks that someone has added since need the version. */
    bool has_new_hooks = json_object_size(json_object_get(root, HOOKS)) >
                         json_object_size(json_object_get(outline, HOOKS));
    if (removed && agent->hook.versioned && outline && !has_new_hooks)
        tidy(root, VERSION, outline);
}

int attach_remove(const struct agent *agent, json_t *root, const json_t *outline,
                  struct problem *problem)
{
    int error = check_types(agent, root, problem);
    if (error)
        return error;
    if (attach_is_our_shell(attach_shell(agent, root)))
        remove_shell(agent, root, outline);
    if (agent->plugin && drop_plugins(agent, json_object_get(root, PLUGINS), NULL))
        tidy(root, PLUGINS, outline);
    remove_hooks(agent, root, outline);
    return 0;
}

/* Only keys are kept: the values may be secrets. */
static void outline_member(json_t *outline, json_t *root, const char *key)
{
    json_t *value = key ? json_object_get(root, key) : NULL, *inner;
    const char *name;
    if (!value)
        return;
    json_t *keys = member(outline, key, json_object());
    json_object_foreach(value, name, inner)
    {
        json_object_set_new(keys, name, json_true());
    }
}

json_t *attach_outline(const struct agent *agent, json_t *root)
{
    json_t *outline = json_object();
    outline_member(outline, root, agent->section ?: agent->key);
    outline_member(outline, root, HOOKS);
    outline_member(outline, root, PLUGINS);
    outline_member(outline, root, VERSION);
    return outline;
}

bool attach_is_present(const struct agent *agent, const json_t *root)
{
    json_auto_t *without = json_deep_copy(root);
    struct problem ignored;
    return attach_remove(agent, without, NULL, &ignored) == 0 && !json_equal(without, root);
}
