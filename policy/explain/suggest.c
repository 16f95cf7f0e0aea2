/* Finds the options that would allow a denied request, by trying them on the policy. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"
#include "policy/explain/explain.h"
#include "policy/match/http.h"

#include <ctype.h>
#include <strings.h>

#define WORD_LIMIT 16 /* of a command, unless the rule to be beaten has more */

/* Several presets may make the same parent directory, so the caller's name picks among them. */
static const char *const users[][2] = {
    {"python", "python*"}, {"python", "pip*"},   {"python", "uv*"}, {"python", "poetry"},
    {"node", "node*"},     {"node", "*np[mx]*"}, {"node", "yarn*"}, {"go", "go"},
    {"rust", "cargo*"},    {"rust", "rust*"},    {"java", "java"},  {"git", "pre-commit"},
};

char *policy_spell_path(const struct policy *policy, const char *path, bool for_file)
{
    size_t size = 4 * strlen(path) + 8;
    char *buffer = malloc(size);
    if (!buffer)
        return NULL;
    /* In an option, `.` is the current directory. What is escaped needs no quotes in a file. */
    const char *workspace = policy_workspace(policy);
    bool relative = for_file || strcmp(workspace, block_string(policy, policy->cwd)) == 0;
    struct text text = text_start(buffer, size);
    target_spell_path(&text, path, relative ? workspace : NULL, policy_home(policy), false);
    return buffer;
}

static void add_path(struct text *rule, const struct policy *policy, const char *path)
{
    scoped_free char *spelled = policy_spell_path(policy, path, false);
    text_add(rule, spelled ? spelled : "");
}

static void add_command(struct text *rule, const struct policy *policy,
                        const struct request *request, int denial)
{
    const char *const *argv = request->argv && request->argv[0] ? request->argv : NULL;
    const char *program = request->invoked ? request->invoked : request->path;
    program = program ? program : argv ? argv[0] : "";
    target_spell(rule, path_last_name(program), true);

    size_t words = 0;
    for (struct span rest = span_of(policy_rule(policy, denial).pattern); rest.data; words++)
        span_take(&rest, ' ');
    if (words > 1 && words < WORD_LIMIT)
        words = WORD_LIMIT;
    for (size_t i = 1; argv && i < words && argv[i]; i++) {
        text_add(rule, *argv[i] ? " " : " \"\"");
        target_spell(rule, argv[i], true);
    }
}

static void add_variable(struct text *rule, const char *name)
{
    const char *quote = strpbrk(name, ",=") ? "\"" : "";
    text_add(rule, quote);
    target_spell(rule, name, true);
    text_add(rule, quote);
}

static void add_endpoint(struct text *rule, const struct policy *policy, struct request request,
                         const struct decision *decision)
{
    const char *socket = request.endpoint.unix_path;
    if (socket) {
        text_add(rule, "unix:");
        if (socket[0] == '/')
            add_path(rule, policy, socket);
        else
            target_spell(rule, socket, false);
        return;
    }
    struct host_pattern host = {.kind = HOST_ANY};
    if (decision->rule != RULE_NONE)
        host_parse(policy_rule(policy, decision->rule).pattern, &host);
    if (request.endpoint.has_address &&
        (decision->local_name || host.kind == HOST_RANGE || host.kind == HOST_LOOPBACK))
        request.endpoint.name = NULL;
    /* The program chose the name, and must not get a wildcard or a range suggested by it. */
    scoped_free char *target = request_target(&request);
    const char *name = request.endpoint.name;
    if (target && !strpbrk(target, "*/\\\"") && !(name && strpbrk(name, "[]")) &&
        !(name && strchr(name, ':') && !address_parse(name, host.address)) &&
        strncasecmp(target, "unix:", 5) != 0)
        text_add(rule, target);
}

char *policy_spell_http(const struct request *request)
{
    const char *name = request->endpoint.name, *path = request->url_path;
    scoped_free char *host =
        request_target(&(struct request){.op = OP_CONNECT, .endpoint = request->endpoint});
    struct host_pattern parsed;
    if (!host || strpbrk(host, "*/") || (name && strpbrk(name, "[]")) ||
        http_host_parse(span_of(host), &parsed) || !http_path_is_plain(path))
        return NULL;
    char buffer[4 * HTTP_PATH_LIMIT];
    struct text rule = text_start(buffer, sizeof buffer);
    text_add(&rule, http_method_is_known(request->method) ? request->method : "*");
    text_add(&rule, " ");
    text_add(&rule, host);
    /* The program chose the path, and must not get a wildcard or a reason suggested by it. */
    for (const char *at = path; *at && !strchr("?#", *at); at++) {
        char encoded[sizeof "%00"];
        bool escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        bool plain = escape || (!(*at & 0x80) && isalnum(*at)) || strchr("/-._~@+=", *at);
        snprintf(encoded, sizeof encoded, plain ? "%c" : "%%%02X", (unsigned char)*at);
        text_add(&rule, encoded);
    }
    /* 10.0.0.1/8 would be taken for a range. */
    if (parsed.kind == HOST_RANGE && isdigit((unsigned char)buffer[rule.length - 1]))
        text_add(&rule, "/");
    return strdup(buffer);
}

static void add_http(struct text *rule, const struct request *request)
{
    scoped_free char *spelled = policy_spell_http(request);
    text_add(rule, spelled ? spelled : "");
}

/* Git's lock file comes with the file that it replaces, which is the one to name. */
static void add_file(struct text *rule, const struct policy *policy, const char *path, int denial)
{
    add_path(rule, policy, path);
    const char *suffix = strrchr(rule->data, '.');
    if (denial == RULE_NONE || !suffix || strcmp(suffix, ".lock") != 0)
        return;
    const struct stored_rule *stored = block_rule(policy, denial);
    if (stored->flags & RULE_CONTAINED && stored->op == OP_WRITE &&
        strstr(block_string(policy, stored->text), ".lock")) {
        rule->length -= strlen(suffix);
        rule->data[rule->length] = '\0';
    }
}

/* The OP=TARGET that answers one decision, or NULL. */
static char *rule_against(const struct policy *policy, const struct request *request,
                          const struct decision *decision)
{
    char buffer[POLICY_LINE_LIMIT];
    struct text rule = text_start(buffer, sizeof buffer);
    text_add(&rule, op_name(decision->section));
    text_add(&rule, "=");
    if (decision->section == OP_EXEC)
        add_command(&rule, policy, request, decision->rule);
    else if (decision->section == OP_HTTP)
        add_http(&rule, request);
    else if (decision->section == OP_ENV)
        add_variable(&rule, request->variable);
    else if (decision->section == OP_CONNECT || decision->section == OP_LISTEN)
        add_endpoint(&rule, policy, *request, decision);
    else
        add_file(&rule, policy,
                 request->op == OP_LISTEN ? request->endpoint.unix_path : request->path,
                 decision->rule);
    return rule.overflowed ? NULL : strdup(buffer);
}

/* Finishes the builder and asks it. A policy that cannot be built allows nothing. */
static bool decide_with(struct builder *builder, const struct request *request,
                        struct decision *decision, struct policy **tried)
{
    struct problem problem;
    free(*tried);
    if (builder_finish(builder, tried, &problem) < 0)
        return false;
    *decision = policy_decide(*tried, request);
    return true;
}

static bool is_also_masked(const struct policy *policy, const struct request *request)
{
    struct match matches[32];
    size_t count = policy_has(policy, TRAIT_MASKS)
                       ? policy_matches(policy, request, matches, COUNT(matches))
                       : 0;
    for (size_t i = 0; i < count && i < COUNT(matches); i++)
        if (policy_rule(policy, matches[i].rule).masks)
            return true;
    return false;
}

static const char *advice_for(const struct policy *policy, const struct request *request,
                              const struct decision *decision)
{
    if (decision->masked && request->op == OP_READ)
        return "the file is masked: a command such as `cat` reads it with stand-ins for its "
               "secrets, in a native run on Linux";
    if (decision->masked)
        return "the file is masked, so it cannot be changed, moved or run: stand-ins would "
               "replace its secrets. Edit it outside the sandbox";
    if (decision->mandatory)
        return "the administrator's policy denies this; only the administrator can change it";
    if (decision->rule != RULE_NONE && policy_rule(policy, decision->rule).only_tightens)
        return "no option lifts a rule of this file; change the rule or, if it is in the "
               "workspace's own .cordon.ini, run `cordon trust` and then allow it";
    if (request->op == OP_HTTP && decision->rule == RULE_NONE)
        return "no rule can allow such a path; make the client send it without dot segments, "
               "backslashes or control characters";
    if (decision->section == OP_READ && !request->makes_symlink && is_also_masked(policy, request))
        return "an allow would lift the file's mask too; to read it with stand-ins, narrow this "
               "rule";
    struct request plain = *request;
    plain.makes_symlink = false;
    if (request->makes_symlink && policy_decide(policy, &plain).verdict == VERDICT_ALLOW)
        return "a symlink here would redirect a protected name, or what git writes; make a "
               "directory instead, or "
               "make the link outside the sandbox";
    return NULL;
}

/* Adds rules to the fix, and to the builder, until they allow the request. */
static bool add_rules(const struct policy *policy, struct builder *builder,
                      const struct request *request, struct fix *fix)
{
    scoped_free struct policy *tried = NULL;
    struct decision decision = policy_decide(policy, request);
    struct problem problem;
    size_t used = 0;
    while (used < COUNT(fix->rules) && fix->rules[used])
        used++;
    for (; used == 0 || decide_with(builder, request, &decision, &tried); used++) {
        if (decision.verdict == VERDICT_ALLOW)
            return true;
        fix->advice = advice_for(tried ?: policy, request, &decision);
        if (fix->advice || used == COUNT(fix->rules))
            break;
        fix->rules[used] = rule_against(tried ?: policy, request, &decision);
        if (!fix->rules[used] ||
            builder_add_option(builder, "allow", fix->rules[used], &problem) < 0)
            break;
    }
    return false;
}

static bool find_rules(const struct policy *policy, const struct request *related, size_t count,
                       const struct request *request, struct fix *fix)
{
    struct builder *builder = builder_from_policy(policy);
    bool found = builder != NULL;
    for (size_t i = 0; found && i <= count; i++)
        found = add_rules(policy, builder, i < count ? &related[i] : request, fix);
    builder_free(builder);
    return found;
}

/* Some shells expand the `~` of `write=~/x`, which is harmless if the home's name is plain. */
static void add_option(struct text *options, const struct policy *policy, const char *rule)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_@%+:./-";
    const char *target = strchr(rule, '=') + 1, *home = policy_home(policy);
    text_add(options, options->length ? " --allow " : "--allow ");
    if (target[0] == '~' && (target[1] == '/' || !target[1]) && !home[strspn(home, plain)] &&
        !target[1 + strspn(target + 1, plain)])
        text_add(options, rule);
    else
        text_add_shell_word(options, rule);
}

static char *join_options(const struct policy *policy, const struct fix *fix)
{
    size_t size = 1;
    for (size_t i = 0; i < COUNT(fix->rules) && fix->rules[i]; i++)
        size += 4 * strlen(fix->rules[i]) + 16;
    char *buffer = malloc(size);
    if (!buffer)
        return NULL;
    struct text options = text_start(buffer, size);
    for (size_t i = 0; i < COUNT(fix->rules) && fix->rules[i]; i++)
        add_option(&options, policy, fix->rules[i]);
    return buffer;
}

/* Takes the builder. */
static bool preset_allows(struct builder *builder, const char *name, const struct request *request)
{
    scoped_free struct policy *tried = NULL;
    struct decision decision;
    struct problem problem;
    bool allows = builder &&
                  builder_add_preset(builder, &(struct source){.layer = LAYER_OPTIONS}, name,
                                     &problem) == 0 &&
                  decide_with(builder, request, &decision, &tried) &&
                  decision.verdict == VERDICT_ALLOW && decision.rule != RULE_NONE;
    builder_free(builder);
    return allows;
}

static bool is_used_by(const char *preset, const char *const *argv)
{
    /* A script's name follows that of its interpreter. */
    for (size_t word = 0; argv && word < 2 && argv[word]; word++) {
        const char *slash = strrchr(argv[word], '/');
        struct span name = span_of(slash ? slash + 1 : argv[word]);
        if (span_is(name, preset))
            return true;
        for (size_t i = 0; i < COUNT(users); i++)
            if (strcmp(users[i][0], preset) == 0 && glob_match(span_of(users[i][1]), name))
                return true;
    }
    return false;
}

static const char *find_preset(const struct policy *policy, const struct request *request)
{
    struct base_dirs dirs = {.workspace = policy_workspace(policy), .home = policy_home(policy)};
    const char *found = NULL;
    size_t count = 0;
    const struct preset *preset;
    for (size_t i = 0; (preset = preset_at(i)); i++) {
        /* Alone first, which is quick however large the policy is. */
        if (!preset->selectable || !preset_allows(builder_new(&dirs), preset->name, request) ||
            !preset_allows(builder_from_policy(policy), preset->name, request))
            continue;
        if (is_used_by(preset->name, request->argv))
            return preset->name;
        found = preset->name;
        count++;
    }
    return count == 1 ? found : NULL;
}

/* Whether an option allows the request, and a later one denies it again. */
static bool is_given_too_early(const struct policy *policy, const struct request *request)
{
    struct match matches[32];
    int winner = policy_decide(policy, request).rule;
    size_t count = winner != RULE_NONE && policy_rule(policy, winner).layer == LAYER_OPTIONS
                       ? policy_matches(policy, request, matches, COUNT(matches))
                       : 0;
    for (size_t i = 0; i < count && i < COUNT(matches); i++) {
        struct rule rule = policy_rule(policy, matches[i].rule);
        if (rule.layer == LAYER_OPTIONS && rule.verdict == VERDICT_ALLOW &&
            rule.op == policy_rule(policy, winner).op && matches[i].rule < winner)
            return true;
    }
    return false;
}

void policy_suggest_with(const struct policy *policy, const struct request *related, size_t count,
                         const struct request *request, struct fix *fix)
{
    *fix = (struct fix){0};
    bool found = count > 0 && find_rules(policy, related, count, request, fix);
    if (!found)
        fix_release(fix);
    if (!found && !find_rules(policy, NULL, 0, request, fix)) {
        const char *advice = fix->advice;
        fix_release(fix);
        fix->advice = advice ? advice : "no rule can name this target";
    } else if (fix->rules[0]) {
        fix->options = join_options(policy, fix);
        fix->preset = find_preset(policy, request);
        if (is_given_too_early(policy, request))
            fix->advice = "the last option that matches wins, so give it after the others";
    }
}

void policy_suggest(const struct policy *policy, const struct request *request, struct fix *fix)
{
    policy_suggest_with(policy, NULL, 0, request, fix);
}

void fix_release(struct fix *fix)
{
    free(fix->options);
    for (size_t i = 0; i < COUNT(fix->rules); i++)
        free(fix->rules[i]);
    *fix = (struct fix){0};
}
