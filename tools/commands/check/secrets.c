/* Looks at Cordon's own environment, but runs no command and repeats no value. */
#include "tools/commands/check/secrets.h"

#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/stand_in.h"
#include "tools/project/sample.h"
#include "tools/secrets/command.h"
#include "tools/secrets/rules.h"

#include <string.h>
#include <strings.h>

extern char **environ;

static bool has_password(const char *value)
{
    size_t start, length;
    return url_find_password(value, strlen(value), &start, &length);
}

static bool is_http_url(const char *value)
{
    return strcasestr(value, "http://") || strcasestr(value, "https://");
}

/* A server on loopback may be the sandbox's own, which needs no rule. */
static bool may_reach(const struct policy *policy, const char *host)
{
    struct parsed_request parsed;
    struct problem ignored;
    if (strncmp(host, "localhost", strlen("localhost")) == 0 ||
        request_parse(OP_CONNECT, host, &parsed, &ignored) < 0)
        return true;
    bool allowed = policy_decide(policy, &parsed.request).verdict != VERDICT_DENY;
    free(parsed.storage);
    return allowed;
}

static char *find_idle_command(const struct policy *policy, const char *name, const char *command)
{
    struct problem problem;
    if (secret_command_check(policy, command, &problem) < 0)
        return string_format("will not be run: it %s", problem.text);
    if (!secret_is_injected(policy, name))
        return string_format("has no effect: no 'inject' names %s", name);
    return NULL;
}

char *advice_find_idle_secret(const struct policy *policy, int index, const struct rule *rule)
{
    (void)index;
    if (rule->op != OP_SECRET)
        return NULL;
    scoped_free char *name = secret_rule_name(rule);
    const char *target = secret_rule_target(rule), *value = getenv(name);
    if (!secret_rule_injects(rule))
        return find_idle_command(policy, name, target);
    if (variable_is_overruled(policy, rule, name))
        return string_format("has no effect: a stronger rule of [env] removes %s", name);
    if (!may_reach(policy, target))
        return string_format("has no effect until [connect] allows %s", target);
    if ((!value || !*value) && !secret_find_command(policy, name))
        return string_format("has no value: export %s, or give it a 'command'", name);
    if (value && has_password(value) && !is_http_url(value))
        return string_format("only hides the password in %s: secrets are injected into HTTP alone",
                             name);
    return NULL;
}

char *advice_find_idle_http(const struct policy *policy, int index, const struct rule *rule)
{
    (void)index;
    struct parsed_request sample;
    if (rule->op != OP_HTTP || rule->verdict != VERDICT_ALLOW || !sample_request(rule, &sample))
        return NULL;
    /* A rule with no port is an exception to a denial on any, and the usual ones are tried. */
    struct endpoint *endpoint = &sample.request.endpoint;
    const char *host = strchr(rule->pattern, ' ') + 1;
    int length = (int)strcspn(host, "/");
    bool limited = policy_limits_http(policy, endpoint);
    static const uint16_t ports[] = {443, 80};
    for (size_t i = 0; i < COUNT(ports) && !memchr(host, ':', (size_t)length); i++) {
        endpoint->port = ports[i];
        limited |= policy_limits_http(policy, endpoint);
    }
    free(sample.storage);
    if (limited || (host[0] == '*' && policy_has(policy, TRAIT_LIMITS_HTTP)))
        return NULL;
    return string_format("has no effect: requests are allowed by default; to allow only some, add "
                         "'deny = * %.*s'",
                         length, host);
}

void advice_visit_passwords(const struct policy *policy,
                            void (*visit)(const struct advice *advice, void *context),
                            void *context)
{
    for (char **entry = environ; *entry; entry++) {
        const char *value = *entry + strcspn(*entry, "=");
        scoped_free char *name = string_format("%.*s", (int)(value - *entry), *entry);
        if (!has_password(value) || secret_is_injected(policy, name))
            continue;
        struct decision decision =
            policy_decide(policy, &(struct request){.op = OP_ENV, .variable = name});
        /* A rule that allows it by name is the user's answer. */
        if (decision.verdict != VERDICT_ALLOW ||
            (decision.rule != RULE_NONE &&
             strcmp(policy_rule(policy, decision.rule).pattern, name) == 0))
            continue;
        scoped_free char *text = string_format(
            "%s holds a URL with a password, which every command can read; under [env], "
            "'mask = %s' hides the password and 'allow = %s' keeps it%s",
            name, name, name, is_http_url(value) ? ", or [secret] can inject it" : "");
        visit(&(struct advice){"exposed", RULE_NONE, text}, context);
    }
}
