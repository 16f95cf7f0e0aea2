/* Says which names are secret, and writes stand-ins that the programs reading them can parse. */
#include "policy/base/scoped.h"
#include "tools/mask/masking.h"

#include <strings.h>

#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define SHORTEST_HEX 16
#define SHORTEST_SOUGHT 8
#define LONGEST_DURATION 4 /* in digits */

struct name {
    char text[VARIABLE_NAME_LIMIT + 1];
};

/* `db.password` and `api-key` are judged as DB_PASSWORD and API_KEY are. */
static struct name name_of(struct span span)
{
    struct name name;
    size_t length = span.length < VARIABLE_NAME_LIMIT ? span.length : VARIABLE_NAME_LIMIT;
    for (size_t i = 0; i < length; i++)
        name.text[i] = is_one_of(span.data[i], ".-") ? '_' : span.data[i];
    name.text[length] = '\0';
    return name;
}

static bool list_has(const struct span_list *list, struct span span)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].length == span.length &&
            memcmp(list->items[i].data, span.data, span.length) == 0)
            return true;
    return false;
}

static void list_add(struct span_list *list, struct span span)
{
    if (list_has(list, span))
        return;
    if (list->count < COUNT(list->items))
        list->items[list->count++] = span;
    else
        list->overflowed = true;
}

static bool ends_in(struct span word, const char *end)
{
    return word.length >= strlen(end) &&
           strncasecmp(span_end(word) - strlen(end), end, strlen(end)) == 0;
}

/* Whether the word is one of a list that ends in NULL, or with `as_suffix`, ends in one. */
static bool is_listed(struct span word, const char *const *list, bool as_suffix)
{
    while (*list && !(ends_in(word, *list) && (as_suffix || word.length == strlen(*list))))
        list++;
    return *list;
}

/* The last word that says what the value is: PASS in DB_PASS_2 and in DB_PASS_PROD. */
static struct span last_word(const char *name)
{
    static const char *const stages[] = {"PROD", "PRODUCTION", "LIVE", "STAGING", "TEST",
                                         "DEV",  "LOCAL",      "OLD",  "NEW",     NULL};
    for (const char *end = name + strlen(name);;) {
        while (end > name && is_one_of(end[-1], DIGITS "_"))
            end--;
        const char *start = end;
        while (start > name && start[-1] != '_')
            start--;
        if (!is_listed(span_between(start, end), stages, false))
            return span_between(start, end);
        end = start;
    }
}

/* Too common in an environment to remove there, as PWD is, but in a .env file they mean a secret.
 */
static bool ends_in_secret_word(const char *name)
{
    static const char *const words[] = {"KEYS",   "PIN", "SALT",          "PEPPER", "MNEMONIC",
                                        "COOKIE", "SIG", "AUTHORIZATION", NULL};
    static const char *const suffixes[] = {"KEY", "PASS", "PW", "PWD", NULL};
    static const char *const harmless[] = {"BYPASS", "COMPASS", "HOTKEY", "MONKEY", NULL};
    struct span word = last_word(name);
    return is_listed(word, words, false) ||
           (is_listed(word, suffixes, true) && !is_listed(word, harmless, true));
}

static const char *injected(const struct masking *masking, const struct name *name)
{
    const struct dotenv_rules *rules = masking->rules;
    return rules->injected ? rules->injected(rules->context, name->text) : NULL;
}

bool masking_has_stand_in(const struct masking *masking, struct span name)
{
    struct name terminated = name_of(name);
    const struct policy *policy = masking->rules->policy;
    int rule =
        policy_decide(policy, &(struct request){.op = OP_ENV, .variable = terminated.text}).rule;
    return injected(masking, &terminated) || (rule != RULE_NONE && policy_rule(policy, rule).masks);
}

/* A preset's allow is for an agent's own variable, and a wildcard vouches for no value. */
static bool is_allowed_by_name(const struct policy *policy, int index, const char *name)
{
    if (index == RULE_NONE)
        return false;
    struct rule rule = policy_rule(policy, index);
    return rule.layer != LAYER_BUILTIN && strncmp(rule.file, "preset ", strlen("preset ")) != 0 &&
           strcmp(rule.pattern, name) == 0;
}

enum name_kind masking_classify(const struct masking *masking, struct span span)
{
    const struct policy *policy = masking->rules->policy;
    struct name name = name_of(span);
    struct decision decision =
        policy_decide(policy, &(struct request){.op = OP_ENV, .variable = name.text});
    if (decision.verdict != VERDICT_ALLOW || injected(masking, &name))
        return NAME_SECRET;
    if (is_allowed_by_name(policy, decision.rule, name.text))
        return NAME_ALLOWED;
    bool secret = ends_in_secret_word(name.text) || list_has(&masking->referenced, span);
    return secret ? NAME_SECRET : NAME_PLAIN;
}

static char *copy_of(const struct masking *masking, struct span part)
{
    return masking->copy + (part.data - masking->text.data);
}

void masking_blank(struct masking *masking, struct span part)
{
    char *copy = copy_of(masking, part);
    for (size_t i = 0; i < part.length; i++)
        copy[i] = is_one_of(part.data[i], LINE_BREAKS) ? part.data[i] : ' ';
}

static bool consists_of(struct span span, const char *set)
{
    return skip_any(span.data, span_end(span), set) == span_end(span);
}

static bool contains(struct span span, const char *set)
{
    return skip_until(span.data, span_end(span), set) < span_end(span);
}

/* As in USE_AUTH=true and TOKEN_LIFETIME=15m, whose names only look like a credential's. */
static bool is_setting(struct span value)
{
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off",
                                        "null", "none",  "0",   "1",  NULL};
    static const char *const units[] = {"ms", "s", "m", "h", "d", "w", "y", NULL};
    const char *unit = skip_any(value.data, span_end(value), DIGITS);
    bool is_duration = unit > value.data && unit - value.data <= LONGEST_DURATION &&
                       is_listed(span_between(unit, span_end(value)), units, false);
    return is_duration || is_listed(value, words, false);
}

static bool is_assigned(struct masking *masking, struct span name)
{
    char assignment[VARIABLE_NAME_LIMIT + 2];
    int length = snprintf(assignment, sizeof assignment, "%s=", name_of(name).text);
    return masking->searches++ < REMEMBERED_LIMIT &&
           memmem(masking->text.data, masking->text.length, assignment, (size_t)length);
}

/* The name, if the value is `${NAME}` and no more. A password may start with `$`, so `$NAME` counts
 * only if the file assigns that name. */
static struct span find_reference(struct masking *masking, struct span value)
{
    if (value.length < 2 || value.length > VARIABLE_NAME_LIMIT || value.data[0] != '$' ||
        masking->referenced.overflowed)
        return (struct span){0};
    bool braces = value.data[1] == '{' && span_end(value)[-1] == '}';
    struct span name = span_between(value.data + 1 + braces, span_end(value) - braces);
    bool valid = name.length > 0 && consists_of(name, UPPER LOWER DIGITS "_");
    return valid && (braces || is_assigned(masking, name)) ? name : (struct span){0};
}

/* A number stays a number, hexadecimal stays so, and base64 keeps its padding. */
static void keep_form(struct span secret, char *copy)
{
    bool number = consists_of(secret, DIGITS);
    bool hex = secret.length >= SHORTEST_HEX && consists_of(secret, HEX_DIGITS "-");
    for (size_t i = 0; (number || hex) && i < secret.length; i++)
        copy[i] = secret.data[i] == '-' ? '-' : "123456789abcdef"[copy[i] % (hex ? 15 : 9)];
    for (size_t i = secret.length; secret.length >= SHORTEST_HEX && secret.length % 4 == 0 &&
                                   i > secret.length - 2 && secret.data[i - 1] == '=';)
        copy[--i] = '=';
}

static void write_stand_in(struct masking *masking, const struct name *name, struct span secret)
{
    char *copy = copy_of(masking, secret);
    const char *shared = injected(masking, name);
    if (shared && strlen(shared) == secret.length && !contains(secret, LINE_BREAKS)) {
        memcpy(copy, shared, secret.length);
        return;
    }
    stand_in_write(&masking->rules->seed, name->text, secret.data, secret.length, copy);
    keep_form(secret, copy);
    for (size_t i = 0; i < secret.length; i++) {
        bool joins_lines = secret.data[i] == '\\' && i + 1 < secret.length &&
                           is_one_of(secret.data[i + 1], LINE_BREAKS);
        if (joins_lines || is_one_of(secret.data[i], LINE_BREAKS))
            copy[i] = secret.data[i];
    }
}

void masking_replace(struct masking *masking, struct span name, struct span secret, bool expands)
{
    static const char label[] = "base64:"; /* Laravel's APP_KEY */
    struct span referenced = expands ? find_reference(masking, secret) : (struct span){0};
    if (referenced.data)
        list_add(&masking->referenced, referenced);
    if (referenced.data || secret.length == 0 || is_setting(secret))
        return;
    if (secret.length > strlen(label) && memcmp(secret.data, label, strlen(label)) == 0)
        secret = span_between(secret.data + strlen(label), span_end(secret));
    struct name terminated = name_of(name);
    write_stand_in(masking, &terminated, secret);
    /* A password such as `postgres` is not sought: it is also the user's name and the scheme. */
    if (secret.length >= SHORTEST_SOUGHT && contains(secret, DIGITS) &&
        contains(secret, UPPER LOWER))
        list_add(&masking->secrets, secret);
}

void masking_replace_copies(struct masking *masking)
{
    char *end = masking->copy + masking->text.length;
    for (size_t i = 0; i < masking->secrets.count; i++) {
        struct span secret = masking->secrets.items[i];
        for (char *at = masking->copy;
             (at = memmem(at, (size_t)(end - at), secret.data, secret.length)); at += secret.length)
            memmove(at, copy_of(masking, secret), secret.length);
    }
}
