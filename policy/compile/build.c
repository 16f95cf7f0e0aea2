/* Collects rules from their sources, in order. */
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include <strings.h>

const char *const rule_keys[] = {"allow", "ask", "deny", "quiet", NULL};

static uint32_t keep_string(struct builder *builder, const char *string)
{
    return string ? buffer_add_string(&builder->strings, span_of(string)) : 0;
}

static struct builder *unless_failed(struct builder *builder)
{
    if (!builder->strings.failed && !builder->rules.failed)
        return builder;
    builder_free(builder);
    return NULL;
}

struct builder *builder_new(const struct base_dirs *dirs)
{
    struct builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return NULL;
    /* Room for the built-in layer: growing would touch fresh pages, which cost more than parsing.
     */
    buffer_reserve(&builder->strings, 32 << 10);
    buffer_reserve(&builder->rules, 320 * sizeof(struct stored_rule));
    buffer_add(&builder->strings, "", 1);
    builder->head.group_count = GROUP_FIRST_FREE;
    builder->head.workspace = keep_string(builder, dirs->workspace);
    builder->head.home = keep_string(builder, dirs->home);
    builder->head.cwd = keep_string(builder, dirs->cwd ? dirs->cwd : dirs->workspace);
    builder->head.tmpdir = keep_string(builder, dirs->tmpdir);
    builder->head.fold_case = dirs->fold_case;
    builder->workspace_named = dirs->workspace_named;
    return unless_failed(builder);
}

struct builder *builder_from_policy(const struct policy *policy)
{
    struct builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return NULL;
    builder->head = *policy;
    builder->head.enforced = 0;
    buffer_add(&builder->strings, block_string(policy, 0), policy->size - policy->strings);
    buffer_add(&builder->rules, block_rule(policy, 0),
               policy->rule_count * sizeof(struct stored_rule));
    return unless_failed(builder);
}

void builder_free(struct builder *builder)
{
    if (!builder)
        return;
    links_forget(builder);
    free(builder->rules.data);
    free(builder->strings.data);
    free(builder);
}

int open_source_confine(struct open_source *reading, struct builder *builder,
                        struct problem *problem)
{
    if (builder->head.group_count == GROUP_LIMIT)
        return problem_set(problem, E2BIG,
                           "more than %d policy files apply that only tighten; merge some",
                           GROUP_LIMIT - GROUP_FIRST_FREE);
    reading->rule.group = (uint8_t)builder->head.group_count++;
    reading->rule.flags |= RULE_TIGHTENS;
    return 0;
}

int open_source_start(struct open_source *reading, struct builder *builder,
                      const struct source *source, const char *name, struct problem *problem)
{
    *reading = (struct open_source){.base = source->base, .rule.layer = source->layer};
    reading->rule.file = keep_string(builder, source->name ? source->name : name);
    if (source->fallback)
        reading->rule.flags |= RULE_FALLBACK;
    if (source->fold_case || builder->head.fold_case)
        reading->rule.flags |= RULE_FOLDS;
    if (source->only_tightens)
        return open_source_confine(reading, builder, problem);
    if (source->layer == LAYER_ADMIN || source->layer == LAYER_OPTIONS)
        reading->rule.group = source->layer == LAYER_ADMIN ? GROUP_ADMIN : GROUP_OPTIONS;
    return 0;
}

static int blame(const char *place, unsigned line, int result, struct problem *problem)
{
    struct problem cause = *problem;
    struct text text = text_start(problem->text, sizeof problem->text);
    text_add_printable(&text, place);
    if (line) {
        text_add(&text, ":");
        text_add_number(&text, line);
    }
    text_add(&text, ": ");
    text_add_printable(&text, cause.text);
    return result;
}

int open_source_blame(const struct open_source *reading, const struct builder *builder, int result,
                      struct problem *problem)
{
    return blame(builder_string(builder, reading->rule.file), reading->rule.line, result, problem);
}

static const char *const undo_keys[] = {"skip", "keep", NULL};
static const char *const env_keys[] = {"allow", "ask", "deny", "quiet", "set", "mask", NULL};
static const char *const read_keys[] = {"allow", "ask", "deny", "quiet", "mask", NULL};

static const char *const *keys_of(enum op op)
{
    if (op == OP_QUIET)
        return quiet_keys;
    if (op == OP_SECRET)
        return secret_keys;
    if (op == OP_READ)
        return read_keys;
    return op == OP_UNDO ? undo_keys : op == OP_ENV ? env_keys : rule_keys;
}

/* The rule that a statement makes, less its pattern. */
static struct stored_rule describe(struct builder *builder, const struct open_source *reading,
                                   const struct statement *statement, int key)
{
    struct stored_rule rule = reading->rule;
    rule.op = statement->op;
    const char *word = keys_of(rule.op)[key];
    if (rule.op == OP_QUIET || rule.op == OP_SECRET) {
        key = VERDICT_ALLOW;
    } else if (strcmp(word, "set") == 0) {
        rule.flags |= RULE_SETS;
        key = VERDICT_ALLOW;
    } else if (strcmp(word, "mask") == 0) {
        rule.flags |= RULE_MASKS;
        key = VERDICT_DENY;
    }
    rule.verdict = key > VERDICT_DENY || (key && rule.op == OP_UNDO) ? VERDICT_DENY : key;
    if (key > VERDICT_DENY)
        rule.flags |= RULE_QUIET;
    if (rule.verdict == VERDICT_ALLOW)
        rule.flags &= ~(RULE_FALLBACK | RULE_FOLDS);
    if (target_is_whole_command(rule.op, statement->target))
        rule.flags |= RULE_WHOLE_COMMAND;
    rule.text = buffer_add(&builder->strings, word, strlen(word));
    buffer_add(&builder->strings, " = ", 3);
    buffer_add(&builder->strings, statement->target, strlen(statement->target) + 1);
    rule.reason = keep_string(builder, statement->reason);
    return rule;
}

void builder_enter_outer(struct builder *builder, const char *outer)
{
    builder->inner_workspace = builder->head.workspace;
    builder->head.workspace = keep_string(builder, outer);
}

void builder_leave_outer(struct builder *builder)
{
    builder->head.workspace = builder->inner_workspace;
    builder->inner_workspace = 0;
}

/* A denial of the whole inner workspace is left out: no command could have made it one. */
static bool is_inherited(const struct builder *builder, const struct stored_rule *rule,
                         const char *pattern)
{
    char buffer[PATH_ROOM];
    struct text path = text_start(buffer, sizeof buffer);
    struct span named = target_path(rule->op, pattern);
    if (rule->verdict == VERDICT_ALLOW || rule->op == OP_UNDO || !named.data)
        return false;
    glob_add_unescaped(&path, named);
    return path_beneath(buffer, builder_string(builder, builder->head.workspace)) &&
           (rule->op == OP_DELETE ||
            !path_beneath(builder_string(builder, builder->inner_workspace), buffer));
}

static int store(struct builder *builder, struct stored_rule rule, const struct text *pattern,
                 struct problem *problem)
{
    if (pattern->overflowed)
        return problem_set(problem, ENAMETOOLONG, "the target is longer than %d bytes; shorten it",
                           POLICY_LINE_LIMIT);
    if (builder->inner_workspace && !is_inherited(builder, &rule, pattern->data))
        return 0;
    if (rules_count(&builder->rules) >= POLICY_RULE_LIMIT)
        return problem_set(problem, E2BIG,
                           "more than %d rules; name a directory or use a wildcard instead",
                           POLICY_RULE_LIMIT);
    struct span span = {pattern->data, pattern->length};
    if (strpbrk(span.data, "*?[") && glob_shape(span).head < span.length)
        rule.flags |= RULE_WILD;
    /* Credentials come as `npm_token` as well as `NPM_TOKEN`, but `path` is not `PATH`. */
    if (rule.op > OP_DELETE)
        rule.flags &= ~RULE_FOLDS;
    if (rule.op == OP_ENV && rule.verdict != VERDICT_ALLOW && rule.flags & RULE_WILD)
        rule.flags |= RULE_FOLDS;
    rule.pattern = buffer_add_string(&builder->strings, span);
    buffer_add(&builder->rules, &rule, sizeof rule);
    if (builder->strings.failed || builder->rules.failed)
        return problem_set(problem, ENOMEM, "the policy does not fit in memory; shorten it");
    return 0;
}

/* Repeats a rule for each of the targets, which follow one another as strings. */
static int store_derived(struct builder *builder, const struct open_source *reading,
                         struct stored_rule rule, const char *original,
                         const struct buffer *targets, struct problem *problem)
{
    int result = targets->failed ? problem_set(problem, ENOMEM, "out of memory") : 0;
    rule.flags |= RULE_DERIVED;
    for (size_t at = 0; at < targets->size && result == 0; at += strlen(targets->data + at) + 1) {
        char buffer[PATTERN_ROOM];
        struct text pattern = text_start(buffer, sizeof buffer);
        result = target_compile(builder, reading, rule.op, targets->data + at, &pattern, problem);
        if (result < 0 && !reading->preset) {
            result = 0; /* a reading that is not a valid target is not what was meant */
            continue;
        }
        /* CODEX_HOME=~ must not make the whole home writable. */
        bool opens_home = rule.verdict == VERDICT_ALLOW &&
                          path_beneath(builder_string(builder, builder->head.home), buffer);
        if (result == 0 && !opens_home && strcmp(buffer, original) != 0)
            result = store(builder, rule, &pattern, problem);
    }
    return result;
}

static int add_quiet(struct builder *builder, const struct open_source *reading,
                     const struct statement *statement, struct problem *problem)
{
    int key = spelling_find(statement->key, quiet_keys), result = 0;
    if (key < 0)
        return spelling_reject("operation", statement->key, quiet_keys, problem);
    struct stored_rule rule = describe(builder, reading, statement, key);
    struct buffer targets = {0};
    buffer_add(&targets, statement->target, strlen(statement->target) + 1);
    if (reading->preset && !builder->inner_workspace)
        relocate_target(builder, reading->relocations, statement->target, &targets);
    if (targets.failed)
        result = problem_set(problem, ENOMEM, "out of memory");
    for (size_t at = 0; at < targets.size && result == 0; at += strlen(targets.data + at) + 1) {
        char buffer[PATTERN_ROOM];
        struct text pattern = text_start(buffer, sizeof buffer);
        result =
            quiet_compile(builder, reading, quiet_keys[key], targets.data + at, &pattern, problem)
                ?: store(builder, rule, &pattern, problem);
        rule.flags |= RULE_DERIVED;
    }
    free(targets.data);
    return result;
}

static int add_secret(struct builder *builder, const struct open_source *reading,
                      const struct statement *statement, struct problem *problem)
{
    int key = spelling_find(statement->key, secret_keys);
    if (key < 0)
        return spelling_reject("key", statement->key, secret_keys, problem);
    bool is_command = key == 1;
    struct buffer patterns = {0};
    int result = secret_compile(is_command, reading->preset, statement->target, &patterns, problem);
    if (patterns.failed)
        result = problem_set(problem, ENOMEM, "out of memory");
    for (size_t at = 0; at < patterns.size && result == 0; at += strlen(patterns.data + at) + 1) {
        struct text pattern = {.data = patterns.data + at, .length = strlen(patterns.data + at)};
        char buffer[PATTERN_ROOM];
        snprintf(buffer, sizeof buffer, "%s", pattern.data);
        buffer[variable_name_length(buffer)] = ' ';
        struct statement single = {OP_SECRET, statement->key, buffer, statement->reason};
        struct stored_rule rule = describe(builder, reading, &single, key);
        if (reading->preset && !is_command)
            rule.flags |= RULE_OPTIONAL;
        result = store(builder, rule, &pattern, problem);
    }
    free(patterns.data);
    return result;
}

int builder_add_rule(struct builder *builder, const struct open_source *reading,
                     const struct statement *statement, struct problem *problem)
{
    if (statement->op == OP_QUIET)
        return add_quiet(builder, reading, statement, problem);
    if (statement->op == OP_SECRET)
        return add_secret(builder, reading, statement, problem);
    const char *const *keys = keys_of(statement->op);
    int key = spelling_find(statement->key, keys);
    if (key < 0)
        return spelling_reject("key", statement->key, keys, problem);
    char buffer[PATTERN_ROOM];
    struct text pattern = text_start(buffer, sizeof buffer);
    int result =
        strcmp(keys[key], "set") == 0
            ? assignment_compile(builder, statement->target, &pattern, problem)
            : target_compile(builder, reading, statement->op, statement->target, &pattern, problem);
    if (result < 0)
        return result;
    struct stored_rule rule = describe(builder, reading, statement, key);
    bool typed_limit = !reading->preset && rule.verdict != VERDICT_ALLOW;
    const char *fault = typed_limit ? readings_fault(rule.op, statement->target) : NULL;
    if (fault)
        return problem_set(problem, EINVAL, "'%.200s' %s", statement->target, fault);
    result = store(builder, rule, &pattern, problem);

    struct buffer others = {0};
    if (typed_limit)
        readings_find(rule.op, statement->target, &others);
    else if (reading->preset && !builder->inner_workspace)
        relocate_target(builder, reading->relocations, statement->target, &others);
    if (result == 0)
        result = store_derived(builder, reading, rule, pattern.data, &others, problem);
    free(others.data);
    /* What a preset makes writable in the home is a cache or a tool's own state. */
    if (result == 0 && reading->preset && rule.op == OP_WRITE && rule.verdict == VERDICT_ALLOW &&
        statement->target[0] == '~')
        return builder_add_rule(
            builder, reading, &(struct statement){OP_UNDO, "skip", statement->target, ""}, problem);
    return result;
}

static int add_option(struct builder *builder, const char *key, const char *option,
                      struct problem *problem)
{
    if (strlen(option) > POLICY_LINE_LIMIT)
        return problem_set(problem, E2BIG, "longer than %d bytes; shorten it", POLICY_LINE_LIMIT);
    struct open_source reading;
    open_source_start(&reading, builder, &(struct source){.layer = LAYER_OPTIONS}, "command line",
                      problem);
    reading.command_line = true;
    if (strcmp(key, "mask") == 0)
        return builder_add_rule(builder, &reading, &(struct statement){OP_READ, key, option, NULL},
                                problem);

    const char *ops[OP_COUNT + 1] = {NULL};
    for (int op = 0; op < OP_UNDO; op++)
        ops[op] = op_name(op);
    const char *equals = strchr(option, '=');
    if (!equals)
        return problem_set(problem, EINVAL, "expected OP=TARGET, as in --%s write=./build", key);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)(equals - option), option);
    int op = spelling_find(name, ops);
    if (op < 0)
        return spelling_reject("operation", name, ops, problem);
    return builder_add_rule(builder, &reading, &(struct statement){op, key, equals + 1, NULL},
                            problem);
}

int builder_add_option(struct builder *builder, const char *key, const char *option,
                       struct problem *problem)
{
    int result = add_option(builder, key, option, problem);
    if (result == 0)
        return 0;
    char place[200];
    snprintf(place, sizeof place, "--%s %s", key, option);
    return blame(place, 0, result, problem);
}

int builder_add_secret(struct builder *builder, const char *option, struct problem *problem)
{
    struct open_source reading;
    open_source_start(&reading, builder, &(struct source){.layer = LAYER_OPTIONS}, "command line",
                      problem);
    int result =
        strlen(option) > POLICY_LINE_LIMIT
            ? problem_set(problem, E2BIG, "longer than %d bytes; shorten it", POLICY_LINE_LIMIT)
            : add_secret(builder, &reading, &(struct statement){OP_SECRET, "inject", option, NULL},
                         problem);
    return result < 0 ? blame("--secret", 0, result, problem) : 0;
}

static int add_path(struct builder *builder, const struct source *source, enum op op,
                    enum verdict verdict, const char *path, const char *reason,
                    struct problem *problem)
{
    struct open_source reading;
    int result = open_source_start(&reading, builder, source, "built-in", problem);
    if (result < 0)
        return result;
    char buffer[PATTERN_ROOM], shown_buffer[PATTERN_ROOM];
    struct text shown = text_start(shown_buffer, sizeof shown_buffer);
    struct text pattern = text_start(buffer, sizeof buffer);
    if (op == OP_CONNECT || op == OP_LISTEN)
        text_add(&shown, "unix:");
    if (path[0] != '/' || op == OP_ENV || op == OP_HTTP)
        return blame(path, 0, problem_set(problem, EINVAL, "not an absolute path"), problem);

    target_spell_path(&shown, path, NULL, builder_string(builder, builder->head.home),
                      op == OP_EXEC);
    reading.found = true;
    result = target_compile(builder, &reading, op, shown.data, &pattern, problem);
    if (result == 0) {
        struct statement statement = {op, rule_keys[verdict], shown.data, reason};
        result =
            store(builder, describe(builder, &reading, &statement, verdict), &pattern, problem);
    }
    return result < 0 ? open_source_blame(&reading, builder, result, problem) : 0;
}

static const char *find_dots(const char *path)
{
    const char *dots = strstr(path, "/..");
    while (dots && dots[3] && dots[3] != '/')
        dots = strstr(dots + 1, "/..");
    return dots;
}

/* A rule takes `..` as written, while the kernel takes it after any symlink. A denied name inside
 * the directory that it leaves keeps that from being moved, or replaced by a symlink. */
int builder_add_path(struct builder *builder, const struct source *source, enum op op,
                     enum verdict verdict, const char *path, const char *reason,
                     struct problem *problem)
{
    scoped_free char *shorter = NULL;
    for (const char *dots; path[0] == '/' && (dots = find_dots(path));) {
        scoped_free char *inside = NULL;
        struct path_walk walk;
        if (asprintf(&inside, "%.*s/.cordon.tmp", (int)(dots - path), path) < 0)
            return problem_set(problem, ENOMEM, "out of memory");
        int error = verdict == VERDICT_DENY
                        ? add_path(builder, source, OP_WRITE, verdict, inside, reason, problem)
                        : 0;
        if (error)
            return error;
        path_go_up(inside);
        path_resolve(&walk, inside);
        path_go_up(walk.path.data);
        char *next;
        if (asprintf(&next, "%s%s", walk.path.data, dots + 3) < 0)
            return problem_set(problem, ENOMEM, "out of memory");
        free(shorter);
        path = shorter = next;
    }
    return add_path(builder, source, op, verdict, path, reason, problem);
}
