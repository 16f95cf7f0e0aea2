/* Adds presets, and the built-in layer that some of them make up. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

int builder_add_preset(struct builder *builder, const struct source *source, const char *name,
                       struct problem *problem)
{
    struct open_source reading;
    int result = open_source_start(&reading, builder, source, NULL, problem);
    if (result == 0)
        result = preset_include(builder, &reading, name, problem);
    if (result < 0 && reading.rule.line == 0) {
        struct problem cause = *problem;
        struct text text = text_start(problem->text, sizeof problem->text);
        text_add_printable(&text, cause.text);
    }
    return result;
}

/* Copies of the places, since adding a rule moves the builder's strings. */
struct directories {
    char *workspace, *home, *tmpdir;
};

static int add_writable(struct builder *builder, const struct directories *directories,
                        struct problem *problem)
{
    const struct source source = {.layer = LAYER_BUILTIN, .name = "built-in workspace"};
    const struct source fallback = {.layer = LAYER_BUILTIN, .name = source.name, .fallback = true};
    bool has_tmpdir = directories->tmpdir[0] == '/' && strcmp(directories->tmpdir, "/") != 0 &&
                      !path_beneath(directories->home, directories->tmpdir);
    int result = 0;
    if (has_tmpdir && strcmp(directories->tmpdir, "/tmp") != 0)
        result = builder_add_path(builder, &source, OP_WRITE, VERDICT_ALLOW, directories->tmpdir,
                                  "$TMPDIR", problem)
                     ?: builder_add_path(builder, &source, OP_UNDO, VERDICT_ALLOW,
                                         directories->tmpdir, "$TMPDIR", problem);

    static const char *const shared[] = {"/tmp", "/private/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT(shared) && result == 0; i++) {
        const char *rest = path_beneath(directories->home, shared[i]);
        if (rest && *rest)
            result =
                builder_add_path(builder, &fallback, OP_WRITE, VERDICT_DENY, directories->home,
                                 "a home is not writable, even among temporary files", problem);
    }
    bool holds_home = path_beneath(directories->home, directories->workspace) ||
                      strcmp(directories->workspace, "/") == 0;
    if (result == 0 && (!holds_home || builder->workspace_named))
        result = builder_add_path(builder, &source, OP_WRITE, VERDICT_ALLOW, directories->workspace,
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
    int result = add_writable(builder, &(struct directories){workspace, home, tmpdir}, problem);
    for (size_t i = 0; preset_at(i) && result == 0; i++)
        if (preset_at(i)->by_default)
            result = builder_add_preset(builder, &(struct source){.layer = LAYER_BUILTIN},
                                        preset_at(i)->name, problem);
    return result;
}
