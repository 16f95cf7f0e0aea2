/*
 * Chooses the paths to list. A verdict changes only at a path that some rule names, so each of
 * those is listed if its verdict is not the one that it would inherit. Where the format has no way
 * to say both, the denial is kept and the allow is left out.
 */
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/match/glob.h"
#include "tools/project/export/plan.h"
#include "tools/project/import/overlap.h"

#include <string.h>

static const char unwritable_name[] = "its paths cannot hold these characters";
static const char denial_wins[] = "a denial above it wins over any allow";
static const char no_denials[] = "it has no setting that denies a path";

static char *escape(const char *literal)
{
    size_t size = 2 * strlen(literal) + 1;
    struct text text = text_start(memory_allocate(size, 1), size);
    glob_add_escaped(&text, literal);
    return text.data;
}

/* NULL if the pattern has a wildcard. */
static char *unescape(const char *pattern)
{
    size_t size = strlen(pattern) + 1;
    if (glob_shape(span_of(pattern)).head < size - 1)
        return NULL;
    struct text text = text_start(memory_allocate(size, 1), size);
    glob_add_unescaped(&text, span_of(pattern));
    return text.data;
}

/* What follows a directory in the entry's path, or NULL. */
static const char *beneath(const struct path_entry *entry, const char *directory)
{
    scoped_free char *escaped = escape(directory);
    return entry->literal ? path_beneath(entry->literal, directory)
                          : path_beneath(entry->pattern, escaped);
}

/* From the workspace or the home directory, so that the settings serve a whole team. */
static char *spell(const struct plan *plan, const struct path_entry *entry)
{
    const char *home = policy_home(plan->policy), *workspace = policy_workspace(plan->policy);
    const char *in_home = home[0] && home[1] ? beneath(entry, home) : NULL;
    const char *in_workspace = workspace[1] ? beneath(entry, workspace) : NULL;
    if (in_home && strlen(home) > strlen(workspace))
        in_workspace = NULL;
    const char *rest = in_workspace ?: in_home ?: entry->literal ?: entry->pattern;
    bool plain = text_is_printable(rest) && (!*rest || rest[strlen(rest) - 1] != ' ');
    for (const char *at = rest; *at && !(entry->literal && plan->format->literal_paths); at++)
        plain &= !strchr(plan->format->special, *at) || (!entry->literal && strchr("*?[]", *at));
    if (!plain || (!entry->literal && (strstr(rest, "[!") || strstr(rest, "[^"))))
        return NULL;
    return string_format("%s%s", in_workspace ? "." : in_home ? "~" : "", rest);
}

static struct path_entry *find_entry(const struct plan *plan, const char *pattern)
{
    scoped_free char *literal = unescape(pattern);
    for (struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if (literal && entry->literal ? !strcmp(entry->literal, literal)
                                      : !strcmp(entry->pattern, pattern))
            return entry;
    return NULL;
}

static struct decision decide(const struct plan *plan, enum op op, const char *path)
{
    return policy_decide(plan->policy, &(struct request){.op = op, .path = path});
}

static struct path_entry *add_entry(struct plan *plan, const char *pattern)
{
    struct path_entry *entry = find_entry(plan, pattern);
    if (entry)
        return entry;
    entry = plan->paths_end++;
    *entry = (struct path_entry){string_format("%s", pattern), unescape(pattern), .op = OP_COUNT};
    entry->text = spell(plan, entry);
    for (enum op op = OP_READ; entry->literal && op <= OP_WRITE; op++)
        entry->allowed[op] = decide(plan, op, entry->literal).verdict == VERDICT_ALLOW;
    return entry;
}

static bool is_device(const struct rule *rule)
{
    return rule->layer == LAYER_BUILTIN && !strcmp(rule->file, "built-in system") &&
           path_beneath(rule->pattern, "/dev");
}

static bool is_wild_allow(const struct rule *rule)
{
    return rule->verdict == VERDICT_ALLOW &&
           glob_shape(span_of(rule->pattern)).head < strlen(rule->pattern);
}

/* Denials with wildcards come last. */
static int compare_entries(const void *left, const void *right)
{
    const struct path_entry *one = left, *other = right;
    if (!one->literal != !other->literal)
        return one->literal ? -1 : 1;
    return strcmp(one->literal ?: one->pattern, other->literal ?: other->pattern);
}

static void collect(struct plan *plan)
{
    size_t room = (size_t)plan->rule_count;
    for (const char *const *path = plan->format->writable; *path; path++)
        room++;
    plan->paths = plan->paths_end = memory_allocate(room + 1, sizeof *plan->paths);
    for (const struct rule *rule = plan->rules; rule < plan->rules + plan->rule_count; rule++) {
        if (rule->op > OP_WRITE || is_device(rule) || is_wild_allow(rule))
            continue;
        struct path_entry *entry = add_entry(plan, rule->pattern);
        if (rule->verdict != VERDICT_ALLOW && rule->op < entry->op)
            entry->op = rule->op;
    }
    for (const char *const *path = plan->format->writable; *path; path++) {
        const char *start = **path == '~'   ? policy_home(plan->policy)
                            : **path == '.' ? policy_workspace(plan->policy)
                                            : "";
        scoped_free char *whole = string_format("%s%s", start, *path + (**path != '/'));
        scoped_free char *pattern = escape(whole);
        add_entry(plan, pattern)->implicit = true;
    }
    qsort(plan->paths, (size_t)(plan->paths_end - plan->paths), sizeof *plan->paths,
          compare_entries);
}

/* The deepest literal entry that is listed at or above a path, or NULL. */
static const struct path_entry *find_listed(const struct plan *plan, enum op op, const char *path)
{
    const struct path_entry *deepest = NULL;
    for (struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if (entry->literal && entry->listing[op] && path_beneath(path, entry->literal))
            deepest = entry;
    return deepest;
}

bool plan_allows(const struct plan *plan, enum op op, const char *path)
{
    const struct path_entry *entry = find_listed(plan, op, path);
    return entry ? entry->listing[op] == LISTED_ALLOW : op == OP_READ;
}

static bool is_workspace(const struct plan *plan, const struct path_entry *entry)
{
    return entry->literal && !strcmp(entry->literal, policy_workspace(plan->policy));
}

static bool holds_allow(const struct plan *plan, enum op op, const struct path_entry *directory)
{
    for (struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if (entry->allowed[op] && path_beneath(entry->literal, directory->literal))
            return true;
    return false;
}

/* Denials in a writable workspace do not count: they are lost whatever is listed above it. */
static bool holds_denial(const struct plan *plan, const struct path_entry *directory)
{
    const char *workspace = policy_workspace(plan->policy);
    bool lost = decide(plan, OP_WRITE, workspace).verdict == VERDICT_ALLOW;
    for (struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if (!entry->allowed[OP_WRITE] && !(lost && beneath(entry, workspace)) &&
            (entry->literal ? path_beneath(entry->literal, directory->literal) != NULL
                            : overlap_either_way(entry->pattern, directory->pattern)))
            return true;
    return false;
}

static bool takes_wildcard(const struct plan *plan, enum op op, const struct path_entry *entry)
{
    return plan->format->denies_paths && entry->text &&
           (op == OP_READ || entry->op == OP_READ || plan->format->wild_write_denials);
}

static bool is_under_wildcard(const struct plan *plan, enum op op, const struct path_entry *path)
{
    for (struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if (!entry->literal && entry->op <= op && takes_wildcard(plan, op, entry) &&
            overlap_within(path->pattern, entry->pattern))
            return true;
    return false;
}

static bool can_reopen(const struct plan *plan, enum op op, const struct path_entry *denial)
{
    if (op == OP_WRITE)
        return plan->format->reopens_writes;
    return !plan->format->denies_own_tools ||
           path_beneath(policy_workspace(plan->policy), denial->literal);
}

/* Why an allow cannot be listed, or NULL. */
static const char *find_obstacle(const struct plan *plan, enum op op,
                                 const struct path_entry *entry, const struct path_entry *above)
{
    int rule = decide(plan, op, entry->literal).rule;
    if (op == OP_WRITE && rule != RULE_NONE && plan->rules[rule].exception)
        return "git's directory stays read-only; to open all but its hooks and configuration, "
               "add --allow write=./.git";
    if (above && above->listing[op] == LISTED_DENY && !can_reopen(plan, op, above))
        return denial_wins;
    if (above && above->listing[op] == LISTED_DENY && plan->format->reads_stay_denied &&
        !entry->allowed[OP_WRITE])
        return denial_wins;
    if (op == OP_WRITE && !plan_allows(plan, OP_READ, entry->literal))
        return denial_wins;
    if (!entry->text)
        return unwritable_name;
    /* The tool would follow a link that a command may have made. A trusted one has its own rule. */
    scoped_free char *resolved = file_resolve(entry->literal);
    if (strcmp(resolved, entry->literal) != 0)
        return "the path leads through a symlink; name its target";
    if (op == OP_WRITE && !plan->format->denies_paths && !is_workspace(plan, entry) &&
        holds_denial(plan, entry))
        return "it holds a denied path, and no setting could deny that";
    return NULL;
}

static void list_allow(struct plan *plan, enum op op, struct path_entry *entry)
{
    const struct path_entry *above = find_listed(plan, op, entry->literal);
    bool hidden = is_under_wildcard(plan, op, entry);
    if (hidden && !(op == OP_READ && plan->format->wildcards_yield)) {
        entry->cause[op] = "a denial with a wildcard wins over any allow";
        return;
    }
    bool always = op == OP_WRITE && is_workspace(plan, entry);
    if (plan_allows(plan, op, entry->literal) && !hidden && !always)
        return;
    entry->cause[op] = find_obstacle(plan, op, entry, above);
    if (!entry->cause[op])
        entry->listing[op] = LISTED_ALLOW;
}

/* On Linux these tools deny a missing path by mounting a file there. Git reads such a `commondir`,
 * and takes `HEAD` for an ambiguous argument. */
static bool would_mislead_git(const struct plan *plan, const struct path_entry *entry)
{
    const char *name = path_last_name(entry->literal);
    int rule = decide(plan, OP_WRITE, entry->literal).rule;
    return entry->op == OP_WRITE && (!strcmp(name, "HEAD") || !strcmp(name, "commondir")) &&
           rule != RULE_NONE && plan->rules[rule].layer == LAYER_BUILTIN;
}

/* A denial that is not needed is listed if it does no harm, in case allows are added later. */
static void list_denial(struct plan *plan, enum op op, struct path_entry *entry)
{
    bool needed = plan_allows(plan, op, entry->literal) ||
                  (op == OP_WRITE && entry->implicit && !find_listed(plan, op, entry->literal));
    if (needed && plan->format->denies_paths && would_mislead_git(plan, entry)) {
        entry->cause[op] = "it would put a placeholder there, which breaks git";
    } else if (plan->format->denies_paths && entry->text) {
        if (needed || (entry->op == op && !holds_allow(plan, op, entry)))
            entry->listing[op] = LISTED_DENY;
    } else if (needed) {
        entry->cause[op] = plan->format->denies_paths ? unwritable_name : no_denials;
    }
}

static bool reaches_writable(const struct plan *plan, const struct path_entry *denial)
{
    for (struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
        if ((entry->listing[OP_WRITE] == LISTED_ALLOW ||
             (entry->implicit && entry->allowed[OP_WRITE])) &&
            overlap_either_way(denial->pattern, entry->pattern))
            return true;
    return false;
}

static void list_wildcard(struct plan *plan, enum op op, struct path_entry *entry)
{
    bool needed = op == OP_READ || reaches_writable(plan, entry);
    bool taken = takes_wildcard(plan, op, entry);
    if (entry->op > op || (!needed && entry->op != op))
        return;
    if (taken)
        entry->listing[op] = LISTED_DENY;
    if (!needed)
        return;
    if (!plan->format->denies_paths)
        entry->cause[op] = no_denials;
    else if (!entry->text)
        entry->cause[op] = unwritable_name;
    else if (!taken)
        entry->cause[op] = "a wildcard can deny reading, but not writing alone";
    else if (op == OP_READ)
        entry->cause[op] = "on Linux a wildcard covers at most the files that exist at the start";
    else
        entry->cause[op] = "on Linux a wildcard does not deny writing";
}

static void account_for(struct plan *plan, int index)
{
    const struct rule *rule = &plan->rules[index];
    bool allows = rule->verdict == VERDICT_ALLOW;
    plan->handled[index] = true;
    if (is_device(rule)) {
        if (!allows)
            plan_note(plan, index, EFFECT_LOOSER, "it has its own rules for devices");
        return;
    }
    if (rule->masks)
        plan_note(plan, index, plan->format->denies_paths ? EFFECT_STRICTER : EFFECT_LOOSER,
                  plan->format->denies_paths ? "a masked file is exported as a denial"
                                             : no_denials);
    if (is_wild_allow(rule)) {
        plan_note(plan, index, EFFECT_STRICTER, "an allow with a wildcard is left out");
        return;
    }
    const struct path_entry *entry = find_entry(plan, rule->pattern);
    for (enum op op = rule->op; op <= (allows ? rule->op : OP_WRITE); op++)
        if (entry->cause[op] && entry->allowed[op] == allows)
            plan_note(plan, index, allows ? EFFECT_STRICTER : EFFECT_LOOSER, entry->cause[op]);
    /* An allow for reading also lets a writable place be written. */
    if (allows && entry->allowed[OP_WRITE] && entry->cause[OP_WRITE])
        plan_note(plan, index, EFFECT_STRICTER, entry->cause[OP_WRITE]);
}

void plan_note_path(struct plan *plan, const struct path_entry *entry, enum effect effect,
                    const char *cause)
{
    for (int i = 0; i < plan->rule_count; i++)
        if (plan->rules[i].op <= OP_WRITE && !strcmp(plan->rules[i].pattern, entry->pattern) &&
            (plan->rules[i].verdict == VERDICT_ALLOW) == (entry->listing[OP_WRITE] == LISTED_ALLOW))
            plan_note(plan, i, effect, cause);
}

void plan_paths(struct plan *plan)
{
    collect(plan);
    for (enum op op = OP_READ; op <= OP_WRITE; op++)
        for (struct path_entry *entry = plan->paths; entry < plan->paths_end; entry++)
            (!entry->literal      ? list_wildcard
             : entry->allowed[op] ? list_allow
                                  : list_denial)(plan, op, entry);
    for (int i = 0; i < plan->rule_count; i++)
        if (plan->rules[i].op <= OP_WRITE)
            account_for(plan, i);
}
