/* The way from a settings file to the text of a policy. */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"
#include "tools/formats/settings.h"
#include "tools/project/import/imported_policy.h"

#include <string.h>

bool import_recognises(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (!strcasecmp(dot, ".json") || !strcasecmp(dot, ".jsonc"));
}

/* A project's settings belong to the directory that holds .claude, and others to their own. */
static char *claude_root(const char *path, const struct places *places)
{
    scoped_free char *file = file_join(places->cwd, path);
    scoped_free char *given = file_parent(file);
    scoped_free char *parent = file_parent(given);
    scoped_free char *project = file_resolve(parent);
    bool in_project =
        !strcmp(strrchr(given, '/'), "/.claude") && strcmp(project, places->home) != 0;
    return file_resolve(in_project ? project : given);
}

/* Between rules that are equally specific the later wins, so they are written in this order. */
enum { RANK_COUNT = 4 };

static int rank(const struct draft_rule *rule)
{
    return rule->yields && rule->pattern ? 0 : 1 + (int)rule->verdict;
}

static void write_section(FILE *out, const struct imported_policy *draft, enum op op)
{
    bool begun = false;
    for (int turn = 0; turn < RANK_COUNT; turn++) {
        for (size_t i = 0; i < draft->count; i++) {
            const struct draft_rule *rule = &draft->rules[i];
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

static int write_policy(const struct imported_policy *draft)
{
    size_t size;
    FILE *out = open_memstream(&draft->imported->text, &size);
    if (out) {
        scoped_free char *file = string_printable(draft->file);
        fprintf(out, "; From %s, the settings of %s.\n; Cordon's built-in rules apply as well.\n",
                file, draft->is_claude ? "Claude Code" : "srt");
        for (enum op op = 0; op < OP_COUNT; op++)
            write_section(out, draft, op);
    }
    return out && fclose(out) == 0 ? 0 : problem_set(draft->problem, ENOMEM, "out of memory");
}

static int convert(struct imported_policy *draft)
{
    const json_t *root = draft->root;
    const struct places *places = draft->places;
    bool is_srt = json_object_get(root, "filesystem") || json_object_get(root, "network");
    draft->is_claude = json_object_get(root, "sandbox") || json_object_get(root, "permissions");
    if (is_srt == draft->is_claude)
        return problem_set(draft->problem, EINVAL,
                           "%s: expected either srt's \"filesystem\" and \"network\", or Claude "
                           "Code's \"sandbox\" and \"permissions\"",
                           draft->file);

    /* A `cd` out of the workspace must not carry an allow for "." along. */
    draft->cwd = path_beneath(places->cwd, places->workspace) ? places->cwd : places->workspace;
    scoped_free char *base = claude_root(draft->file, places);
    draft->base = draft->is_claude ? base : draft->cwd;
    keys_read(draft);
    if (!draft->error)
        precedence_keep(draft);
    draft->base = NULL;
    return draft->error ? draft->error : write_policy(draft);
}

static void release_draft(struct imported_policy *draft)
{
    for (struct draft_rule *rule = draft->rules; rule < draft->rules + draft->count; rule++) {
        free(rule->target);
        free(rule->pattern);
        free(rule->resolved);
        free(rule->reason);
    }
    free(draft->rules);
    builder_free(draft->checker);
}

int import_file(const char *path, const struct places *places, struct imported *imported,
                struct problem *problem)
{
    *imported = (struct imported){0};
    scoped_settings struct settings settings;
    int result = settings_read(path, &settings, problem);
    if (result < 0)
        return result;
    struct imported_policy draft = {
        .file = path,
        .places = places,
        .root = settings.root,
        .rules = memory_allocate(DRAFT_RULE_LIMIT, sizeof *draft.rules),
        .checker = builder_new(places),
        .imported = imported,
        .problem = problem,
    };
    result = draft.checker ? convert(&draft) : problem_set(problem, ENOMEM, "out of memory");
    release_draft(&draft);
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
