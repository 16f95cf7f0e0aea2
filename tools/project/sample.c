/* Fills in a pattern's wildcards with a name that no other rule is likely to mention. */
#include "tools/project/sample.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"

#include <string.h>

#define UNIX_PREFIX "unix:"
#define FILLER "any-name"
#define FILLER_PORT "54321"

static bool names_host(const struct rule *rule)
{
    return (rule->op == OP_CONNECT || rule->op == OP_LISTEN) &&
           strncmp(rule->pattern, UNIX_PREFIX, strlen(UNIX_PREFIX)) != 0;
}

/* Returns how many wildcards there were, or -1 for a set that cannot be filled at a glance. */
static int fill(const struct rule *rule, char **filled)
{
    const char *pattern = rule->pattern;
    bool has_sets = !names_host(rule);
    size_t size = strlen(pattern) * sizeof FILLER + 1;
    struct text text = text_start(*filled = memory_allocate(size, 1), size);
    int wildcards = 0;
    for (const char *at = pattern; *at; at++) {
        const char *close = has_sets && *at == '[' && at[1] ? strchr(at + 2, ']') : NULL;
        wildcards += close || *at == '*' || *at == '?';
        if (close && strchr("!^[\\", at[1]))
            return -1;
        if (close) {
            text_add_bytes(&text, at + 1, 1);
            at = close;
        } else if (*at == '*') {
            text_add(&text, FILLER);
            at += strspn(at, "*") - 1;
        } else if (*at == '\\' && at[1]) {
            text_add(&text, rule->op == OP_EXEC ? "\\" : "");
            text_add_bytes(&text, ++at, 1);
        } else {
            text_add_bytes(&text, *at == '?' ? "x" : at, 1);
        }
    }
    return wildcards;
}

/* Takes a range's first address, and a port if the rule names none. */
static char *complete_host(char *target)
{
    size_t scheme = strncmp(target, "udp:", 4) == 0 ? 4 : 0;
    char *host = target + scheme, *slash = strchr(host, '/');
    if (slash) {
        const char *rest = slash + 1 + strspn(slash + 1, "0123456789");
        memmove(slash, rest, strlen(rest) + 1);
    }
    const char *colon = strrchr(host, ':');
    if (colon && host[0] != '[' && colon != strchr(host, ':'))
        return string_format("%.*s[%s]:" FILLER_PORT, (int)scheme, target, host);
    return string_format("%s%s", target, colon && !strchr(colon, ']') ? "" : ":" FILLER_PORT);
}

/* Takes the first method, or one that rules seldom name. */
static char *sample_http(const struct rule *rule)
{
    const char *host = strchr(rule->pattern, ' ') + 1, *path = host + strcspn(host, "/");
    scoped_free char *host_pattern = string_format("%.*s", (int)(path - host), host);
    scoped_free char *one_host = NULL;
    scoped_free char *one_path = NULL;
    fill(&(struct rule){.op = OP_CONNECT, .pattern = host_pattern}, &one_host);
    if (fill(&(struct rule){.op = OP_READ, .pattern = path}, &one_path) < 0)
        return NULL;
    scoped_free char *with_port = complete_host(one_host);
    const char *method = rule->pattern[0] == '*' ? "SEARCH " : rule->pattern;
    return string_format("%.*s %s%s", (int)strcspn(method, ", "), method, with_port, one_path);
}

bool sample_request(const struct rule *rule, struct parsed_request *sample)
{
    scoped_free char *filled = NULL;
    if (rule->op == OP_HTTP)
        filled = sample_http(rule);
    else if (rule->op >= OP_UNDO || rule->sets || fill(rule, &filled) < 0)
        return false;
    if (!filled)
        return false;
    scoped_free char *target = NULL;
    if (names_host(rule))
        target = complete_host(filled);
    else if (rule->op <= OP_DELETE && rule->verdict == VERDICT_ALLOW)
        target = file_resolve(filled);
    struct problem ignored;
    return request_parse(rule->op, target ? target : filled, sample, &ignored) == 0;
}

bool sample_decide(const struct policy *policy, const struct rule *rule, struct decision *decision)
{
    struct parsed_request sample;
    if (!sample_request(rule, &sample))
        return false;
    *decision = policy_decide(policy, &sample.request);
    free(sample.storage);
    return true;
}

char *sample_literal_path(const struct rule *rule)
{
    char *path = NULL;
    if (rule->op <= OP_DELETE && fill(rule, &path) == 0)
        return path;
    free(path);
    return NULL;
}

char *sample_abbreviate(const struct policy *policy, const struct rule *rule)
{
    const char *pattern = rule->pattern;
    const char *home = policy_home(policy), *workspace = policy_workspace(policy);
    int kind = strncmp(pattern, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0 ? strlen(UNIX_PREFIX) : 0;
    const char *path = pattern + kind;
    if (path[0] == '/' && !path_beneath(home, workspace) && path_beneath(path, workspace))
        return string_format("%.*s.%s", kind, pattern, path_beneath(path, workspace));
    if (path[0] == '/' && strcmp(home, "/") != 0 && path_beneath(path, home))
        return string_format("%.*s~%s", kind, pattern, path_beneath(path, home));
    return string_format("%s", pattern);
}

char *sample_origin(const struct policy *policy, const struct rule *rule)
{
    const char *home = policy_home(policy);
    const char *rest = strcmp(home, "/") == 0 ? NULL : path_beneath(rule->file, home);
    scoped_free char *line = rule->line ? string_format(":%u", rule->line) : NULL;
    return string_format("%s%s%s", rest ? "~" : "", rest ? rest : rule->file, line ? line : "");
}

char *sample_cite(const struct policy *policy, int index)
{
    struct rule rule = policy_rule(policy, index);
    scoped_free char *origin = sample_origin(policy, &rule);
    return string_format("[%s] %s (%s)", op_name(rule.op), rule.text, origin);
}

char *sample_cause(const struct policy *policy, const struct decision *decision)
{
    if (decision->rule == RULE_NONE)
        return string_format("nothing in [%s] allows it, or the target of a symlink on its way",
                             op_name(decision->section));
    scoped_free char *winner = sample_cite(policy, decision->rule);
    return string_format("%s wins", winner);
}
