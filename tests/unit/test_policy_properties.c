/* Seeded random policies, checked against a simple reference and against policy_decide. */
#include "policy/match/glob.h"
#include "tests/unit/policy_fixture.h"

#include <fnmatch.h>

#define DEPTH 4
#define RULE_ROOM 10
#define PICK(choices) (choices)[roll(COUNT(choices))]

static const char *const names[] = {"a", "b", "ab", "A"};
static const char *const parts[] = {"a", "a", "b", "ab", "*", "a*", "*b", "?", "[ab]", "**", "**"};
static const char *const keys[] = {"allow", "ask", "deny"};

static uint64_t seed;

static unsigned roll(size_t sides)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((seed >> 33) % sides);
}

struct path {
    const char *name[DEPTH + 1];
    size_t depth;
    char text[32];
};

static struct path child(struct path path, const char *name)
{
    size_t length = path.depth ? strlen(path.text) : 0;
    snprintf(path.text + length, sizeof path.text - length, "/%s", name);
    path.name[path.depth++] = name;
    return path;
}

static const struct path top = {.text = "/"};

static struct path random_path(size_t depth)
{
    struct path path = top;
    while (path.depth < depth)
        path = child(path, PICK(names));
    return path;
}

struct model_rule {
    enum op op;
    enum verdict verdict;
    enum layer layer; /* LAYER_PROJECT only tightens */
    struct path pattern;
};

struct model {
    struct model_rule rules[RULE_ROOM];
    size_t count;
};

static struct model random_model(void)
{
    static const enum layer layers[] = {LAYER_ADMIN, LAYER_USER,    LAYER_USER,   LAYER_USER,
                                        LAYER_USER,  LAYER_PROJECT, LAYER_OPTIONS};
    struct model model = {.count = 2 + roll(RULE_ROOM - 1)};
    model.rules[0] = (struct model_rule){OP_WRITE, VERDICT_ALLOW, LAYER_USER, random_path(roll(2))};
    for (size_t i = 1; i < model.count; i++) {
        struct path pattern = top;
        for (size_t depth = 1 + roll(3); pattern.depth < depth;)
            pattern = child(pattern, PICK(parts));
        if (strcmp(pattern.name[pattern.depth - 1], "**") == 0)
            pattern = child(pattern, PICK(names));
        model.rules[i] = (struct model_rule){roll(3), roll(3), PICK(layers), pattern};
    }
    return model;
}

static struct builder *builder_for(const struct model *model, bool with_extras)
{
    struct builder *builder = builder_new(&usual_places);
    if (with_extras && roll(3) == 0)
        succeed(builder_add_preset(builder, &(struct source){.base = random_path(1 + roll(2)).text},
                                   "repository", &problem));
    for (enum layer layer = LAYER_ADMIN; layer <= LAYER_OPTIONS; layer++) {
        char text[1024] = "";
        for (const struct model_rule *rule = model->rules; rule < model->rules + model->count;
             rule++)
            if (rule->layer == layer)
                snprintf(text + strlen(text), sizeof text - strlen(text), "[%s]\n%s = %s\n",
                         op_name(rule->op), keys[rule->verdict], rule->pattern.text);
        add_source(builder,
                   (struct source){.layer = layer,
                                   .only_tightens = layer == LAYER_PROJECT,
                                   .fold_case = with_extras && roll(8) == 0},
                   text);
    }
    return builder;
}

/* One question to the reference. `claimed` holds the verdict that won at each depth so far. */
struct attempt {
    const struct model_rule *rule;
    const struct path *path;
    size_t depth;
    enum verdict claimed[DEPTH + 1];
};

static bool reference_matches(const struct attempt *attempt, size_t part, size_t name)
{
    const struct path *pattern = &attempt->rule->pattern;
    if (part == pattern->depth || name == attempt->depth)
        return part == pattern->depth && name == attempt->depth;
    if (strcmp(pattern->name[part], "**") != 0)
        return fnmatch(pattern->name[part], attempt->path->name[name], 0) == 0 &&
               reference_matches(attempt, part + 1, name + 1);
    return reference_matches(attempt, part + 1, name) ||
           (attempt->claimed[name + 1] <= attempt->rule->verdict &&
            reference_matches(attempt, part, name + 1));
}

static int reference_rank(const struct model_rule *rule)
{
    const char *last = rule->pattern.depth ? rule->pattern.name[rule->pattern.depth - 1] : "";
    int literals = 0;
    for (; *last && *last != '['; last++)
        literals += *last != '*' && *last != '?';
    return literals * 10 + (int)rule->layer;
}

/* The verdict of one layer alone, or for LAYER_BUILTIN that of all which may loosen. */
static enum verdict reference_section(const struct model *model, enum layer alone, enum op op,
                                      const struct path *path)
{
    enum verdict verdict = op == OP_WRITE && !alone ? VERDICT_DENY : VERDICT_ALLOW;
    struct attempt attempt = {.path = path};
    for (; attempt.depth <= path->depth; attempt.depth++) {
        int best = -1;
        for (size_t i = 0; i < model->count; i++) {
            const struct model_rule *rule = attempt.rule = &model->rules[i];
            bool counts =
                rule->op == op && (alone ? rule->layer == alone : rule->layer != LAYER_PROJECT);
            if (counts && reference_rank(rule) >= best && reference_matches(&attempt, 0, 0)) {
                best = reference_rank(rule);
                verdict = rule->verdict;
            }
        }
        attempt.claimed[attempt.depth] = best < 0 ? VERDICT_ALLOW : verdict;
    }
    return verdict;
}

static enum verdict reference(const struct model *model, enum op op, const struct path *path)
{
    static const enum layer groups[] = {LAYER_BUILTIN, LAYER_ADMIN, LAYER_PROJECT, LAYER_OPTIONS};
    enum verdict strictest = VERDICT_ALLOW;
    for (enum op section = OP_READ; section <= op; section++) {
        for (size_t i = 0; i < COUNT(groups); i++) {
            enum verdict verdict = reference_section(model, groups[i], section, path);
            strictest = verdict > strictest ? verdict : strictest;
        }
    }
    return strictest;
}

static enum verdict verdict_at(const struct policy *policy, enum op op, const char *path)
{
    return policy_decide(policy, &(struct request){.op = op, .path = path}).verdict;
}

static void report(const struct policy *policy, const char *claim, enum op op, const char *path)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        print_error("layer %d [%s] %s\n", rule.layer, op_name(rule.op), rule.text);
    }
    fail_msg("%s fails for %s %s", claim, op_name(op), path);
}

static void add_random(struct text *text, const char *const *choices, size_t count, size_t most)
{
    for (size_t length = 1 + roll(most); length > 0; length--)
        text_add(text, choices[roll(count)]);
}

TEST(globs_agree_with_fnmatch)
{
    static const char *const pieces[] = {"a",    "b",    "*",    "*",    "?",           "\\*",
                                         "[ab]", "[!a]", "[]a]", "[a-]", "[[:digit:]]", "[*-b]"};
    static const char *const letters[] = {"a", "a", "b", "*", "1", "]", "-"};
    seed = 1;
    for (int round = 0; round < 100000; round++) {
        char glob[128], name[16];
        struct text texts[] = {text_start(glob, sizeof glob), text_start(name, sizeof name)};
        add_random(&texts[0], pieces, COUNT(pieces), 6);
        add_random(&texts[1], letters, COUNT(letters), 7);
        if (glob_match(span_of(glob), span_of(name)) != (fnmatch(glob, name, 0) == 0))
            fail_msg("'%s' against '%s'", glob, name);
    }
}

TEST(decisions_agree_with_the_reference)
{
    seed = 2;
    for (int round = 0; round < 2000; round++) {
        struct model model = random_model();
        scoped_free struct policy *policy = finish(builder_for(&model, false));
        for (int probe = 0; probe < 30; probe++) {
            struct path path = random_path(roll(DEPTH + 1));
            enum op op = roll(3);
            if (verdict_at(policy, op, path.text) != reference(&model, op, &path))
                report(policy, "the reference", op, path.text);
        }
    }
}

/* Among them are a name that no rule has, and one that `repository` allows. */
static const char *const probes[] = {"a", "b", "ab", "A", "zz", "refs"};
static unsigned claims;

static void check_cover(const struct policy *policy, enum op op, enum cover cover, struct path path,
                        size_t levels)
{
    if (cover != COVER_ALL && cover != COVER_NONE)
        return;
    claims++;
    for (int making = 0; making < 3; making++) {
        struct request request = {.op = op, .path = path.text, .makes_directory = making == 1};
        if (making == 2 && op == OP_DELETE && cover == COVER_ALL)
            request = (struct request){.op = OP_WRITE, .path = path.text, .makes_symlink = true};
        if ((policy_decide(policy, &request).verdict == VERDICT_ALLOW) != (cover == COVER_ALL))
            report(policy, "the cover", op, path.text);
    }
    for (size_t i = 0; levels > 0 && path.depth < DEPTH && i < COUNT(probes); i++)
        check_cover(policy, op, cover, child(path, probes[i]), levels - 1);
}

static void mark_named(const char *name, void *context)
{
    for (size_t i = 0; i < COUNT(probes); i++)
        if (strcmp(name, probes[i]) == 0)
            assert_int_equal(((int *)context)[i]++, 0);
}

TEST(a_cover_never_claims_more_than_is_decided)
{
    seed = 3;
    for (int round = 0; round < 1500; round++) {
        struct model model = random_model();
        scoped_free struct policy *policy = finish(builder_for(&model, true));
        struct path path = random_path(roll(3));
        enum op op = roll(3);
        check_cover(policy, op, policy_cover(policy, op, path.text), path, 3);

        int named[COUNT(probes)] = {0};
        enum cover others = policy_cover_children(policy, op, path.text, mark_named, named);
        for (size_t i = 0; i < COUNT(probes); i++) {
            struct path next = child(path, probes[i]);
            check_cover(policy, op, named[i] ? policy_cover(policy, op, next.text) : others, next,
                        2);
        }
    }
    assert_true(claims > 10000);
}

static void check_same(const struct policy *policy, struct path from, struct path to)
{
    for (enum op op = OP_READ; op <= OP_DELETE; op++)
        if (verdict_at(policy, op, from.text) != verdict_at(policy, op, to.text))
            report(policy, from.text, op, to.text);
    for (size_t i = 0; from.depth <= DEPTH && to.depth < DEPTH && i < COUNT(probes); i++)
        check_same(policy, child(from, probes[i]), child(to, probes[i]));
}

TEST(trees_that_are_called_the_same_are)
{
    unsigned same = 0;
    seed = 4;
    for (int round = 0; round < 3000; round++) {
        struct model model = random_model();
        scoped_free struct policy *policy = finish(builder_for(&model, true));
        struct path from = random_path(1 + roll(3)), to = random_path(1 + roll(2));
        assert_true(policy_same_beneath(policy, from.text, from.text));
        if (strcmp(from.text, to.text) != 0 && policy_same_beneath(policy, from.text, to.text)) {
            check_same(policy, from, to);
            same++;
        }
    }
    assert_true(same > 100);
}

/* A request has a fix that works, unless a rule stands in the way that no option can lift. */
static void check_fix(const struct policy *policy, const struct request *request, bool liftable)
{
    struct fix fix;
    policy_suggest(policy, request, &fix);
    struct builder *builder = builder_from_policy(policy);
    for (size_t i = 0; i < COUNT(fix.rules) && fix.rules[i]; i++)
        succeed(builder_add_option(builder, "allow", fix.rules[i], &problem));
    scoped_free struct policy *fixed = finish(builder);
    scoped_free char *target = request_target(request);
    if ((policy_decide(fixed, request).verdict == VERDICT_ALLOW) != liftable ||
        !fix.advice != liftable)
        report(policy, fix.rules[0] ? fix.rules[0] : "no fix", request->op, target);
    assert_true(!fix.options || text_is_printable(fix.options));
    fix_release(&fix);
}

TEST(every_fix_for_a_path_works)
{
    seed = 5;
    for (int round = 0; round < 400; round++) {
        struct model model = random_model();
        scoped_free struct policy *policy = finish(builder_for(&model, false));
        struct path path = random_path(1 + roll(DEPTH));
        struct request request = {.op = roll(3), .path = path.text};
        bool liftable = true;
        for (enum op op = OP_READ; op <= request.op; op++)
            liftable &= reference_section(&model, LAYER_ADMIN, op, &path) == VERDICT_ALLOW &&
                        reference_section(&model, LAYER_PROJECT, op, &path) == VERDICT_ALLOW;
        check_fix(policy, &request, liftable);
    }
}

static const char *const awkward[] = {"a",
                                      " ",
                                      "*",
                                      "?",
                                      "[",
                                      "]",
                                      "\\",
                                      "\"",
                                      "'",
                                      "$",
                                      ",",
                                      ";",
                                      "#",
                                      "{",
                                      "}",
                                      "\n",
                                      "\t",
                                      "~",
                                      "é",
                                      "\xff",
                                      "x41",
                                      "\xc2\xa0",
                                      "\xef\xbb\xbf",
                                      "–",
                                      "./a"};

TEST(any_name_can_be_spelled_and_fixed)
{
    scoped_free struct policy *policy = compile("[exec]\ndeny = * *\n[env]\ndeny = *\n");
    seed = 6;
    for (int round = 0; round < 400; round++) {
        char path[64], line[400];
        struct text text = text_start(path, sizeof path);
        text_add(&text, WORK "/_");
        add_random(&text, awkward, COUNT(awkward), 5);
        const char *word = path + sizeof WORK + 1;
        check_fix(policy, &(struct request){.op = OP_WRITE, .path = path}, true);
        check_fix(policy, &(struct request){.op = OP_ENV, .variable = word}, true);
        check_fix(policy,
                  &(struct request){.op = OP_EXEC,
                                    .path = path,
                                    .argv = (const char *[]){"x", word, "", word, NULL}},
                  true);

        scoped_free char *spelled = policy_spell_path(policy, path, true);
        snprintf(line, sizeof line, "[write]\nallow = %s ; why\n", spelled);
        scoped_free struct policy *written = compile(line);
        char pattern[200];
        struct text escaped = text_start(pattern, sizeof pattern);
        glob_add_escaped(&escaped, path);
        assert_string_equal(policy_rule(written, 0).pattern, pattern);
    }
}

TEST(lookups_and_fixes_agree_with_connections)
{
    static const char *const hosts[] = {"*",        "a.test",     "*.test",
                                        "10.0.0.1", "10.0.0.0/8", "localhost"};
    static const char *const ports[] = {"", ":1", ":2"};
    seed = 7;
    for (int round = 0; round < 500; round++) {
        char text[400] = "[connect]\n";
        for (size_t count = 1 + roll(6); count > 0; count--) {
            const char *key = PICK(keys), *protocol = roll(4) ? "" : "udp:", *host = PICK(hosts);
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s = %s%s%s\n", key,
                     protocol, host, PICK(ports));
        }
        scoped_free struct policy *policy = compile(text);
        struct request request = {.op = OP_CONNECT,
                                  .endpoint.name = roll(4) ? "a.test" : "localhost"};
        enum verdict loosest = VERDICT_DENY;
        for (int i = 0; i < 6; i++) {
            request.endpoint.port = 1 + i % 3;
            request.endpoint.udp = i / 3;
            enum verdict verdict = policy_decide(policy, &request).verdict;
            loosest = verdict < loosest ? verdict : loosest;
        }
        assert_int_equal(decide(policy, OP_CONNECT, request.endpoint.name).verdict, loosest);

        request.endpoint.port = 1 + roll(3);
        request.endpoint.udp = roll(2);
        request.endpoint.has_address = roll(2);
        memcpy(request.endpoint.address,
               (uint8_t[16]){[10] = 255, 255, roll(2) ? 10 : 127, 0, 0, 1}, 16);
        if (request.endpoint.address[12] == 10)
            request.endpoint.name = "a.test";
        check_fix(policy, &request, true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globs_agree_with_fnmatch),
        cmocka_unit_test(decisions_agree_with_the_reference),
        cmocka_unit_test(a_cover_never_claims_more_than_is_decided),
        cmocka_unit_test(trees_that_are_called_the_same_are),
        cmocka_unit_test(every_fix_for_a_path_works),
        cmocka_unit_test(any_name_can_be_spelled_and_fixed),
        cmocka_unit_test(lookups_and_fixes_agree_with_connections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
