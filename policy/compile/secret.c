/*
 * The grammar of [secret]. `inject = NAME HOST...` compiles to a rule for each host, with the
 * pattern "NAME HOST", and `command = NAME COMMAND` to one with the pattern "NAME=COMMAND".
 */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#define BLANKS " \t"
#define BETWEEN_HOSTS BLANKS ",\""

const char *const secret_keys[] = {"inject", "command", NULL};

static const char *host_fault(struct span text)
{
    struct host_pattern host;
    if (memchr(text.data, '/', text.length))
        return "is a URL or a range; write a host alone, and limit paths under [http]";
    const char *fault = http_host_parse(text, &host);
    if (!fault && (host.kind == HOST_ANY || (host.kind == HOST_SUFFIX && !strchr(host.name, '.'))))
        return "would let a command send the secret to a host of its own; name the hosts";
    return fault;
}

/* In a preset, $NAME is the host of the URL that sends an agent to another provider, if any. */
static struct span host_from_variable(struct span word)
{
    char name[64];
    struct text text = text_start(name, sizeof name);
    text_add_bytes(&text, word.data + 1, word.length - 1);
    const char *url = getenv(name), *scheme_end = url ? strstr(url, "://") : NULL;
    if (!scheme_end)
        return (struct span){0};
    const char *start = scheme_end + strlen("://");
    struct span host = {start, strcspn(start, "/?#")};
    return host_fault(host) || memchr(host.data, '*', host.length) ? (struct span){0} : host;
}

static int add_hosts(struct span name, const char *hosts, bool preset, struct buffer *patterns,
                     struct problem *problem)
{
    for (unsigned number = 1; *(hosts += strspn(hosts, BETWEEN_HOSTS)); number++) {
        struct span host = {hosts, strcspn(hosts, BETWEEN_HOSTS)};
        hosts += host.length;
        if (preset && host.data[0] == '$' && !(host = host_from_variable(host)).data)
            continue;
        const char *fault = host_fault(host);
        /* The word is not repeated: it may be the secret itself, written by mistake. */
        if (fault)
            return problem_set(problem, EINVAL, "host %u of %.*s %s", number, (int)name.length,
                               name.data, fault);
        buffer_add(patterns, name.data, name.length);
        buffer_add(patterns, " ", 1);
        buffer_add_string(patterns, host);
    }
    return 0;
}

int secret_compile(bool is_command, bool preset, const char *written, struct buffer *patterns,
                   struct problem *problem)
{
    size_t length = strlen(written);
    bool quoted = length >= 2 && written[0] == '"' && written[length - 1] == '"';
    scoped_free char *target = strndup(written + quoted, length - (quoted ? 2 : 0));
    if (!target)
        return problem_set(problem, ENOMEM, "out of memory");
    struct span name = {target, variable_name_length(target)};
    const char *rest = target + name.length;
    bool parted = *rest && strchr(BLANKS "=", *rest);
    rest += strspn(rest, BLANKS);
    rest += *rest == '=';
    rest += strspn(rest, BLANKS);
    if (target[name.length] & 0x80)
        return problem_set(problem, EINVAL,
                           "the variable's name has a character outside ASCII, such as a no-break "
                           "space; retype it");
    if (name.length == 0 || !parted || !rest[strspn(rest, BETWEEN_HOSTS)])
        return problem_set(problem, EINVAL, "expected a variable's name and then %s",
                           is_command ? "a command, as in 'GH_TOKEN gh auth token'"
                                      : "its hosts, as in GH_TOKEN=api.github.com,github.com");
    if (strncmp(target, "CORDON_", strlen("CORDON_")) == 0)
        return problem_set(problem, EINVAL,
                           "%.*s is one of Cordon's own variables; choose another name",
                           (int)name.length, target);
    if (!is_command)
        return add_hosts(name, rest, preset, patterns, problem);
    buffer_add(patterns, name.data, name.length);
    buffer_add(patterns, "=", 1);
    buffer_add_string(patterns, span_of(rest));
    return 0;
}

static bool is_wanted(const struct builder *builder, const struct stored_rule *optional)
{
    const char *pattern = builder_string(builder, optional->pattern);
    char name[128];
    struct text text = text_start(name, sizeof name);
    text_add_bytes(&text, pattern, variable_name_length(pattern));
    const char *value = getenv(name);
    bool has_value = value && value[strspn(value, " \t\r\n")];
    for (size_t i = 0; i < rules_count(&builder->rules); i++) {
        const struct stored_rule *rule = rules_at(&builder->rules, i);
        const char *other = builder_string(builder, rule->pattern);
        if (rule->flags & RULE_TIGHTENS || (rule->op != OP_SECRET && rule->op != OP_ENV) ||
            strncmp(other, name, text.length) != 0)
            continue;
        char next = other[text.length];
        if (rule->op == OP_SECRET)
            has_value |= next == '=';
        else if (rule->verdict == VERDICT_ALLOW && (!next || next == '='))
            return false;
    }
    return has_value;
}

void secret_drop_unused(const struct builder *builder, struct buffer *rules)
{
    size_t kept = 0;
    for (size_t i = 0; i < rules_count(rules); i++) {
        struct stored_rule rule = *rules_at(rules, i);
        if (rule.flags & RULE_OPTIONAL && !is_wanted(builder, &rule))
            continue;
        rule.flags &= ~RULE_OPTIONAL;
        *rules_at(rules, kept++) = rule;
    }
    rules->size = kept * sizeof(struct stored_rule);
}
