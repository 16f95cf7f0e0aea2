/* Each check takes a rule and returns what is wrong with it, for the caller to free, or NULL. */
#include "tools/commands/check/advice.h"

#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "policy/compile/spelling.h"
#include "policy/match/glob.h"
#include "tools/command.h"
#include "tools/commands/check/secrets.h"
#include "tools/project/risk.h"
#include "tools/project/sample.h"

#include <limits.h>
#include <string.h>

enum { MAX_MATCHES = 32, MAX_RULES_FOR_COSTLY = 2000 };

static char *find_shadow(const struct policy *policy, int index, const struct rule *rule)
{
    struct decision decision;
    if (!sample_decide(policy, rule, &decision) || decision.verdict == rule->verdict ||
        decision.rule == index || decision.local_name)
        return NULL;
    scoped_free char *cause = sample_cause(policy, &decision);
    return string_format("has no effect: %s", cause);
}

/* An allow is idle if another covers all of it, and there is no denial for it to lift. */
static char *find_cover(const struct policy *policy, int index, const struct rule *rule)
{
    struct parsed_request sample;
    struct match matches[MAX_MATCHES];
    scoped_free char *path = sample_literal_path(rule);
    if (rule->verdict != VERDICT_ALLOW || !sample_request(rule, &sample))
        return NULL;
    size_t count = policy_matches(policy, &sample.request, matches, COUNT(matches));
    free(sample.storage);
    if (count == 0 || count > COUNT(matches) || matches[0].rule != index)
        return NULL;
    int cover = RULE_NONE;
    for (size_t i = 1; i < count; i++) {
        struct rule other = policy_rule(policy, matches[i].rule);
        if (other.op != rule->op || other.ignored)
            continue;
        if (other.verdict != VERDICT_ALLOW)
            return NULL;
        if (path || strcmp(other.pattern, rule->pattern) == 0)
            cover = matches[i].rule;
    }
    scoped_free char *cited = cover == RULE_NONE ? NULL : sample_cite(policy, cover);
    return cited ? string_format("is not needed: %s allows it already", cited) : NULL;
}

static bool is_built_in(const struct policy *policy, const char *pattern)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule other = policy_rule(policy, i);
        if (other.layer == LAYER_BUILTIN && strcmp(other.pattern, pattern) == 0)
            return true;
    }
    return false;
}

/* A denial of a path that is yet to be made is fine, unless it looks like a slip. */
static char *find_slip(const struct policy *policy, int index, const struct rule *rule)
{
    (void)index;
    scoped_free char *path = sample_literal_path(rule);
    if (!path || access(path, F_OK) == 0 || errno != ENOENT || is_built_in(policy, rule->pattern))
        return NULL;
    scoped_free char *parent = file_parent(path);
    scoped_dir DIR *listing = opendir(parent);
    const char *name = strrchr(path, '/') + 1;
    for (const struct dirent *entry; listing && strlen(name) > 4 && (entry = readdir(listing));) {
        if (spelling_nearest(name, (const char *const[]){entry->d_name, NULL}))
            return string_format("names nothing that exists; did you mean '%s'?", entry->d_name);
    }
    return NULL;
}

static const char *breadth_of_path(const struct policy *policy, const struct rule *rule)
{
    static const char *const shared[] = {"/.cache", "/.config", "/.local", "/.local/share"};
    scoped_free char *path = string_format("%s", rule->pattern);
    size_t length = strlen(path);
    if (length >= 2 && strcmp(path + length - 2, "/*") == 0)
        path[length == 2 ? 1 : length - 2] = '\0';
    if (path_beneath(policy_home(policy), path))
        return "the whole home directory";
    const char *rest = path_beneath(path, policy_home(policy));
    for (size_t i = 0; rest && i < COUNT(shared); i++) {
        if (strcmp(rest, shared[i]) == 0)
            return "the files of every other program there";
    }
    return NULL;
}

static const char *breadth_of_host(const char *pattern)
{
    const char *host = pattern + (strncmp(pattern, "udp:", 4) == 0 ? 4 : 0);
    const char *range = strncmp(host, "unix:", 5) == 0 ? NULL : strchr(host, '/');
    bool all = (host[0] == '*' && host[1] != '.') || (range && strtol(range + 1, NULL, 10) == 0);
    return all ? "every host, so whatever can be read can be sent away" : NULL;
}

static char *find_breadth(const struct policy *policy, int index, const struct rule *rule)
{
    (void)index;
    const char *what = NULL;
    if (rule->op == OP_WRITE)
        what = breadth_of_path(policy, rule);
    else if (rule->op == OP_CONNECT)
        what = breadth_of_host(rule->pattern);
    else if (rule->op == OP_ENV && strcmp(rule->pattern, "*") == 0)
        what = "every variable";
    return what && rule->verdict == VERDICT_ALLOW
               ? string_format("is very broad: it opens %s", what)
               : NULL;
}

static char *find_risk(const struct policy *policy, int index, const struct rule *rule)
{
    (void)index;
    /* That is what [secret] is for. */
    const struct risk *risk = rule->op == OP_SECRET ? NULL : risk_of_rule(policy, rule);
    return risk ? string_format("%s", risk->effect) : NULL;
}

static const struct {
    const char *kind;
    char *(*find)(const struct policy *policy, int index, const struct rule *rule);
    bool costly; /* looks at every other rule, or at a whole directory */
} checks[] = {
    {"overbroad", find_breadth, false},
    {"shadowed", find_shadow, false},
    {"risky", find_risk, false},
    {"dead", find_cover, true},
    {"dead", find_slip, true},
    {"dead", advice_find_idle_http, false},
    {"dead", advice_find_idle_secret, true},
};

static bool is_users_own(const struct rule *rule)
{
    return rule->layer != LAYER_BUILTIN && !rule->derived && !rule->ignored &&
           strncmp(rule->file, "preset ", strlen("preset ")) != 0;
}

/* Whether a pattern can match a path beneath a directory. */
static bool reaches_into(const char *pattern, const char *directory)
{
    struct span globs = span_of(pattern), names = span_of(directory[1] ? directory : "");
    while (globs.data && names.data) {
        struct span glob = span_take(&globs, '/');
        if (span_is(glob, "**"))
            return true;
        if (!glob_match(glob, span_take(&names, '/')))
            return false;
    }
    return globs.data;
}

/* The first denial of reading that can match in the directory which closes the gate. If that is
 * built in, as with a home under /tmp, dropping one of the user's would gain nothing. */
static int find_closer(const struct policy *policy, const char *directory)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        if (rule.op == OP_READ && rule.verdict != VERDICT_ALLOW &&
            reaches_into(rule.pattern, directory))
            return i;
    }
    return RULE_NONE;
}

static void advise_on_gate(const struct policy *policy,
                           void (*visit)(const struct advice *advice, void *context), void *context)
{
    char directory[PATH_MAX];
    if (!sandbox_closes_gate(policy, directory, sizeof directory))
        return;
    int rule = find_closer(policy, directory);
    scoped_free char *cause = rule == RULE_NONE ? NULL : sample_cite(policy, rule);
    scoped_free char *text =
        string_format("%s closes the gate for reads (the fast path), since programs can be "
                      "written beneath %s: every file is opened "
                      "by the supervisor, which is as safe, but makes a "
                      "search take 5 to 9 times as long and a clone 3 times",
                      cause ? cause : "a denial in [read]", directory);
    visit(&(struct advice){"slow", rule, text}, context);
}

void advice_visit(const struct policy *policy,
                  void (*visit)(const struct advice *advice, void *context), void *context)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        for (size_t check = 0; (rule.op < OP_UNDO || rule.op == OP_SECRET) && is_users_own(&rule) &&
                               check < COUNT(checks);
             check++) {
            if (checks[check].costly && policy_rule_count(policy) > MAX_RULES_FOR_COSTLY)
                continue;
            scoped_free char *fault = checks[check].find(policy, i, &rule);
            if (!fault)
                continue;
            scoped_free char *subject = sample_cite(policy, i);
            scoped_free char *text = string_format("%s %s", subject, fault);
            visit(&(struct advice){checks[check].kind, i, text}, context);
            break;
        }
    }
    advice_visit_passwords(policy, visit, context);
    advise_on_gate(policy, visit, context);
}
