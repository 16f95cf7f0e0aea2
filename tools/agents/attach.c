/* Edits the one setting through which an agent calls Cordon, and leaves all others alone. */
#include "tools/agents/attach.h"

#include "policy/base/scoped.h"
#include "tools/command.h"

#include <fnmatch.h>
#include <string.h>

/* If Cordon is gone or crashes, the agent must still see the status that blocks the command. */
#define OR_BLOCK " || exit 2"

static bool is_our_shell(const json_t *value)
{
    const char *path = json_string_value(value);
    return path && (!strcmp(path, "cordon-bash") || !fnmatch("*/cordon-bash", path, 0));
}

/* From any installation, or typed by hand. */
static bool is_our_hook(const struct agent *agent, const json_t *hook)
{
    static const char *const programs[] = {"cordon", "*/cordon", "*/cordon['\"]"};
    const char *command = json_string_value(json_object_get(hook, "command"));
    for (size_t i = 0; command && i < 2 * COUNT(programs); i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "%s hook %s%s", programs[i / 2], agent->name,
                 i % 2 ? OR_BLOCK : "");
        if (!fnmatch(pattern, command, 0))
            return true;
    }
    return false;
}

static bool drop_hooks(const struct agent *agent, json_t *list)
{
    size_t before = json_array_size(list);
    for (size_t i = before; i-- > 0;)
        if (is_our_hook(agent, json_array_get(list, i)))
            json_array_remove(list, i);
    return json_array_size(list) < before;
}

/* Returns where in the list the first of them was, or its end. */
static size_t drop_entries(const struct agent *agent, json_t *list)
{
    size_t place = json_array_size(list);
    for (size_t i = place; i-- > 0;) {
        json_t *entry = json_array_get(list, i);
        json_t *group = json_object_get(entry, "hooks");
        if (is_our_hook(agent, entry) || (drop_hooks(agent, group) && !json_array_size(group))) {
            json_array_remove(list, i);
            place = i;
        }
    }
    return place;
}

static json_t *new_entry(const struct agent *agent, const char *program)
{
    scoped_free char *word = agent_quote(program);
    scoped_free char *command = string_format("%s hook %s" OR_BLOCK, word, agent->name);
    if (agent->attachment == ATTACH_HOOK)
        return json_pack("{s:s++, s:s}", "matcher", "^", agent->hook.tool, "$", "command", command);
    return json_pack("{s:s++, s:[{s:s, s:s}]}", "matcher", "^", agent->hook.tool, "$", "hooks",
                     "type", "command", "command", command);
}

static int cannot_name(const char *program, struct problem *problem)
{
    return problem_set(problem, EINVAL, "cannot put %s in JSON; is that path UTF-8?", program);
}

static int add_hook(const struct agent *agent, const char *program, json_t *section,
                    struct problem *problem)
{
    if (!json_object_get(section, agent->key))
        json_object_set_new(section, agent->key, json_array());
    json_t *list = json_object_get(section, agent->key);
    /* In its old place, since Codex remembers which hooks are trusted by their positions. */
    size_t place = drop_entries(agent, list);
    if (json_array_insert_new(list, place, new_entry(agent, program)) < 0)
        return cannot_name(program, problem);
    return 0;
}

static int add_shell(const struct agent *agent, const char *program, json_t *section,
                     struct problem *problem)
{
    const json_t *old = json_object_get(section, agent->key);
    if (json_string_length(old) && !is_our_shell(old))
        return problem_set(problem, EEXIST, "'%s' is already set to '%s', which would be lost",
                           agent->key, json_string_value(old));
    if (json_object_set_new(section, agent->key, json_string(program)) < 0)
        return cannot_name(program, problem);
    return 0;
}

static json_t *section_of(const struct agent *agent, json_t *root)
{
    return agent->section ? json_object_get(root, agent->section) : root;
}

static int check_types(const struct agent *agent, json_t *root, struct problem *problem)
{
    const json_t *section = section_of(agent, root);
    if (section && !json_is_object(section))
        return problem_set(problem, EINVAL, "'%s' should be an object", agent->section);
    const json_t *value = json_object_get(section, agent->key);
    bool shell = agent->attachment == ATTACH_SHELL;
    if (value && json_typeof(value) != (shell ? JSON_STRING : JSON_ARRAY))
        return problem_set(problem, EINVAL, "'%s' should be a %s", agent->key,
                           shell ? "string" : "list");
    return 0;
}

int attach_add(const struct agent *agent, const char *program, json_t *root,
               struct problem *problem)
{
    int result = check_types(agent, root, problem);
    if (result < 0)
        return result;
    if (!section_of(agent, root))
        json_object_set_new(root, agent->section, json_object());
    if (agent->attachment == ATTACH_SHELL)
        return add_shell(agent, program, section_of(agent, root), problem);
    return add_hook(agent, program, section_of(agent, root), problem);
}

int attach_remove(const struct agent *agent, json_t *root, struct problem *problem)
{
    int result = check_types(agent, root, problem);
    if (result < 0)
        return result;
    json_t *section = section_of(agent, root);
    json_t *value = json_object_get(section, agent->key);
    bool had_entries = json_array_size(value) > 0;
    drop_entries(agent, value);
    if (is_our_shell(value) || (had_entries && !json_array_size(value))) {
        json_object_del(section, agent->key);
        if (agent->section && !json_object_size(section))
            json_object_del(root, agent->section);
    }
    return 0;
}
