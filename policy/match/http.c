/*
 * Judges an HTTP request by the rules of [http], and says where [secret] lets a value go. Both
 * are indexed by host, as [connect] is.
 *
 * Servers differ in what they take for the same path, so a denial covers each reading: any letter
 * case, and a segment with or without its `;parameters`. A request is judged with `%2f` as a
 * slash and as a character, decoded once and twice, and with and without what a leading `//` makes
 * a host. The strictest verdict holds.
 */
#include "policy/match/http.h"

#include "policy/match/evaluate.h"

/* A decoded path, with a NUL for each slash. */
struct segments {
    char data[HTTP_PATH_LIMIT];
    size_t length;
};

static int hex_digit(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return (digit | 0x20) >= 'a' && (digit | 0x20) <= 'f' ? (digit | 0x20) - 'a' + 10 : -1;
}

enum decoding { AS_GLOB = 1, SPLIT_ENCODED = 2, FOLD = 4, TWICE = 8 };

/* The byte that "%XX" stands for, or -1. */
static int escaped_byte(const char *text)
{
    return text[0] == '%' && hex_digit(text[1]) >= 0 && hex_digit(text[2]) >= 0
               ? hex_digit(text[1]) * 16 + hex_digit(text[2])
               : -1;
}

/* Decodes only what could spell another escape, and returns the new length. */
static size_t uncover_escapes(const char *path, size_t length, char *out)
{
    size_t size = 0;
    for (size_t at = 0; at < length; at++) {
        int byte = escaped_byte(path + at);
        bool spells = byte == '%' || (byte > ' ' && hex_digit((char)byte) >= 0);
        out[size++] = spells ? (char)byte : path[at];
        at += spells ? 2 : 0;
    }
    out[size] = '\0';
    return size;
}

/* False if the path is too long, or has a character that no rule can judge. */
static bool decode(const char *path, unsigned how, struct segments *out)
{
    size_t length = how & AS_GLOB ? strlen(path) : strcspn(path, "?#");
    out->length = 0;
    if (length > sizeof out->data)
        return false;
    char uncovered[HTTP_PATH_LIMIT + 1];
    if (how & TWICE) {
        length = uncover_escapes(path, length, uncovered);
        path = uncovered;
    }
    for (size_t at = 0; at < length; at++) {
        char byte = path[at];
        bool encoded = escaped_byte(path + at) >= 0;
        if (encoded) {
            byte = (char)escaped_byte(path + at);
            at += 2;
        }
        if ((unsigned char)byte < ' ' || (byte == '\\' && !(how & AS_GLOB)))
            return false;
        if (encoded && how & AS_GLOB && strchr("*?[\\", byte))
            out->data[out->length++] = '\\';
        if (byte == '/' && (!encoded || how & SPLIT_ENCODED))
            byte = '\0';
        out->data[out->length++] = byte;
    }
    if (how & FOLD)
        out->length = glob_fold((struct span){out->data, out->length}, out->data);
    return true;
}

/* The next segment that is not empty, with no data at the end. */
static struct span next_segment(struct span *rest)
{
    while (rest->data) {
        struct span segment = span_take(rest, '\0');
        if (segment.length > 0)
            return segment;
    }
    return (struct span){0};
}

static struct span without_parameters(struct span segment)
{
    const char *mark = memchr(segment.data, ';', segment.length);
    return mark ? (struct span){segment.data, (size_t)(mark - segment.data)} : segment;
}

bool http_path_is_plain(const char *path)
{
    struct segments decoded;
    if (path[0] != '/' || !decode(path, SPLIT_ENCODED | TWICE, &decoded))
        return false;
    struct span rest = {decoded.data, decoded.length};
    for (struct span segment; (segment = next_segment(&rest)).data;)
        if (span_is(without_parameters(segment), ".") || span_is(without_parameters(segment), ".."))
            return false;
    return true;
}

/* Whether the globs match the path's first segments. Only the latest `**` is ever retried. */
static bool match_segments(struct span globs, struct span path, bool loosely)
{
    struct span after_stars = {0}, retry = {0};
    for (struct span glob; (glob = next_segment(&globs)).data;) {
        if (span_is(glob, "**")) {
            after_stars = globs;
            retry = path;
            continue;
        }
        struct span segment = next_segment(&path);
        if (!segment.data)
            return false;
        if (glob_match(glob, segment) || (loosely && glob_match(glob, without_parameters(segment))))
            continue;
        if (!after_stars.data)
            return false;
        next_segment(&retry);
        globs = after_stars;
        path = retry;
    }
    return true;
}

static bool same_method(struct span named, const char *method, bool any_case)
{
    size_t at = 0;
    while (at < named.length &&
           (method[at] == named.data[at] || (any_case && method[at] == (named.data[at] | 0x20))))
        at++;
    return at == named.length && !method[at];
}

/* HEAD is a GET without the body. */
static bool names_method(struct span methods, const char *method, bool any_case)
{
    while (methods.data) {
        struct span named = span_take(&methods, ',');
        if (same_method(named, method, any_case) ||
            (span_is(named, "GET") && same_method(span_of("HEAD"), method, any_case)))
            return true;
    }
    return false;
}

struct trial {
    const struct evaluation *evaluation;
    unsigned reading; /* SPLIT_ENCODED, TWICE, both or neither */
    bool limited;     /* some rule for the host is no allow */
    struct segments path, folded, pattern;
    struct ranked_rule best;
};

/* `depth` says how closely the path is named, and `literals` the host, the port and the method. */
static struct ranked_rule rank(struct ranked_rule by_host, struct span globs, bool by_method)
{
    unsigned segments = 0, characters = 0;
    for (struct span glob; (glob = next_segment(&globs)).data;) {
        segments += !span_is(glob, "**");
        characters += (unsigned)glob_shape(glob).literals;
    }
    return (struct ranked_rule){by_host.rule, segments << 16 | characters,
                                by_host.depth << 2 | by_host.literals << 1 | by_method};
}

static bool outranks(const struct policy *policy, struct ranked_rule one, struct ranked_rule other)
{
    if (other.rule == RULE_NONE)
        return true;
    if (one.depth != other.depth)
        return one.depth > other.depth;
    if (one.literals != other.literals)
        return one.literals > other.literals;
    return block_order(policy, one.rule) > block_order(policy, other.rule);
}

static void try_rule(void *context, struct ranked_rule by_host)
{
    struct trial *trial = context;
    const struct evaluation *evaluation = trial->evaluation;
    const struct stored_rule *rule = block_rule(evaluation->policy, by_host.rule);
    bool limits = rule->verdict != VERDICT_ALLOW;
    trial->limited |= limits;

    struct span rest = span_of(block_string(evaluation->policy, rule->pattern));
    struct span methods = span_take(&rest, ' ');
    bool by_method = !span_is(methods, "*");
    if (by_method && !names_method(methods, evaluation->request->method, limits))
        return;
    decode(rest.data + strcspn(rest.data, "/"), AS_GLOB | trial->reading | (limits ? FOLD : 0),
           &trial->pattern);
    struct span globs = {trial->pattern.data, trial->pattern.length};
    const struct segments *path = limits ? &trial->folded : &trial->path;
    if (!match_segments(globs, (struct span){path->data, path->length}, limits))
        return;
    struct ranked_rule ranked = rank(by_host, globs, by_method);
    if (evaluation->listener)
        evaluation->listener->saw(evaluation->listener->context, ranked);
    if (outranks(evaluation->policy, ranked, trial->best))
        trial->best = ranked;
}

/* Tells the listener of each rule whose host and port match. */
static void visit_rules(struct evaluation evaluation, struct match_listener listener)
{
    evaluation.listener = &listener;
    match_host(&evaluation);
}

static struct group_result match_reading(const struct evaluation *evaluation, const char *path,
                                         unsigned reading)
{
    struct trial trial = {.evaluation = evaluation, .reading = reading, .best.rule = RULE_NONE};
    bool plain = http_path_is_plain(path);
    if (plain) {
        decode(path, reading, &trial.path);
        decode(path, reading | FOLD, &trial.folded);
    }
    visit_rules(*evaluation, (struct match_listener){try_rule, &trial});
    if (!plain)
        return result_of(evaluation->policy, RULE_NONE,
                         trial.limited ? VERDICT_DENY : VERDICT_ALLOW);
    return result_of(evaluation->policy, trial.best.rule, VERDICT_ALLOW);
}

/* What is left of "//HOST/PATH" to a server that hands the target to a URL parser. */
static const char *without_host(const char *path)
{
    path += strspn(path, "/");
    path += strcspn(path, "/?#");
    return *path == '/' ? path : "/";
}

struct group_result match_http(const struct evaluation *evaluation)
{
    static const unsigned readings[] = {0, SPLIT_ENCODED, TWICE, TWICE | SPLIT_ENCODED};
    const char *path = evaluation->request->url_path;
    const char *const paths[] = {path, strncmp(path, "//", 2) == 0 ? without_host(path) : NULL,
                                 NULL};
    size_t reading_count = strchr(path, '%') ? sizeof readings / sizeof *readings : 2;
    struct group_result strictest = match_reading(evaluation, path, 0);
    for (size_t i = 0; paths[i]; i++)
        for (size_t k = i == 0; k < reading_count; k++) {
            struct group_result result = match_reading(evaluation, paths[i], readings[k]);
            strictest = result.verdict > strictest.verdict ? result : strictest;
        }
    return strictest;
}

struct host_search {
    const struct policy *policy;
    const char *secret;
    bool found;
};

static void note_rule(void *context, struct ranked_rule ranked)
{
    struct host_search *search = context;
    const struct stored_rule *rule = block_rule(search->policy, ranked.rule);
    struct span pattern = span_of(block_string(search->policy, rule->pattern));
    if (rule->op == OP_HTTP)
        search->found |= rule->verdict != VERDICT_ALLOW;
    else
        search->found |= !search->secret || span_is(span_take(&pattern, ' '), search->secret);
}

static bool search_hosts(struct host_search search, enum op section, unsigned group_count,
                         const struct endpoint *endpoint)
{
    struct request request = {.op = section, .endpoint = *endpoint};
    for (unsigned group = 0; group < group_count && !endpoint->unix_path; group++)
        visit_rules((struct evaluation){search.policy, &request, group, .section = section},
                    (struct match_listener){note_rule, &search});
    return search.found;
}

bool policy_limits_http(const struct policy *policy, const struct endpoint *endpoint)
{
    return policy_has(policy, TRAIT_LIMITS_HTTP) &&
           search_hosts((struct host_search){policy, NULL, false}, OP_HTTP, policy->group_count,
                        endpoint);
}

bool policy_injects(const struct policy *policy, const char *secret,
                    const struct endpoint *endpoint)
{
    return policy_has(policy, TRAIT_INJECTS) &&
           search_hosts((struct host_search){policy, secret, false}, OP_SECRET, GROUP_ALL + 1,
                        endpoint);
}
