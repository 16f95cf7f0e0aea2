/* What loading a policy takes from the file system: symlinks and included files. */
#include "tests/unit/policy_fixture.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static char root[PATH_MAX], home[PATH_MAX + 8], workspace[PATH_MAX + 16];
static const struct base_dirs dirs = {.workspace = workspace, .home = home};

/* A path in the scratch home, good until the next call. */
static const char *at(const char *name)
{
    static char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", home, name);
    return path;
}

/* Not under /tmp, where no link is believed. */
static int make_scratch(void **state)
{
    (void)state;
    char name[] = "/var/tmp/cordon-test.XXXXXX";
    if (!mkdtemp(name) || !realpath(name, root))
        return -1;
    snprintf(home, sizeof home, "%s/home", root);
    snprintf(workspace, sizeof workspace, "%s/work", home);
    return mkdir(home, 0700) || mkdir(workspace, 0700) ? -1 : 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path);
}

static int remove_scratch(void **state)
{
    (void)state;
    return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void link_to(const char *name, const char *target)
{
    assert_int_equal(symlink(target, at(name)), 0);
}

static void put(const char *name, const char *content)
{
    scoped_file FILE *file = fopen(at(name), "we");
    assert_non_null(file);
    fputs(content, file);
}

static struct policy *load(const char *text)
{
    struct builder *builder = with_defaults(&dirs);
    add_layer(builder, LAYER_USER, text);
    return finish(builder);
}

TEST(a_denied_link_denies_each_step_to_its_target)
{
    link_to(".bashrc", "work/step");
    link_to("work/step", "../work/dangling/bashrc");
    link_to("keys", "work/real keys");
    link_to(".netrc", "/dev/null");
    link_to(".aws", ".aws");
    scoped_free struct policy *policy =
        load("[read]\ndeny = ~/keys/*.pem\n[exec]\ndeny = ~/keys/x y\n");
    DENIES(OP_DELETE, at("work/step"));
    DENIES(OP_WRITE, at("work/dangling/bashrc"));
    assert_true(policy_rule(policy, decide(policy, OP_WRITE, at("work/step")).rule).derived);
    DENIES(OP_READ, at("work/real keys/a.pem"));
    ALLOWS(OP_READ, at("work/real keys/a.txt"));
    DENIES(OP_EXEC, at("work/real\\ keys/x y"));
    ALLOWS(OP_READ, "/dev/null");

    scoped_free struct policy *again = finish(builder_from_policy(policy));
    assert_int_equal(policy_rule_count(again), policy_rule_count(policy));
}

TEST(an_allow_follows_only_links_that_no_sandbox_could_plant)
{
    assert_int_equal(mkdir(at("disk"), 0700), 0);
    link_to(".cache", "disk");
    link_to("disk/planted", "../victim");
    link_to("work/out", "../victim");
    link_to("own", "victim");
    link_to("work/notes", "../.aws");
    scoped_free struct policy *policy =
        load("[write]\nallow = ~/.cache/pip\nallow = ~/.cache/planted\nallow = ./out/x\n"
             "allow = ~/own\n[read]\nallow = ./notes\nallow = ~/.cache/planted/../../work/notes\n");
    ALLOWS(OP_WRITE, at("disk/pip/x"));
    DENIES(OP_WRITE, at("victim/x"));
    DENIES(OP_READ, at(".aws/credentials"));
}

TEST(a_planted_link_does_not_turn_a_denial_into_a_question)
{
    link_to("work/data", "../.aws");
    link_to("work/more", "../notes");
    scoped_free struct policy *policy = load("[read]\nask = ./data\nask = ./more\n");
    DENIES(OP_READ, at(".aws/credentials"));
    ASKS(OP_READ, at("notes"));
}

static int add_file(struct builder *builder, const char *name)
{
    return builder_add_file(builder, &(struct source){.layer = LAYER_PROJECT}, at(name), &problem);
}

TEST(an_included_file_counts_and_is_protected)
{
    put("work/a.ini", "[policy]\ninclude = ./b.ini\n[write]\nallow = ~/a\n");
    put("work/b.ini", "[write]\nallow = ~/b\n");
    struct builder *builder = with_defaults(&dirs);
    succeed(add_file(builder, "work/a.ini"));
    scoped_free struct policy *policy = finish(builder);
    ALLOWS(OP_WRITE, at("a"));
    ALLOWS(OP_WRITE, at("b"));
    DENIES(OP_WRITE, at("work/b.ini"));
}

TEST(trust_does_not_pass_to_an_included_file)
{
    put("work/.cordon.ini", "[policy]\ninclude = b.ini, python\n");
    put("work/b.ini", "[write]\nallow = ~/b\ndeny = ./c\n");
    struct builder *builder = with_defaults(&dirs);
    succeed(add_file(builder, "work/.cordon.ini"));
    scoped_free struct policy *policy = finish(builder);
    DENIES(OP_WRITE, at("b"));
    DENIES(OP_WRITE, at("work/c"));
    ALLOWS(OP_WRITE, at(".cache/pip"));
}

static void fails_with(const char *name, int error, const char *message)
{
    struct builder *builder = builder_new(&dirs);
    assert_int_equal(add_file(builder, name), -error);
    assert_contains(problem.text, message);
    builder_free(builder);
}

TEST(bad_includes_name_their_line)
{
    put("a.ini", "[policy]\ninclude = b.ini\n");
    fails_with("a.ini", ENOENT, "a.ini:2: ");
    put("b.ini", "\n[policy]\ninclude = a.ini\n");
    fails_with("a.ini", ELOOP, "b.ini:3: ");
    put("b.ini", "password dummy-secret\n");
    fails_with("a.ini", EINVAL, "b.ini:1: ");
    assert_null(strstr(problem.text, "dummy-secret"));
    assert_int_equal(unlink(at("b.ini")) || mkfifo(at("b.ini"), 0600), 0);
    fails_with("a.ini", EINVAL, "not a regular file");

    for (int i = 0; i <= POLICY_INCLUDE_DEPTH_LIMIT; i++) {
        char name[16], content[48];
        snprintf(name, sizeof name, "%d.ini", i);
        snprintf(content, sizeof content, "[policy]\ninclude = %d.ini\n", i + 1);
        put(name, content);
    }
    fails_with("0.ini", E2BIG, "more than 16 deep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_denied_link_denies_each_step_to_its_target, make_scratch,
                                        remove_scratch),
        cmocka_unit_test_setup_teardown(an_allow_follows_only_links_that_no_sandbox_could_plant,
                                        make_scratch, remove_scratch),
        cmocka_unit_test_setup_teardown(a_planted_link_does_not_turn_a_denial_into_a_question,
                                        make_scratch, remove_scratch),
        cmocka_unit_test_setup_teardown(an_included_file_counts_and_is_protected, make_scratch,
                                        remove_scratch),
        cmocka_unit_test_setup_teardown(trust_does_not_pass_to_an_included_file, make_scratch,
                                        remove_scratch),
        cmocka_unit_test_setup_teardown(bad_includes_name_their_line, make_scratch, remove_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
