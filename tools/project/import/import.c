/* The way from a settings file to the text of a policy. */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"
#include "tools/formats/settings.h"
#include "tools/project/import/imported_policy.h"

#include <string.h>

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}

/* No policy has these words at the start of a line. */
static bool is_codex_text(const char *text)
{
    static const char *const starts[] = {
        "default_permissions", "sandbox_mode", "approval_policy", "model",
        "[permissions",        "[sandbox_",    "[projects."};
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += strspn(line, " \t\n\xef\xbb\xbf");
        for (size_t i = 0; i < COUNT(starts); i++)
            if (!strncmp(line, starts[i], strlen(starts[i])))
                return true;
    }
    return false;
}

bool import_recognises(const char *path)
{
    scoped_free char *text = NULL;
    size_t size;
    if (has_extension(path, ".toml"))
        return file_read(path, POLICY_SIZE_LIMIT, &text, &size) == 0 && is_codex_text(text);
    return has_extension(path, ".json") || has_extension(path, ".jsonc");
}

/* A project's settings belong to the directory that holds .claude, and others to their own. */
static char *claude_root(const char *path, const struct base_dirs *dirs)
{
    scoped_free char *file = file_join(dirs->cwd, path);
    scoped_free char *given = file_parent(file);
    scoped_free char *parent = file_parent(given);
    scoped_free char *project = file_resolve(parent);
    bool in_project = !strcmp(strrchr(given, '/'), "/.claude") && strcmp(project, dirs->home) != 0;
    return file_resolve(in_project ? project : given);
}

/* Between rules that are equally specific the later wins, so they are written in this order. */
enum { RANK_COUNT = 4 };

static int rank(const struct imported_rule *rule)
{
    return rule->yields && rule->pattern ? 0 : 1 + (int)rule->verdict;
}

static void write_section(FILE *out, const struct imported_policy *imported_policy, enum op op)
{
    bool begun = false;
    for (int turn = 0; turn < RANK_COUNT; turn++) {
        for (size_t i = 0; i < imported_policy->count; i++) {
            const struct imported_rule *rule = &imported_policy->rules[i];
            if (rule->op != op || rank(rule) != turn)
                continue;
            if (!begun)
                fprintf(out, "\n[%s]\n", op_name(op));
            begun = true;
            scoped_free char *line = draft_line(rule);
            if (rule->overruled)
                fprintf(out, "; left out, since a stricter rule wins: %s\n", line);
            else
                fprintf(out, "%-36s ; %s\n", line, rule->reason);
        }
    }
}

static int write_policy(const struct imported_policy *imported_policy)
{
    static const char *const tools[] = {"srt", "Claude Code", "Cursor"};
    size_t size;
    FILE *out = open_memstream(&imported_policy->imported->text, &size);
    if (out) {
        scoped_free char *file = string_printable(imported_policy->file);
        fprintf(out, "; From %s, the settings of %s.\n; Cordon's built-in rules apply as well.\n",
                file, tools[imported_policy->tool]);
        for (enum op op = 0; op < OP_COUNT; op++)
            write_section(out, imported_policy, op);
    }
    return out && fclose(out) == 0 ? 0
                                   : problem_set(imported_policy->problem, ENOMEM, "out of memory");
}

static int convert(struct imported_policy *imported_policy)
{
    const json_t *root = imported_policy->root;
    const struct base_dirs *dirs = imported_policy->dirs;
    bool is_srt = json_object_get(root, "filesystem") || json_object_get(root, "network");
    bool is_claude = json_object_get(root, "sandbox") || json_object_get(root, "permissions");
    if (is_srt ? is_claude : !is_claude && !cursor_recognises(imported_policy->file, root))
        return problem_set(imported_policy->problem, EINVAL,
                           "%s: expected either srt's \"filesystem\" and \"network\", Claude "
                           "Code's \"sandbox\" and \"permissions\", or Cursor's sandbox.json",
                           imported_policy->file);
    imported_policy->tool = is_srt ? TOOL_SRT : is_claude ? TOOL_CLAUDE : TOOL_CURSOR;

    /* A `cd` out of the workspace must not carry an allow for "." along. */
    imported_policy->cwd = path_beneath(dirs->cwd, dirs->workspace) ? dirs->cwd : dirs->workspace;
    scoped_free char *base = claude_root(imported_policy->file, dirs);
    imported_policy->base = is_claude ? base : is_srt ? imported_policy->cwd : dirs->workspace;
    keys_read(imported_policy);
    if (imported_policy->mcp_rules > 0)
        imported_warn(imported_policy,
                      "%.200s has no equivalent; rules for MCP tools are left out (%zu in all)",
                      imported_policy->first_mcp, imported_policy->mcp_rules);
    if (!imported_policy->error)
        precedence_keep(imported_policy);
    imported_policy->base = NULL;
    return imported_policy->error ? imported_policy->error : write_policy(imported_policy);
}

static void release_draft(struct imported_policy *imported_policy)
{
    for (struct imported_rule *rule = imported_policy->rules;
         rule < imported_policy->rules + imported_policy->count; rule++) {
        free(rule->target);
        free(rule->pattern);
        free(rule->resolved);
        free(rule->reason);
    }
    free(imported_policy->rules);
    builder_free(imported_policy->checker);
}

int import_file(const char *path, const struct base_dirs *dirs, struct imported *imported,
                struct problem *problem)
{
    *imported = (struct imported){0};
    scoped_settings struct settings settings;
    int result = settings_read(path, &settings, problem);
    if (result == -EINVAL && !settings.root && settings.text &&
        (has_extension(path, ".toml") || is_codex_text(settings.text)))
        return problem_set(problem, EINVAL,
                           "%s: Codex's TOML is written by 'cordon export', but not read; write "
                           "its paths and domains as rules in .cordon.ini",
                           path);
    if (result < 0)
        return result;
    struct imported_policy imported_policy = {
        .file = path,
        .dirs = dirs,
        .root = settings.root,
        .rules = memory_allocate(IMPORT_RULE_LIMIT, sizeof *imported_policy.rules),
        .checker = builder_new(dirs),
        .imported = imported,
        .problem = problem,
    };
    result = imported_policy.checker ? convert(&imported_policy)
                                     : problem_set(problem, ENOMEM, "out of memory");
    release_draft(&imported_policy);
    if (result < 0)
        import_release(imported);
    return result;
}

void import_release(struct imported *imported)
{
    for (size_t i = 0; i < imported->warning_count; i++)
        free(imported->warnings[i]);
    free(imported->warnings);
    free(imported->text);
    *imported = (struct imported){0};
}
