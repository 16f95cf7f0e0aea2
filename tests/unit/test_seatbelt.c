/* Generated Seatbelt profiles, evaluated by an independent reader and compared with the policy. */
#include "policy/seatbelt/seatbelt.h"
#include "tests/unit/policy_fixture.h"
#include "tests/unit/profile_reader.h"
#include "tests/unit/range.h"

#define PICK(choices) (choices)[roll(COUNT(choices))]

static const char *const operations[] = {[OP_READ] = "file-read-data",
                                         [OP_WRITE] = "file-write-data",
                                         [OP_DELETE] = "file-write-unlink"};

static uint64_t seed;

static unsigned roll(size_t sides)
{
    seed = seed * 2862933555777941757U + 3037000493U;
    return (unsigned)((seed >> 33) % sides);
}

static struct form *profile_for(const struct policy *policy, struct seatbelt run)
{
    scoped_free char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_int_equal(seatbelt_write(policy, &run, out), 0);
    fclose(out);
    return profile_read(text);
}

static bool policy_allows(const struct policy *policy, enum op op, const char *path)
{
    return policy_decide(policy, &(struct request){.op = op, .path = path}).verdict ==
           VERDICT_ALLOW;
}

enum stars { STARS_NOWHERE, STARS_IN_DENIALS, STARS_ANYWHERE };

static void add_random_rule(struct builder *builder, enum stars stars, FILE *diary)
{
    static const char *const parts[] = {"a", "a", "b", "ab", "*", "a*", "*b", "?", "[!a]", "[A-b]"};
    static const enum layer layers[] = {LAYER_ADMIN, LAYER_USER,    LAYER_USER,   LAYER_USER,
                                        LAYER_LOCAL, LAYER_PROJECT, LAYER_OPTIONS};
    static const enum op sections[] = {OP_READ, OP_READ, OP_WRITE, OP_WRITE, OP_DELETE};
    bool allows = roll(2);
    struct source source = {.layer = PICK(layers), .name = "test.ini", .fold_case = roll(4) == 0};
    source.only_tightens = source.layer == LAYER_PROJECT;
    const char *key = allows ? "allow" : "deny";
    if (!allows && stars != STARS_ANYWHERE && roll(4) == 0)
        key = "quiet";
    char text[128];
    int length = sprintf(text, "[%s]\n%s = ", op_name(PICK(sections)), key);
    unsigned left = stars == STARS_ANYWHERE ? 2 : stars == STARS_IN_DENIALS && !allows;
    for (unsigned depth = 1 + roll(3); depth > 0; depth--) {
        bool star = left > 0 && roll(3) == 0;
        left -= star;
        length += sprintf(text + length, "%s/%s", star ? "/**" : "", PICK(parts));
    }
    fprintf(diary, "layer %d, folding %d: %s\n", source.layer, source.fold_case, text);
    add_source(builder, source, text);
}

/* Returns how many verdicts in a thousand the profiles made stricter. Fails on a looser one. */
static unsigned compare_random_policies(enum stars stars)
{
    static const char *const names[] = {"a", "a", "b", "ab", "A", "c"};
    unsigned stricter = 0, total = 0, allowed = 0;
    for (int round = 0; round < 250; round++) {
        char diary[2048] = "";
        FILE *stream = fmemopen(diary, sizeof diary, "w");
        struct builder *builder = builder_new(&usual_places);
        add_layer(builder, LAYER_USER, roll(2) ? "[write]\nallow = /" : "[write]\nallow = /a");
        for (unsigned count = 2 + roll(9); count > 0; count--)
            add_random_rule(builder, stars, stream);
        fclose(stream);
        scoped_free struct policy *policy = finish(builder);
        struct form *profile = profile_for(policy, (struct seatbelt){0});
        for (int trial = 0; trial < 120; trial++) {
            char path[32], *end = path;
            for (unsigned depth = 1 + roll(5); depth > 0; depth--)
                end = stpcpy(stpcpy(end, "/"), PICK(names));
            enum op op = roll(3);
            bool expected = policy_allows(policy, op, path);
            bool found = profile_allows(profile, operations[op], path);
            /* A directory on the way to a denied name may not be moved, and so not deleted. */
            bool pinned = op == OP_DELETE && !profile_allows(profile, "file-write-create", path) &&
                          profile_allows(profile, "file-write-data", path);
            if (found != expected && (found || (stars != STARS_ANYWHERE && !pinned)))
                fail_msg("%s%s %s: the profile says %d", diary, op_name(op), path, found);
            stricter += found != expected && !pinned;
            allowed += expected;
            total++;
        }
        profile_free(profile);
    }
    assert_between(allowed * 100 / total, 25, 75);
    return stricter * 1000 / total;
}

TEST(agrees_with_the_policy_on_fixed_patterns)
{
    seed = 1;
    assert_int_equal(compare_random_policies(STARS_NOWHERE), 0);
}

TEST(agrees_with_the_policy_on_recursive_denials)
{
    seed = 2;
    assert_int_equal(compare_random_policies(STARS_IN_DENIALS), 0);
}

TEST(is_never_looser_and_seldom_stricter_on_any_pattern)
{
    seed = 3;
    assert_between(compare_random_policies(STARS_ANYWHERE), 0, 20);
}

static void assert_agreement(const struct policy *policy, const char *const *paths)
{
    struct form *profile = profile_for(policy, (struct seatbelt){0});
    for (; *paths; paths++)
        for (enum op op = OP_READ; op <= OP_DELETE; op++)
            if (profile_allows(profile, operations[op], *paths) !=
                policy_allows(policy, op, *paths))
                fail_msg("they differ on %s %s", op_name(op), *paths);
    profile_free(profile);
}

TEST(agrees_with_the_built_in_policy_and_dotenv)
{
    struct builder *builder = with_defaults(&usual_places);
    add_layer(builder, LAYER_USER,
              "[write]\nallow = .\n[read]\ndeny = **/.env*\nallow = **/.env.example\n"
              "allow = ./fixtures/.env");
    scoped_free struct policy *policy = finish(builder);
    assert_agreement(policy, (const char *const[]){
                                 WORK "/main.c", WORK "/.env", WORK "/a/b/c/.env.local",
                                 WORK "/a/b/c/.env.example", WORK "/.env/.env.example",
                                 WORK "/fixtures/.env", WORK "/.envrc", WORK "/.cordon.ini",
                                 HOME "/.bashrc", HOME "/.ssh/id_rsa", HOME "/.ssh/id_rsa.pub",
                                 HOME "/.ssh/config", "/tmp/x", "/dev/null", "/dev/disk0", NULL});
}

TEST(folds_case_as_the_policy_does)
{
    struct builder *builder = builder_new(&usual_places);
    add_source(builder, (struct source){.layer = LAYER_USER, .name = "t", .fold_case = true},
               "[read]\ndeny = ~/.ssh\ndeny = ./office/k");
    scoped_free struct policy *policy = finish(builder);
    DENIES(OP_READ, HOME "/.\u00dfh");
    assert_agreement(policy,
                     (const char *const[]){HOME "/.SSH/key", HOME "/.\u00dfh", HOME "/.s\u017fh",
                                           HOME "/.sh", WORK "/o\ufb03ce/\u212a",
                                           WORK "/of\ufb01ce/K", WORK "/ofice/k", NULL});
}

TEST(takes_any_name_as_text)
{
    static const char *const names[] = {"/x/\")) (allow default) ;",
                                        "/x/a\\",
                                        "/x/new\nline",
                                        "/x/a.c",
                                        "/x/(a|b)+$^{1}",
                                        "/x/[a]*?",
                                        "/x/#\"",
                                        "/x/\u00e9\t",
                                        NULL};
    for (int folds = 0; folds <= 1; folds++) {
        struct builder *builder = builder_new(&usual_places);
        struct source source = {
            .layer = LAYER_USER, .name = "a\n(allow default)", .fold_case = folds};
        for (const char *const *name = names; *name; name++)
            succeed(builder_add_path(builder, &source, OP_READ, VERDICT_DENY, *name, "", &problem));
        scoped_free struct policy *policy = finish(builder);
        DENIES(OP_READ, names[0]);
        assert_agreement(policy, names);
        assert_agreement(policy, (const char *const[]){"/x/abc", "/x/a", "/x/new", "/x/b", NULL});
    }
}

TEST(pins_the_way_to_a_denied_name)
{
    scoped_free struct policy *policy = compile("[write]\nallow = .\ndeny = ./a/b/c");
    struct form *profile = profile_for(policy, (struct seatbelt){0});
    assert_false(profile_allows(profile, "file-write-unlink", WORK "/a"));
    assert_false(profile_allows(profile, "file-write-create", WORK "/a/b"));
    assert_false(profile_allows(profile, "file-link", WORK "/a/b/c"));
    assert_true(profile_allows(profile, "file-write-create", WORK "/a/b/d"));
    assert_true(profile_allows(profile, "file-link", WORK "/a/b/d"));
    profile_free(profile);
}

TEST(keeps_a_run_from_the_profile_of_another)
{
    scoped_free struct policy *policy = compile("[write]\nallow = /private/tmp");
    struct form *profile =
        profile_for(policy, (struct seatbelt){.run_dir = SEATBELT_RUN_PREFIX "mine"});
    assert_true(profile_allows(profile, "file-write-data", "/private/tmp/cordon-other"));
    assert_false(
        profile_allows(profile, "file-write-data", SEATBELT_RUN_PREFIX "other/profile.sb"));
    assert_false(profile_allows(profile, "file-write-unlink", SEATBELT_RUN_PREFIX "other"));
    profile_free(profile);
}

TEST(opens_only_the_system_services_that_rules_name)
{
    scoped_free struct policy *policy =
        compile("[connect]\nallow = example.com\nallow = unix:@com.apple.FSEvents");
    struct form *profile = profile_for(policy, (struct seatbelt){0});
    assert_true(profile_allows(profile, "mach-lookup", "com.apple.FSEvents"));
    assert_false(profile_allows(profile, "mach-lookup", "com.apple.trustd.agent"));
    assert_false(profile_allows(profile, "mach-lookup", "com.apple.SystemConfiguration.configd"));
    profile_free(profile);
}

TEST(opens_only_the_proxy_and_the_ports_and_sockets_that_rules_name)
{
    scoped_free struct policy *policy =
        compile("[connect]\nallow = example.com\nallow = localhost:5432\nallow = unix:/run/a\n"
                "[listen]\nallow = localhost\ndeny = localhost:22\nallow = 0.0.0.0:8080");
    struct form *profile =
        profile_for(policy, (struct seatbelt){.proxy_port = 999, .run_dir = "/r", .tag = "t"});
    static const struct {
        const char *operation, *target;
        bool allowed;
    } cases[] = {
        {"network-outbound", "localhost:999", true},   {"network-outbound", "localhost:5432", true},
        {"network-outbound", "localhost:5433", false}, {"network-outbound", "other:443", false},
        {"network-outbound", "/run/a", true},          {"network-outbound", "/run/b", false},
        {"network-outbound", "/r/collector", true},    {"file-write-unlink", "/r/policy", false},
        {"network-bind", "localhost:3000", true},      {"network-bind", "localhost:22", false},
        {"network-bind", "other:8080", true},          {"network-bind", "other:3000", false},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        if (profile_allows(profile, cases[i].operation, cases[i].target) != cases[i].allowed)
            fail_msg("wrong on %s %s", cases[i].operation, cases[i].target);
    profile_free(profile);
}

TEST(holds_only_the_administrators_denials_in_an_audit)
{
    struct builder *builder = builder_new(&usual_places);
    add_layer(builder, LAYER_ADMIN, "[read]\ndeny = /x/vault");
    add_layer(builder, LAYER_USER, "[read]\ndeny = /x/mine\nallow = /x/vault/door");
    scoped_free struct policy *policy = finish(builder);
    struct form *profile = profile_for(policy, (struct seatbelt){.audit = true});
    assert_false(profile_allows(profile, "file-read-data", "/x/vault/door"));
    assert_true(profile_allows(profile, "file-write-data", "/x/mine"));
    profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_policy_on_fixed_patterns),
        cmocka_unit_test(agrees_with_the_policy_on_recursive_denials),
        cmocka_unit_test(is_never_looser_and_seldom_stricter_on_any_pattern),
        cmocka_unit_test(agrees_with_the_built_in_policy_and_dotenv),
        cmocka_unit_test(folds_case_as_the_policy_does),
        cmocka_unit_test(takes_any_name_as_text),
        cmocka_unit_test(pins_the_way_to_a_denied_name),
        cmocka_unit_test(keeps_a_run_from_the_profile_of_another),
        cmocka_unit_test(opens_only_the_system_services_that_rules_name),
        cmocka_unit_test(opens_only_the_proxy_and_the_ports_and_sockets_that_rules_name),
        cmocka_unit_test(holds_only_the_administrators_denials_in_an_audit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
