/* The presets that are compiled in, and the built-in layer that some of them make up. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include "preset_texts.h" /* generated: preset_NAME for each presets/NAME.ini */

#include <strings.h>

static const struct shelf {
    struct preset preset;
    bool by_default;
    bool contained; /* its allows only make exceptions to its own denials */
} shelves[] = {
    {{"system", preset_system, false}, .by_default = true},
    {{"secrets", preset_secrets, false}, .by_default = true, .contained = true},
    {{"protect", preset_protect, false}, .by_default = true},
    {{"undo", preset_undo, false}, .by_default = true},
    {{"repository", preset_repository, false}, .contained = true},
    {.preset = {"dotenv", preset_dotenv, true}},
    {.preset = {"readonly", preset_readonly, true}},
    {.preset = {"git", preset_git, true}},
    {.preset = {"node", preset_node, true}},
    {.preset = {"python", preset_python, true}},
    {.preset = {"rust", preset_rust, true}},
    {.preset = {"go", preset_go, true}},
    {.preset = {"java", preset_java, true}},
    {.preset = {"terraform", preset_terraform, true}},
    {.preset = {"huggingface", preset_huggingface, true}},
    {.preset = {"claude", preset_claude, true}},
    {.preset = {"codex", preset_codex, true}},
    {.preset = {"gemini", preset_gemini, true}},
    {.preset = {"opencode", preset_opencode, true}},
    {.preset = {"goose", preset_goose, true}},
    {.preset = {"crush", preset_crush, true}},
};

const struct preset *preset_at(size_t index)
{
    return index < COUNT(shelves) ? &shelves[index].preset : NULL;
}

static int reject_preset(const char *name, struct problem *problem)
{
    const char *names[COUNT(shelves) + 1] = {NULL};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(shelves); i++)
        if (shelves[i].preset.selectable)
            names[count++] = shelves[i].preset.name;
    return spelling_reject("preset", name, names, problem);
}

int preset_include(struct builder *builder, struct origin *origin, const char *name,
                   struct problem *problem)
{
    bool built_in = origin->rule.layer == LAYER_BUILTIN && !origin->includer;
    const struct shelf *shelf = NULL;
    for (size_t i = 0; i < COUNT(shelves) && !shelf; i++)
        if (strcasecmp(name, shelves[i].preset.name) == 0)
            shelf = &shelves[i];
    if (!shelf || (!shelf->preset.selectable && !built_in))
        return reject_preset(name, problem);

    if (!origin->rule.file || origin->includer) {
        const char *kind = shelf->preset.selectable ? "preset " : "built-in ";
        origin->rule.file = pile_add(&builder->strings, kind, strlen(kind));
        pile_add_string(&builder->strings, span_of(shelf->preset.name));
    }
    if (shelf->contained)
        origin->rule.flags |= RULE_CONTAINED;
    origin->preset = true;
    origin->relocations = strchr(shelf->preset.text, '~') ? relocate_find() : 0;
    return parse_text(builder, origin, span_of(shelf->preset.text), problem);
}

int builder_add_preset(struct builder *builder, const struct source *source, const char *name,
                       struct problem *problem)
{
    struct origin origin;
    int result = origin_start(&origin, builder, source, NULL, problem);
    if (result == 0)
        result = preset_include(builder, &origin, name, problem);
    if (result < 0 && origin.rule.line == 0) {
        struct problem cause = *problem;
        struct text text = text_start(problem->text, sizeof problem->text);
        text_add_printable(&text, cause.text);
    }
    return result;
}

/* Copies of the places, since adding a rule moves the builder's strings. */
struct grounds {
    char *workspace, *home, *tmpdir;
};

static int add_writable(struct builder *builder, const struct grounds *grounds,
                        struct problem *problem)
{
    const struct source source = {.layer = LAYER_BUILTIN, .name = "built-in workspace"};
    const struct source fallback = {.layer = LAYER_BUILTIN, .name = source.name, .fallback = true};
    bool has_tmpdir = grounds->tmpdir[0] == '/' && strcmp(grounds->tmpdir, "/") != 0 &&
                      !path_beneath(grounds->home, grounds->tmpdir);
    int result = 0;
    if (has_tmpdir && strcmp(grounds->tmpdir, "/tmp") != 0)
        result = builder_add_path(builder, &source, OP_WRITE, VERDICT_ALLOW, grounds->tmpdir,
                                  "$TMPDIR", problem)
                     ?: builder_add_path(builder, &source, OP_UNDO, VERDICT_ALLOW, grounds->tmpdir,
                                         "$TMPDIR", problem);

    static const char *const shared[] = {"/tmp", "/private/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT(shared) && result == 0; i++) {
        const char *rest = path_beneath(grounds->home, shared[i]);
        if (rest && *rest)
            result =
                builder_add_path(builder, &fallback, OP_WRITE, VERDICT_DENY, grounds->home,
                                 "a home is not writable, even among temporary files", problem);
    }
    bool holds_home =
        path_beneath(grounds->home, grounds->workspace) || strcmp(grounds->workspace, "/") == 0;
    if (result == 0 && (!holds_home || builder->workspace_named))
        result = builder_add_path(builder, &source, OP_WRITE, VERDICT_ALLOW, grounds->workspace,
                                  "the workspace", problem);
    return result;
}

int builder_add_defaults(struct builder *builder, struct problem *problem)
{
    scoped_free char *workspace = strdup(builder_string(builder, builder->head.workspace));
    scoped_free char *home = strdup(builder_string(builder, builder->head.home));
    scoped_free char *tmpdir = strdup(builder_string(builder, builder->head.tmpdir));
    if (!workspace || !home || !tmpdir)
        return problem_set(problem, ENOMEM, "out of memory");

    /* First, so that a workspace or $TMPDIR which is itself protected stays so. */
    int result = add_writable(builder, &(struct grounds){workspace, home, tmpdir}, problem);
    for (size_t i = 0; i < COUNT(shelves) && result == 0; i++)
        if (shelves[i].by_default)
            result = builder_add_preset(builder, &(struct source){.layer = LAYER_BUILTIN},
                                        shelves[i].preset.name, problem);
    return result;
}
