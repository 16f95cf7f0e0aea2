/*
 * Extends rules through the symlinks that lie on their paths when the policy is loaded, since
 * requests come with resolved paths.
 */
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION HASH_FNV /* the default falls through its cases, which clang warns of */
#include <uthash.h>

enum plantable { PLANTABLE_UNKNOWN, PLANTABLE_NO, PLANTABLE_YES };

/* What is at one path whose parent is resolved. */
struct link_cache {
    UT_hash_handle hh;
    long result;        /* of readlink, or -errno */
    const char *target; /* NULL unless it is a symlink */
    enum plantable plantable;
    const struct buffer *pinned_in; /* the rules that last got a denial of removing it... */
    unsigned pinned_as;             /* ...with this group and verdict */
    char path[];
};

void links_forget(struct builder *builder)
{
    struct link_cache *entry = builder->links;
    HASH_CLEAR(hh, builder->links);
    for (struct link_cache *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
}

static struct link_cache *look_up(struct builder *builder, const struct text *path)
{
    struct link_cache *entry;
    HASH_FIND(hh, builder->links, path->data, path->length, entry);
    if (entry)
        return entry;
    char target[PATH_ROOM];
    long length = or_errno(readlink(path->data, target, sizeof target - 1));
    entry = calloc(1, sizeof *entry + path->length + (length > 0 ? (size_t)length : 0) + 2);
    if (entry) {
        entry->result = length;
        memcpy(entry->path, path->data, path->length);
        if (length > 0)
            entry->target = memcpy(entry->path + path->length + 1, target, (size_t)length);
        HASH_ADD_KEYPTR(hh, builder->links, entry->path, path->length, entry);
    }
    if (entry && entry->hh.tbl)
        return entry;
    free(entry);
    builder->strings.failed = true;
    return NULL;
}

static long read_cached_link(void *builder, const struct text *path, char target[PATH_MAX])
{
    const struct link_cache *entry = look_up(builder, path);
    if (entry && entry->target)
        memcpy(target, entry->target, (size_t)entry->result);
    return entry ? entry->result : -ENOMEM;
}

/* Starts on the part of a path pattern that has no wildcard, and returns its length there. */
static size_t start_walk(struct path_walk *walk, struct builder *builder, struct span path)
{
    size_t length = strpbrk(path.data, "*?[") ? glob_shape(path).head : path.length;
    while (length < path.length && length > 0 && path.data[length] != '/')
        length--;
    char buffer[PATH_ROOM];
    struct text literal = text_start(buffer, sizeof buffer);
    glob_add_unescaped(&literal, (struct span){path.data, length});

    /* These two are resolved already. */
    const char *directory = builder_string(builder, builder->head.workspace);
    if (!directory[0] || !path_beneath(buffer, directory))
        directory = builder_string(builder, builder->head.home);
    const char *rest = directory[0] ? path_beneath(buffer, directory) : NULL;
    if (literal.overflowed)
        path_walk_start(walk, "/", "");
    else
        path_walk_start(walk, rest ? directory : "/", rest ? rest + strspn(rest, "/") : buffer);
    walk->read_link = read_cached_link;
    walk->context = builder;
    return length;
}

static struct link_cache *next_link(struct path_walk *walk)
{
    return path_walk_next(walk) ? look_up(walk->context, &walk->path) : NULL;
}

/* The links in /proc would be those of this process, and not of the sandbox. */
static bool is_per_process(const struct link_cache *link)
{
    return path_beneath(link->path, "/proc");
}

static bool walk_covers(const struct path_walk *walk, const char *path)
{
    char buffer[PATH_ROOM];
    struct text whole = text_start(buffer, sizeof buffer);
    text_add(&whole, walk->path.data);
    text_add(&whole, walk->rest);
    return path_beneath(path, buffer);
}

/* Whether a write rule's literal part, at any stage of being resolved, holds the path. */
static bool rule_reaches(struct builder *builder, const struct stored_rule *rule, const char *path)
{
    struct path_walk walk;
    start_walk(&walk, builder, span_of(builder_string(builder, rule->pattern)));
    for (;;) {
        const struct link_cache *link = next_link(&walk);
        /* `/tmp` is a link on macOS, and nothing can be planted in `/` unless all is writable. */
        if (walk_covers(&walk, path))
            return !link || strrchr(path, '/') != path;
        if (!link || is_per_process(link))
            return false;
    }
}

/* Whether a sandbox, this one or an earlier one, may have made the link. */
static bool is_plantable(struct builder *builder, struct link_cache *link)
{
    const char *const usual[] = {builder_string(builder, builder->head.workspace), "/tmp",
                                 builder_string(builder, builder->head.tmpdir), "/dev/shm"};
    if (link->plantable != PLANTABLE_UNKNOWN)
        return link->plantable == PLANTABLE_YES;
    bool found = false;
    for (size_t i = 0; i < COUNT(usual) && !found; i++) {
        const char *rest = usual[i][0] ? path_beneath(link->path, usual[i]) : NULL;
        found = rest && *rest;
    }
    for (size_t i = 0; i < rules_count(&builder->rules) && !found; i++) {
        const struct stored_rule *rule = rules_at(&builder->rules, i);
        found = rule->op == OP_WRITE && rule->verdict != VERDICT_DENY &&
                !(rule->flags & RULE_TIGHTENS) && rule_reaches(builder, rule, link->path);
    }
    link->plantable = found ? PLANTABLE_YES : PLANTABLE_NO;
    return found;
}

/* A rule, and the bytes of its pattern that a resolved path replaces. */
struct original {
    struct stored_rule rule;
    size_t start, end;
};

static void add_twin(struct builder *builder, struct buffer *rules, const struct original *original,
                     const char *done, const char *rest)
{
    char buffer[PATTERN_ROOM];
    struct text pattern = text_start(buffer, sizeof buffer);
    const char *old = builder_string(builder, original->rule.pattern);
    const char *const parts[] = {done, rest};
    text_add_bytes(&pattern, old, original->start);
    for (size_t i = 0; i < COUNT(parts); i++) {
        for (const char *at = parts[i]; *at; at++) {
            text_add(&pattern, *at == ' ' && original->rule.op == OP_EXEC ? "\\" : "");
            glob_add_escaped(&pattern, (char[]){*at, '\0'});
        }
    }
    bool doubles_slash = strcmp(done, "/") == 0 && old[original->end] == '/';
    text_add(&pattern, old + original->end + doubles_slash);

    struct stored_rule twin = original->rule;
    twin.flags |= RULE_DERIVED;
    twin.pattern = buffer_add_string(&builder->strings, span_of(buffer));
    if (!pattern.overflowed)
        buffer_add(rules, &twin, sizeof twin);
}

/* Were a link on the way to a denied name removed, the next run would not find the target. */
static void pin_link(struct builder *builder, struct buffer *rules, struct stored_rule rule,
                     struct link_cache *link)
{
    unsigned kind = (unsigned)rule.group * VERDICT_COUNT + rule.verdict;
    if (rule.op == OP_EXEC || rule.op == OP_UNDO || rule.flags & RULE_FALLBACK ||
        !is_plantable(builder, link) || (link->pinned_in == rules && link->pinned_as == kind))
        return;
    link->pinned_in = rules;
    link->pinned_as = kind;
    char buffer[PATTERN_ROOM];
    struct text pattern = text_start(buffer, sizeof buffer);
    glob_add_escaped(&pattern, link->path);
    rule.op = OP_DELETE;
    rule.flags = (rule.flags | RULE_DERIVED) & ~(RULE_WILD | RULE_CONTAINED);
    rule.pattern = buffer_add_string(&builder->strings, span_of(buffer));
    buffer_add(rules, &rule, sizeof rule);
}

/* A directory that a link's target enters and leaves by `..` decides where the link leads, though
 * it is no parent of that place. A pinned name inside keeps it from becoming a symlink. */
static void pin_detours(struct builder *builder, struct buffer *rules, struct stored_rule rule,
                        const struct link_cache *link)
{
    const char *dots = link->target;
    while (strncmp(dots, "../", 3) == 0) /* these leave the link's own parents */
        dots += 3;
    for (; (dots = strstr(dots, "/..")); dots++) {
        if (dots[3] && dots[3] != '/')
            continue;
        char buffer[2 * PATH_ROOM];
        struct text inside = text_start(buffer, sizeof buffer);
        if (link->target[0] != '/')
            text_add_bytes(&inside, link->path, strrchr(link->path, '/') + 1 - link->path);
        text_add_bytes(&inside, link->target, dots - link->target);
        text_add(&inside, "/.cordon.tmp");
        struct path_walk walk;
        path_resolve(&walk, buffer);
        struct link_cache *name = look_up(builder, &walk.path);
        if (name)
            pin_link(builder, rules, rule, name);
    }
}

/* Whether `allow` was written as an exception to the rule of which `denial` is the twin. */
static bool is_exception(const struct builder *builder, const struct stored_rule *allow,
                         const struct stored_rule *denial)
{
    for (size_t i = 0; denial->flags & RULE_DERIVED && i < rules_count(&builder->rules); i++) {
        const struct stored_rule *rule = rules_at(&builder->rules, i);
        if (rule->text == denial->text && path_beneath(builder_string(builder, allow->pattern),
                                                       builder_string(builder, rule->pattern)))
            return true;
    }
    return false;
}

/* Whether an allow, carried to `end`, would lift a denial that its author did not mean to. This
 * takes a policy without such allows, which is compiled when the first is met. */
static bool lifts_denial(struct builder *builder, const struct stored_rule *allow, const char *end)
{
    if (builder->compiling_strictly)
        return true;
    if (!builder->strict) {
        struct problem ignored;
        builder->compiling_strictly = true;
        builder->finish(builder, &builder->strict, &ignored);
        builder->compiling_strictly = false;
    }
    if (!builder->strict)
        return true;
    struct request request = {.op = allow->op, .path = end};
    if (allow->op == OP_CONNECT || allow->op == OP_LISTEN)
        request.endpoint.unix_path = end;
    struct decision decision = policy_decide(builder->strict, &request);
    if (decision.verdict == VERDICT_ALLOW || decision.rule == RULE_NONE ||
        decision.section != allow->op)
        return false;
    const struct stored_rule *denial = block_rule(builder->strict, decision.rule);
    return !(denial->flags & RULE_FALLBACK) && !is_exception(builder, allow, denial);
}

/* Any directory may have been the workspace of another run, so a link there may have been planted
 * although this policy does not allow writing it. It is followed only to a harmless place. */
static bool is_harmless(struct builder *builder, const struct stored_rule *allow,
                        const struct path_walk *walk)
{
    const char *home = builder_string(builder, builder->head.home), *link = walk->path.data;
    if (allow->op == OP_UNDO)
        return path_is_outside_workspaces(link, home);
    if (path_is_outside_workspaces(link, home) || allow->op == OP_EXEC ||
        allow->flags & RULE_CONTAINED)
        return true;
    struct path_walk ahead;
    start_walk(&ahead, builder, target_path(allow->op, builder_string(builder, allow->pattern)));
    while (path_walk_next(&ahead))
        continue;
    const char *end = ahead.path.data, *in_home = path_beneath(link, home);
    /* A socket is known by its name, but in a dot file such as ~/.ssh/agent. */
    bool renames_socket = allow->op == OP_CONNECT && !*walk->rest &&
                          !(in_home && in_home[1] == '.') &&
                          strcmp(strrchr(link, '/'), strrchr(end, '/')) != 0;
    return !ahead.error && !renames_socket && !path_link_is_suspect(link, end, home) &&
           !lifts_denial(builder, allow, end);
}

/* A denial whose links cannot be read would miss its target. The other errors hide no target: the
 * links of a loop are denied, no file has a name that is too long, and EPERM is macOS's privacy
 * protection, which binds the command too. */
static int check_walk(const struct path_walk *walk, struct problem *problem)
{
    if (walk->error == -ELOOP || walk->error == -EPERM ||
        (walk->error == -ENAMETOOLONG && walk->links == 0))
        return 0;
    return path_check(walk->path.data, walk->error, problem);
}

static int add_twins(struct builder *builder, struct buffer *rules, struct stored_rule rule,
                     struct problem *problem)
{
    const char *pattern = builder_string(builder, rule.pattern);
    struct span path = target_path(rule.op, pattern);
    /* The built-in rules for devices mean the names themselves, and those for git and undo the
     * workspace. */
    if (!path.data ||
        (rule.op == OP_UNDO && rule.layer == LAYER_BUILTIN && strcmp(pattern, "/tmp") != 0) ||
        (rule.layer == LAYER_BUILTIN && path_beneath(path.data, "/dev") &&
         !path_beneath(path.data, "/dev/shm")) ||
        (rule.flags & RULE_CONTAINED && rule.op == OP_WRITE && rule.verdict == VERDICT_ALLOW))
        return 0;
    struct path_walk walk;
    struct original original = {rule, .start = (size_t)(path.data - pattern)};
    original.end = original.start + start_walk(&walk, builder, path);
    bool wild = original.end < original.start + path.length;

    for (struct link_cache *link; (link = next_link(&walk));) {
        /* Each link on the way is protected too, or it could be pointed elsewhere. */
        if (rule.verdict != VERDICT_ALLOW && (*walk.rest || wild || rule.op > OP_DELETE))
            pin_link(builder, rules, rule, link);
        if (rule.verdict != VERDICT_ALLOW)
            pin_detours(builder, rules, rule, link);
        if (walk.links > 0 && rule.verdict != VERDICT_ALLOW && !strstr(walk.rest, "/.."))
            add_twin(builder, rules, &original, walk.path.data, walk.rest);
        if (rule.verdict != VERDICT_DENY &&
            (is_plantable(builder, link) || !is_harmless(builder, &rule, &walk))) {
            if (rule.verdict == VERDICT_ALLOW) {
                path_walk_stop(&walk);
                break;
            }
            /* To ask is to loosen, where the target would otherwise be denied. */
            if (!(rule.flags & RULE_TIGHTENS))
                original.rule.group = GROUP_LINKS;
            original.rule.flags |= RULE_TIGHTENS;
        }
        if (is_per_process(link))
            return 0;
    }
    /* A link to /dev/null is how a file is switched off, and says nothing about the device. */
    if (walk.links > 0 && walk.error != -ELOOP && walk.error != -ENAMETOOLONG &&
        strcmp(walk.path.data, "/dev/null") != 0)
        add_twin(builder, rules, &original, walk.path.data, "");
    return rule.verdict == VERDICT_ALLOW ? 0 : check_walk(&walk, problem);
}

int links_derive(struct builder *builder, struct buffer *rules, struct problem *problem)
{
    for (struct link_cache *link = builder->links; link; link = link->hh.next) {
        link->plantable = PLANTABLE_UNKNOWN;
        link->pinned_in = NULL;
    }
    int error = 0;
    for (size_t i = 0; i < rules_count(&builder->rules) && !error; i++) {
        struct stored_rule rule = *rules_at(&builder->rules, i);
        bool settled = rule.flags & RULE_SETTLED;
        rule.flags |= RULE_SETTLED;
        buffer_add(rules, &rule, sizeof rule);
        if (!settled) {
            error = add_twins(builder, rules, rule, problem);
            repository_derive(builder, rules, rule);
        }
    }
    free(builder->strict);
    builder->strict = NULL;
    return error;
}
