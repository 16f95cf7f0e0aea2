/* What the built-in layer and the presets allow, deny and suggest. */
#include "tests/unit/policy_fixture.h"

static struct builder *with_repository(const char *directory)
{
    struct builder *builder = with_defaults(&usual_places);
    struct source source = {.layer = LAYER_BUILTIN, .base = directory};
    succeed(builder_add_preset(builder, &source, "repository", &problem));
    return builder;
}

TEST(the_built_in_layer)
{
    scoped_free struct policy *policy = finish(with_defaults(&usual_places));
    DENIES(OP_READ, HOME "/.ssh/id_ed25519");
    ALLOWS(OP_READ, HOME "/.ssh/id_ed25519.pub");
    ALLOWS(OP_READ, HOME "/.ssh/known_hosts");
    DENIES(OP_READ, "/dev/sda");
    DENIES(OP_READ, "/dev/pts/0");
    DENIES(OP_WRITE, "/dev/pts/0");
    ALLOWS(OP_WRITE, "/dev/null");
    ALLOWS(OP_WRITE, WORK "/.git/hooks/new");
    DENIES(OP_WRITE, WORK "/HEAD");
    DENIES(OP_CONNECT, "localhost:80");
    DENIES(OP_ENV, "npm_config__authToken");
    ALLOWS(OP_ENV, "TOKENIZERS_PARALLELISM");
    ALLOWS(OP_ENV, "PWD");
    struct rule rule = policy_rule(policy, decide(policy, OP_WRITE, HOME "/.bashrc").rule);
    assert_string_equal(rule.file, "built-in protect");
    assert_string_equal(rule.text, "deny = ~/.bashrc");
}

TEST(large_trees_are_wholly_readable_under_every_preset_but_dotenv)
{
    static const char *const trees[] = {"/usr", "/etc", "/proc", "/sys", "/tmp", (WORK)};
    const struct preset *preset;
    for (size_t i = 0; (preset = preset_at(i)); i++) {
        struct builder *builder = with_defaults(&usual_places);
        succeed(builder_add_preset(builder, &(struct source){0}, preset->name, &problem));
        scoped_free struct policy *policy = finish(builder);
        if (strncmp(preset->name, "dotenv", strlen("dotenv")) == 0) {
            assert_int_equal(policy_cover(policy, OP_READ, WORK), COVER_DEEP);
            continue;
        }
        for (size_t tree = 0; tree < COUNT(trees); tree++)
            assert_int_equal(policy_cover(policy, OP_READ, trees[tree]), COVER_ALL);
        for (int number = 0; number < policy_rule_count(policy); number++) {
            struct rule rule = policy_rule(policy, number);
            if (rule.op == OP_WRITE && rule.verdict == VERDICT_ALLOW)
                assert_int_equal(policy_cover(policy, OP_READ, rule.pattern), COVER_ALL);
        }
    }
}

static bool writable(struct base_dirs dirs, const char *path)
{
    scoped_free struct policy *policy = finish(with_defaults(&dirs));
    return decide(policy, OP_WRITE, path).verdict == VERDICT_ALLOW;
}

TEST(the_home_is_never_writable_by_accident)
{
    struct base_dirs dirs = {.workspace = HOME, .home = HOME};
    assert_false(writable(dirs, HOME "/x"));
    dirs.workspace_named = true;
    assert_true(writable(dirs, HOME "/x"));
    assert_false(writable(dirs, HOME "/.bashrc"));

    dirs = (struct base_dirs){.workspace = WORK, .home = HOME, .tmpdir = "/cordon-test"};
    assert_false(writable(dirs, "/cordon-test/x"));
    dirs.tmpdir = HOME "/tmp";
    assert_true(writable(dirs, HOME "/tmp/x"));

    dirs = (struct base_dirs){.workspace = "/tmp/cordon-test/work", .home = "/tmp/cordon-test"};
    assert_false(writable(dirs, "/tmp/cordon-test/x"));
    assert_true(writable(dirs, "/tmp/cordon-test/work/x"));
}

TEST(a_repository_is_an_allow_list)
{
    scoped_free struct policy *policy = finish(with_repository(WORK "/.git"));
    ALLOWS(OP_WRITE, WORK "/.git/index.lock");
    ALLOWS(OP_DELETE, WORK "/.git/objects/ab/cd");
    DENIES(OP_WRITE, WORK "/.git/hooks/pre-commit");
    DENIES(OP_WRITE, WORK "/.git/config.lock");
    DENIES(OP_WRITE, WORK "/.git/commondir");
    DENIES(OP_WRITE, WORK "/.git/something-new");
    DENIES(OP_DELETE, WORK "/.git");
}

TEST(allowing_the_configuration_allows_its_lock)
{
    scoped_free struct policy *before = finish(with_repository(WORK "/.git"));
    struct fix fix;
    policy_suggest(before, &(struct request){.op = OP_WRITE, .path = WORK "/.git/config.lock"},
                   &fix);
    assert_string_equal(fix.options, "--allow write=./.git/config");
    struct builder *builder = builder_from_policy(before);
    succeed(builder_add_option(builder, "allow", fix.rules[0], &problem));
    scoped_free struct policy *policy = finish(builder);
    ALLOWS(OP_WRITE, WORK "/.git/config.lock");
    ALLOWS(OP_WRITE, WORK "/.git/config");
    fix_release(&fix);
}

TEST(built_in_exceptions_yield_to_the_users_denials)
{
    static const char *const directories[] = {WORK "/.git", HOME "/main/.git"};
    for (size_t i = 0; i < COUNT(directories); i++) {
        char objects[100];
        snprintf(objects, sizeof objects, "%s/objects", directories[i]);
        struct builder *builder = with_repository(directories[i]);
        add_layer(builder, LAYER_USER, "[write]\ndeny = ~\n[read]\ndeny = ~/.ssh\n");
        struct policy *policy;
        succeed(builder_finish(builder, &policy, &problem));
        DENIES(OP_READ, HOME "/.ssh/config");
        ALLOWS(OP_WRITE, WORK "/.git/objects");
        free(policy);
        builder_free(builder);

        builder = with_repository(directories[i]);
        add_layer(builder, LAYER_USER, "[policy]\ninclude = readonly\n");
        policy = finish(builder);
        DENIES(OP_WRITE, objects);
        assert_string_equal(policy_rule(policy, decide(policy, OP_WRITE, objects).rule).file,
                            "preset readonly");
        free(policy);
    }
}

TEST(xdg_variables_move_the_presets_rules)
{
    setenv("XDG_CONFIG_HOME", "/cordon-test/$config/", 1);
    scoped_free struct policy *policy = finish(with_defaults(&usual_places));
    unsetenv("XDG_CONFIG_HOME");
    DENIES(OP_READ, "/cordon-test/$config/gh/hosts.yml");
    DENIES(OP_READ, HOME "/.config/gh/hosts.yml");
}

static const char *preset_for(struct request request)
{
    scoped_free struct policy *policy = finish(with_defaults(&usual_places));
    struct fix fix;
    policy_suggest(policy, &request, &fix);
    const char *preset = fix.preset;
    fix_release(&fix);
    return preset ? preset : "none";
}

TEST(a_fix_names_the_preset_that_would_do)
{
    struct request request = {.op = OP_WRITE, .path = HOME "/.npm", .makes_directory = true};
    assert_string_equal(preset_for(request), "node");
    request.path = HOME "/.cache";
    assert_string_equal(preset_for(request), "none");
    request.argv = (const char *[]){"/usr/bin/go", "build", NULL};
    assert_string_equal(preset_for(request), "go");
}

TEST(a_hostile_name_gets_no_wider_fix)
{
    static const char *const names[] = {"*", "*.com", "10.0.0.0/8", "udp:a.test", "unix", "a b"};
    scoped_free struct policy *policy = finish(with_defaults(&usual_places));
    for (size_t i = 0; i < COUNT(names); i++) {
        struct fix fix;
        struct request request = {.op = OP_CONNECT, .endpoint = {.name = names[i], .port = 80}};
        policy_suggest(policy, &request, &fix);
        assert_null(fix.options);
        assert_non_null(fix.advice);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_layer),
        cmocka_unit_test(large_trees_are_wholly_readable_under_every_preset_but_dotenv),
        cmocka_unit_test(the_home_is_never_writable_by_accident),
        cmocka_unit_test(a_repository_is_an_allow_list),
        cmocka_unit_test(allowing_the_configuration_allows_its_lock),
        cmocka_unit_test(built_in_exceptions_yield_to_the_users_denials),
        cmocka_unit_test(xdg_variables_move_the_presets_rules),
        cmocka_unit_test(a_fix_names_the_preset_that_would_do),
        cmocka_unit_test(a_hostile_name_gets_no_wider_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
