/*
 * Turns "the deepest match wins" into statements whose order does not matter: each denial is
 * written with the allows that beat it as its exceptions. A denial with `**` is cut up by depth, as
 * far down as some allow depends on it. Where no regular expression says it exactly, an exception
 * is left out, which only tightens.
 */
#include "policy/seatbelt/precedence.h"

#include "policy/base/scoped.h"
#include "policy/compile/builder.h"
#include "policy/seatbelt/filter.h"

#include <limits.h>

/* The rules of one section that are evaluated together. */
struct contest {
    const struct section *section;
    FILE *out;
    struct shape *shapes, *end;
};

static unsigned flags_of(const struct contest *contest, const struct shape *shape)
{
    return block_rule(contest->section->policy, shape->rule)->flags;
}

static size_t settled_length(const struct policy *policy, struct span pattern)
{
    const char *const directories[] = {policy_workspace(policy), policy_home(policy)};
    for (size_t i = 0; i < COUNT(directories); i++)
        if (!strpbrk(directories[i], "*?[\\") && path_beneath(pattern.data, directories[i]))
            return strlen(directories[i]);
    return 0;
}

static struct shape shape_of(const struct policy *policy, int index, struct span pattern)
{
    const struct stored_rule *rule = block_rule(policy, index);
    struct shape shape = {.rule = index,
                          .pattern = pattern,
                          .allows = rule->verdict == VERDICT_ALLOW,
                          .folds = rule->flags & RULE_FOLDS,
                          .settled = settled_length(policy, pattern)};
    for (struct span rest = pattern; rest.data;) {
        struct span name = span_take(&rest, '/');
        if (span_is(name, "**")) {
            shape.stars++;
        } else if (name.length > 0) {
            shape.depth++;
            shape.lead += shape.stars == 0;
            shape.literals = (unsigned)glob_shape(name).literals;
        }
    }
    return shape;
}

static int gather(struct contest *contest, const struct section *section, unsigned group)
{
    const struct policy *policy = section->policy;
    *contest = (struct contest){.section = section, .out = section->out};
    contest->shapes = contest->end = calloc(policy->rule_count + 1, sizeof(struct shape));
    for (int i = 0; contest->shapes && i < policy_rule_count(policy); i++) {
        const struct stored_rule *rule = block_rule(policy, i);
        bool member = group == GROUP_ALL ? !(rule->flags & RULE_TIGHTENS) : rule->group == group;
        if (rule->op != section->op || !member)
            continue;
        struct span pattern = target_path(rule->op, block_string(policy, rule->pattern));
        if (pattern.data)
            *contest->end++ = shape_of(policy, i, pattern);
    }
    return contest->shapes ? 0 : -ENOMEM;
}

static bool is_word(struct span name)
{
    return glob_shape(name).head == name.length && !memchr(name.data, '\\', name.length);
}

/* False only if no path can match both. */
static bool may_overlap(const struct shape *one, const struct shape *other)
{
    bool folds = one->folds || other->folds;
    for (struct span left = one->pattern, right = other->pattern; left.data && right.data;) {
        struct span a = span_take(&left, '/'), b = span_take(&right, '/');
        if (span_is(a, "**") || span_is(b, "**") || (!a.length != !b.length))
            return true;
        if (folds && is_word(a) && is_word(b) && a.length < NAME_MAX && b.length < NAME_MAX) {
            char x[NAME_MAX], y[NAME_MAX];
            size_t length = glob_fold(a, x);
            if (length != glob_fold(b, y) || memcmp(x, y, length) != 0)
                return false;
        } else if (!folds &&
                   ((is_word(a) && !glob_match(b, a)) || (is_word(b) && !glob_match(a, b)))) {
            return false;
        }
    }
    return true;
}

static bool wins_tie(const struct contest *contest, const struct shape *one,
                     const struct shape *other)
{
    const struct policy *policy = contest->section->policy;
    if (one->literals != other->literals)
        return one->literals > other->literals;
    return block_order(policy, one->rule) > block_order(policy, other->rule);
}

/* A preset's exception to its own denials lifts no other rule. */
static bool may_beat(const struct contest *contest, const struct shape *allow,
                     const struct shape *denial)
{
    bool barred = (flags_of(contest, allow) & RULE_CONTAINED) &&
                  !(flags_of(contest, denial) & (RULE_CONTAINED | RULE_FALLBACK));
    return allow->allows && !barred && may_overlap(allow, denial);
}

static struct part whole(const struct shape *shape, enum extent extent)
{
    return (struct part){shape, 0, true, extent};
}

/* An allow's `**` stops at a denial that it meets no deeper than `deepest`. */
static bool may_stop(const struct shape *denial, const struct shape *allow, unsigned deepest)
{
    return !denial->allows && allow->stars && denial->depth <= deepest &&
           (denial->stars || denial->depth > allow->lead) && may_overlap(denial, allow);
}

static void write_exception(const struct contest *contest, struct part part, unsigned deepest)
{
    bool stopped = false;
    fputs("\n    (require-not ", contest->out);
    for (const struct shape *other = contest->shapes; other < contest->end; other++) {
        if (!may_stop(other, part.shape, deepest))
            continue;
        fputs(stopped ? "(require-not " : "(require-all (require-not ", contest->out);
        filter_write(contest->out, whole(other, EXTENT_BENEATH));
        fputs(") ", contest->out);
        stopped = true;
    }
    filter_write(contest->out, part);
    fputs(stopped ? "))" : ")", contest->out);
}

/* The parts of an allow that beat a denial which has matched at this depth. */
static void write_exceptions(const struct contest *contest, const struct shape *allow,
                             const struct shape *denial, unsigned depth)
{
    unsigned needed = wins_tie(contest, allow, denial) ? depth : depth + 1;
    if (!allow->stars || depth <= allow->lead) {
        if (allow->depth >= needed)
            write_exception(contest, whole(allow, EXTENT_TREE), UINT_MAX);
        return;
    }
    /* The `**` must end above the denial. */
    for (unsigned span = 0; allow->stars == 1 && allow->lead + span < depth; span++)
        if (allow->depth + span >= needed)
            write_exception(contest, (struct part){allow, span, false, EXTENT_TREE},
                            allow->lead + span);
}

static void start_statement(const struct contest *contest, const struct shape *shape)
{
    fprintf(contest->out, "(%s %s\n  ", shape->allows ? "allow" : "deny",
            contest->section->operations);
}

void precedence_end_denial(FILE *out, const char *tag)
{
    if (tag) {
        fputs(" (with message ", out);
        filter_write_string(out, span_of(tag));
        fputc(')', out);
    }
    fputs(")\n", out);
}

/* `depth` is where the part matches, or 0 if that varies. */
static int write_denial(const struct contest *contest, struct part part, unsigned depth)
{
    scoped_free char *exceptions = NULL;
    size_t size;
    struct contest aside = *contest;
    if (!(aside.out = open_memstream(&exceptions, &size)))
        return -ENOMEM;
    for (const struct shape *allow = contest->shapes; allow < contest->end; allow++) {
        if (!may_beat(contest, allow, part.shape))
            continue;
        if (!part.or_more)
            write_exceptions(&aside, allow, part.shape, depth);
        else if (part.extent == EXTENT_ITSELF && allow->stars &&
                 wins_tie(contest, allow, part.shape))
            write_exception(&aside, whole(allow, EXTENT_ITSELF), UINT_MAX);
    }
    if (fclose(aside.out) != 0)
        return -ENOMEM;
    start_statement(contest, part.shape);
    fputs(size ? "(require-all " : "", contest->out);
    filter_write(contest->out, part);
    fprintf(contest->out, "%s%s", exceptions, size ? ")" : "");
    precedence_end_denial(contest->out, contest->section->tag);
    return 0;
}

static int write_floating_denial(const struct contest *contest, const struct shape *denial)
{
    unsigned deepest = 0, span = 0;
    bool rivalled = false;
    for (const struct shape *allow = contest->shapes; allow < contest->end; allow++) {
        if (may_beat(contest, allow, denial)) {
            deepest = allow->lead > deepest ? allow->lead : deepest;
            rivalled |= allow->stars > 0;
        }
    }
    int error = 0;
    for (; !error && denial->stars == 1 && denial->depth + span <= deepest; span++)
        error = write_denial(contest, (struct part){denial, span, false, EXTENT_TREE},
                             denial->depth + span);
    if (!error && rivalled)
        error = write_denial(contest, (struct part){denial, span, true, EXTENT_ITSELF}, 0);
    if (error)
        return error;
    enum extent rest = rivalled ? EXTENT_BENEATH : EXTENT_TREE;
    return write_denial(contest, (struct part){denial, span, true, rest}, 0);
}

static void write_comment(const struct contest *contest, const struct shape *shape)
{
    struct rule rule = policy_rule(contest->section->policy, shape->rule);
    char line[512];
    struct text text = text_start(line, sizeof line);
    text_add_printable(&text, rule.file);
    text_add(&text, ":");
    text_add_number(&text, rule.line);
    text_add(&text, "  ");
    text_add_printable(&text, rule.text);
    fprintf(contest->out, "; %s\n", line);
}

int precedence_write_allows(const struct section *section)
{
    struct contest contest;
    int error = gather(&contest, section, GROUP_ALL);
    for (const struct shape *shape = contest.shapes; shape < contest.end; shape++) {
        if (!shape->allows)
            continue;
        write_comment(&contest, shape);
        start_statement(&contest, shape);
        filter_write(section->out, whole(shape, EXTENT_TREE));
        fputs(")\n", section->out);
    }
    free(contest.shapes);
    return error;
}

static int write_group(const struct section *section, unsigned group)
{
    struct contest contest;
    int error = gather(&contest, section, group);
    for (const struct shape *shape = contest.shapes; !error && shape < contest.end; shape++) {
        if (shape->allows)
            continue;
        write_comment(&contest, shape);
        error = shape->stars ? write_floating_denial(&contest, shape)
                             : write_denial(&contest, (struct part){shape, 0, false, EXTENT_TREE},
                                            shape->depth);
    }
    free(contest.shapes);
    return error;
}

int precedence_write_denials(const struct section *section)
{
    if (section->admin_only)
        return write_group(section, GROUP_ADMIN);
    int error = 0;
    for (unsigned group = 0; !error && group < section->policy->group_count; group++)
        error = write_group(section, group);
    return error;
}

static bool is_writable(const struct section *section, struct span pattern)
{
    char path[PATH_MAX];
    struct text literal = text_start(path, sizeof path);
    glob_add_unescaped(&literal, pattern);
    struct request request = {.op = OP_WRITE, .path = path};
    return section->admin_only || glob_shape(pattern).head < pattern.length ||
           policy_decide(section->policy, &request).verdict == VERDICT_ALLOW;
}

/* Whether an earlier denial of the same kind lies beneath the same directory. */
static bool is_written(const struct contest *contest, const struct shape *shape, size_t length)
{
    for (const struct shape *other = contest->shapes; other < shape; other++)
        if (!other->allows && other->folds == shape->folds && other->pattern.length > length &&
            memcmp(other->pattern.data, shape->pattern.data, length + 1) == 0)
            return true;
    return false;
}

static void write_way(const struct contest *contest, const struct shape *denial)
{
    struct shape way = *denial;
    for (struct span rest = denial->pattern; !span_is(span_take(&rest, '/'), "**") && rest.data;) {
        way.pattern.length = rest.data - 1 - denial->pattern.data;
        if (way.pattern.length == 0 || is_written(contest, denial, way.pattern.length) ||
            !is_writable(contest->section, way.pattern))
            continue;
        start_statement(contest, &way);
        filter_write(contest->out, whole(&way, EXTENT_ITSELF));
        precedence_end_denial(contest->out, contest->section->tag);
    }
}

int precedence_write_ways(const struct section *section)
{
    int error = 0;
    for (unsigned group = 0; !error && group < section->policy->group_count; group++) {
        if (section->admin_only && group != GROUP_ADMIN)
            continue;
        struct contest contest;
        error = gather(&contest, section, group);
        for (const struct shape *shape = contest.shapes; shape < contest.end; shape++)
            if (!shape->allows)
                write_way(&contest, shape);
        free(contest.shapes);
    }
    return error;
}
