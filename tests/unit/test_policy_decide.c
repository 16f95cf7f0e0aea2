/* The precedence of rules in each section, and between layers. */
#include "policy/match/hosts.h"
#include "tests/unit/policy_fixture.h"

TEST(the_deepest_match_wins_then_the_most_literal_then_the_latest)
{
    scoped_free struct policy *policy = compile("[read]\n"
                                                "allow = ./.env.example\n"
                                                "deny = **/.env*\n"
                                                "deny = ~/.aws\n"
                                                "allow = ~/\n"
                                                "allow = ~/*\n"
                                                "deny = ./tie\n"
                                                "ask = ./tie/**\n");
    DENIES(OP_READ, WORK "/a/b/.env.local/x");
    ALLOWS(OP_READ, WORK "/.env.example");
    DENIES(OP_READ, HOME "/.aws/credentials");
    ALLOWS(OP_READ, HOME "/.aws2");
    ASKS(OP_READ, WORK "/tie");
}

TEST(stars_do_not_reach_into_a_stricter_directory)
{
    scoped_free struct policy *policy = compile("[read]\ndeny = ./secret\nallow = **/*.md\n"
                                                "ask = **/*.txt\nallow = ./secret/**/open\n");
    DENIES(OP_READ, WORK "/secret/a.md");
    DENIES(OP_READ, WORK "/secret/a.txt");
    ASKS(OP_READ, WORK "/other/a.txt");
    ALLOWS(OP_READ, WORK "/secret/deep/open");
}

TEST(writing_needs_reading_and_deleting_needs_both)
{
    scoped_free struct policy *policy =
        compile("[write]\nallow = .\n[read]\ndeny = ./key\n[delete]\nask = ./data\nallow = /\n");
    assert_int_equal(decide(policy, OP_WRITE, WORK "/key").section, OP_READ);
    DENIES(OP_DELETE, WORK "/key");
    ALLOWS(OP_WRITE, WORK "/data/x");
    ASKS(OP_DELETE, WORK "/data/x");
    DENIES(OP_DELETE, HOME "/x");
    assert_int_equal(decide(policy, OP_DELETE, HOME "/x").section, OP_WRITE);
}

static enum verdict making(const struct policy *policy, bool directory, const char *path)
{
    struct request request = {
        .op = OP_WRITE, .path = path, .makes_directory = directory, .makes_symlink = !directory};
    return policy_decide(policy, &request).verdict;
}

TEST(a_missing_parent_of_an_allowed_path_may_be_made)
{
    scoped_free struct policy *policy =
        compile("[write]\nallow = ~/.cache/pip\nallow = ~/no/x\ndeny = ~/no\nallow = /srv/*/x\n");
    assert_int_equal(making(policy, true, HOME "/.cache"), VERDICT_ALLOW);
    DENIES(OP_WRITE, HOME "/.cache");
    assert_int_equal(making(policy, true, HOME "/.cache/other"), VERDICT_DENY);
    assert_int_equal(making(policy, true, HOME "/no"), VERDICT_DENY);
    assert_int_equal(making(policy, true, "/srv/any"), VERDICT_DENY);
}

TEST(no_symlink_stands_on_the_way_to_a_denied_name)
{
    scoped_free struct policy *policy =
        compile("[write]\nallow = .\ndeny = ./.claude/settings.json\n[read]\ndeny = **/.env\n"
                "deny = **/.git/hooks\n[delete]\ndeny = ./data/keep\n");
    assert_int_equal(making(policy, false, WORK "/.claude"), VERDICT_DENY);
    assert_int_equal(making(policy, false, WORK "/data"), VERDICT_DENY);
    assert_int_equal(making(policy, false, WORK "/sub/.git"), VERDICT_DENY);
    assert_int_equal(making(policy, false, WORK "/sub/link"), VERDICT_ALLOW);
    assert_int_equal(making(policy, true, WORK "/.claude"), VERDICT_ALLOW);
}

TEST(only_a_wildcard_that_names_a_link_objects_to_following_it)
{
    scoped_free struct policy *policy = compile("[read]\ndeny = **/.env\ndeny = ./plain\n");
    assert_int_equal(policy_decide_link(policy, OP_WRITE, WORK "/a/.env").verdict, VERDICT_DENY);
    assert_int_equal(policy_decide_link(policy, OP_READ, WORK "/.env/a").verdict, VERDICT_ALLOW);
    assert_int_equal(policy_decide_link(policy, OP_WRITE, WORK "/plain").verdict, VERDICT_ALLOW);
}

static void ignore_child(const char *name, void *context)
{
    (void)name;
    (void)context;
}

TEST(denials_fold_case_where_the_file_system_does)
{
    struct base_dirs dirs = usual_places;
    dirs.fold_case = true;
    scoped_free struct policy *policy = finish(with_defaults(&dirs));
    DENIES(OP_WRITE, WORK "/.VSCode/tasks.json");
    DENIES(OP_READ, "/CORDON-test/me/.ßh/id_rsa");
    ALLOWS(OP_WRITE, WORK "/Readme");
    assert_int_equal(policy_cover_children(policy, OP_WRITE, WORK, ignore_child, NULL),
                     COVER_MIXED);
}

TEST(too_many_patterns_at_once_fail_closed)
{
    struct builder *builder = builder_new(&usual_places);
    for (int i = 0; i < 300; i++) {
        char text[64];
        snprintf(text, sizeof text, "[read]\ndeny = ./[a%d]/key%d\n", i, i);
        add_layer(builder, LAYER_USER, text);
    }
    scoped_free struct policy *policy = finish(builder);
    DENIES(OP_READ, WORK "/a/key0");
    DENIES(OP_READ, WORK "/a/key299");
    ALLOWS(OP_READ, WORK "/b/key0");
}

TEST(hostile_patterns_and_paths_end)
{
    scoped_free struct policy *policy =
        compile("[read]\ndeny = /**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/a/**/b\n"
                "deny = /*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b*\n");
    char path[4001] = "";
    for (size_t i = 0; i < sizeof path - 1; i++)
        path[i] = i == 0 || (i > 250 && i % 2 == 0) ? '/' : 'a';
    ALLOWS(OP_READ, path);
    path[sizeof path - 2] = 'b';
    DENIES(OP_READ, path);
}

TEST(programs_match_by_name_path_and_arguments)
{
    scoped_free struct policy *policy = compile("[exec]\n"
                                                "deny = git push --force*\n"
                                                "allow = git push --force-with-lease\n"
                                                "deny = ./bin\n"
                                                "deny = echo \"a  b\"\n"
                                                "[read]\ndeny = /cordon-test/hidden\n");
    DENIES(OP_EXEC, "git -C x push origin --force");
    ALLOWS(OP_EXEC, "git --force push");
    ALLOWS(OP_EXEC, "git push --force-with-lease origin");
    DENIES(OP_EXEC, "git -C x push --force-with-lease");
    DENIES(OP_EXEC, WORK "/bin/tool");
    DENIES(OP_EXEC, "echo 'a  b'");
    ALLOWS(OP_EXEC, "echo a b");
    assert_int_equal(decide(policy, OP_EXEC, "/cordon-test/hidden/x").section, OP_READ);
    assert_true(policy_has(policy, TRAIT_LIMITS_EXEC));
}

static enum verdict running(const struct policy *policy, const char *path, const char *invoked,
                            const char *name)
{
    struct request request = {
        .op = OP_EXEC, .path = path, .invoked = invoked, .argv = (const char *[]){name, NULL}};
    return policy_decide(policy, &request).verdict;
}

TEST(a_false_first_argument_gains_nothing)
{
    scoped_free struct policy *policy = compile("[exec]\nask = *\ndeny = rm\nallow = sh\n");
    assert_int_equal(running(policy, "/x/busybox", NULL, "rm"), VERDICT_DENY);
    assert_int_equal(running(policy, "/x/busybox", "/x/rm", "x"), VERDICT_DENY);
    assert_int_equal(running(policy, "/x/rm", "/x/rm", "sh"), VERDICT_DENY);
    assert_int_equal(running(policy, "/x/dash", "/x/sh", "sh"), VERDICT_ALLOW);
    assert_int_equal(running(policy, "/x/curl", "/x/curl", NULL), VERDICT_ASK);
}

TEST(hosts_rank_by_closeness_then_port)
{
    scoped_free struct policy *policy = compile("[connect]\n"
                                                "allow = *.Example.com.\n"
                                                "deny = *.ads.example.com\n"
                                                "allow = ok.ads.example.com:443\n"
                                                "deny = *:25\n"
                                                "allow = mail.example.com:25\n"
                                                "allow = 10.0.0.0/8\n"
                                                "deny = 10.1.128.0/17\n"
                                                "allow = [fd00::]/8:80\n"
                                                "allow = udp:[::1]:53\n"
                                                "allow = localhost:5432\n");
    ALLOWS(OP_CONNECT, "a.b.EXAMPLE.com.:80");
    DENIES(OP_CONNECT, "example.com:80");
    DENIES(OP_CONNECT, "badexample.com:80");
    DENIES(OP_CONNECT, "udp:a.example.com:80");
    DENIES(OP_CONNECT, "ok.ads.example.com:80");
    ALLOWS(OP_CONNECT, "ok.ads.example.com:443");
    DENIES(OP_CONNECT, "www.example.com:25");
    ALLOWS(OP_CONNECT, "mail.example.com:25");
    ALLOWS(OP_CONNECT, "[::ffff:10.1.127.255]:1");
    DENIES(OP_CONNECT, "10.1.128.0:1");
    ALLOWS(OP_CONNECT, "[fd12::1]:80");
    ALLOWS(OP_CONNECT, "udp:[::1]:53");
    DENIES(OP_CONNECT, "[::1]:53");
    ALLOWS(OP_CONNECT, "[::1]:5432");
    ALLOWS(OP_CONNECT, "0.0.0.0:5432");
    ALLOWS(OP_CONNECT, "localhost:5432");
    assert_true(policy_has(policy, TRAIT_ALLOWS_UDP) && policy_has(policy, TRAIT_ALLOWS_HOSTS));

    ALLOWS(OP_CONNECT, "ok.ads.example.com");
    ALLOWS(OP_CONNECT, "localhost");
    DENIES(OP_CONNECT, "no.ads.example.com");
}

static struct decision reaching(const struct policy *policy, const char *name, const char *address,
                                bool own)
{
    struct request request = {
        .op = OP_CONNECT,
        .endpoint = {.name = name, .has_address = true, .own_address = own, .port = 80}};
    assert_true(address_parse(address, request.endpoint.address));
    return policy_decide(policy, &request);
}

TEST(an_allowed_name_does_not_open_a_local_or_denied_address)
{
    scoped_free struct policy *policy =
        compile("[connect]\nallow = a.test\ndeny = 192.0.2.0/28\nallow = 127.0.0.2\n");
    static const char *const local[] = {"127.0.0.1", "::1",         "0.0.0.0",
                                        "::",        "169.254.1.1", "fe80::1"};
    for (size_t i = 0; i < COUNT(local); i++) {
        struct decision decision = reaching(policy, "a.test", local[i], false);
        assert_true(decision.verdict == VERDICT_DENY && decision.local_name);
    }
    assert_true(reaching(policy, "a.test", "192.0.2.99", true).local_name);
    assert_int_equal(reaching(policy, "A.test.", "192.0.2.99", false).verdict, VERDICT_ALLOW);
    assert_int_equal(reaching(policy, "a.test", "192.0.2.1", false).verdict, VERDICT_DENY);
    assert_int_equal(reaching(policy, "a.test", "127.0.0.2", false).verdict, VERDICT_ALLOW);
}

TEST(unix_sockets_match_by_path_or_abstract_name)
{
    struct builder *builder = with_defaults(&usual_places);
    add_layer(builder, LAYER_USER,
              "[connect]\nallow = unix:~/run/*.sock\nallow = unix:@db/*\n"
              "[listen]\nallow = unix:~/run\nallow = unix:./.vscode\ndeny = unix:./no.sock\n"
              "allow = 0.0.0.0:8080\n");
    scoped_free struct policy *policy = finish(builder);
    ALLOWS(OP_CONNECT, "unix:" HOME "/run/db.sock");
    ALLOWS(OP_CONNECT, "unix:@db/1");
    DENIES(OP_CONNECT, "unix:" WORK "/x.sock");
    assert_false(policy_has(policy, TRAIT_ALLOWS_HOSTS) || policy_has(policy, TRAIT_ALLOWS_UDP));
    ALLOWS(OP_LISTEN, "unix:" WORK "/x.sock");
    ALLOWS(OP_LISTEN, "unix:" HOME "/run/x.sock");
    DENIES(OP_LISTEN, "unix:" HOME "/x.sock");
    DENIES(OP_LISTEN, "unix:" WORK "/no.sock");
    DENIES(OP_LISTEN, "unix:" WORK "/.vscode/x");
    ALLOWS(OP_LISTEN, "[::1]:80");
    ALLOWS(OP_LISTEN, "[::]:8080");
    DENIES(OP_LISTEN, "0.0.0.0:80");
}

TEST(the_administrator_and_the_options_are_also_judged_alone)
{
    struct builder *builder = with_defaults(&usual_places);
    add_layer(builder, LAYER_ADMIN,
              "[read]\ndeny = /srv\nallow = /srv/open\n[connect]\ndeny = *.test\n");
    add_layer(builder, LAYER_USER,
              "[read]\nallow = /srv/deep\nallow = ./a/deep\n[connect]\nallow = a.test\n");
    succeed(builder_add_option(builder, "deny", "read=a", &problem));
    succeed(builder_add_option(builder, "allow", "read=a/open", &problem));
    scoped_free struct policy *policy = finish(builder);
    assert_true(decide(policy, OP_WRITE, "/srv/deep/x").mandatory);
    assert_true(decide(policy, OP_CONNECT, "a.test:1").mandatory);
    assert_true(decide(policy, OP_CONNECT, "a.test").mandatory);
    ALLOWS(OP_READ, "/srv/open/x");
    DENIES(OP_READ, WORK "/a/deep");
    assert_false(decide(policy, OP_READ, WORK "/a/deep").mandatory);
    ALLOWS(OP_READ, WORK "/a/open");
    assert_true(policy_has(policy, TRAIT_ADMIN_LIMITS_READS));
}

TEST(an_untrusted_file_only_tightens)
{
    struct builder *builder = with_defaults(&usual_places);
    add_source(builder, (struct source){.layer = LAYER_PROJECT, .only_tightens = true},
               "[policy]\nmode = audit\ncontainer = x\ninclude = claude\n"
               "[read]\nask = ~/.aws\nallow = ~/.ssh\ndeny = ./a\nallow = ./a/b\n"
               "[write]\nask = ~\n[connect]\nask = udp:*\n[listen]\nallow = unix:/srv\n");
    scoped_free struct policy *policy = finish(builder);
    DENIES(OP_READ, HOME "/.aws");
    DENIES(OP_READ, HOME "/.ssh/id_rsa");
    DENIES(OP_WRITE, HOME "/.claude/x");
    DENIES(OP_READ, WORK "/a/x");
    ALLOWS(OP_READ, WORK "/a/b");
    DENIES(OP_CONNECT, "udp:a.test:1");
    DENIES(OP_LISTEN, "unix:/srv/x");
    assert_false(policy_audits(policy) || policy_container(policy) ||
                 policy_has(policy, TRAIT_ALLOWS_UDP));
}

TEST(a_copied_block_is_the_same_policy)
{
    scoped_free struct policy *original = compile("[read]\nquiet = ./a ; why\n");
    size_t size = policy_size(original);
    scoped_free char *block = memcpy(malloc(size), original, size);
    assert_null(policy_from_block(block, size - 1));
    const struct policy *policy = policy_from_block(block, size);
    assert_true(decide(policy, OP_READ, WORK "/a").quiet);
    assert_string_equal(policy_rule(policy, 0).reason, "why");
    block[0]++;
    assert_null(policy_from_block(block, size));
}

TEST(matches_say_why_each_rule_won_or_lost)
{
    scoped_free struct policy *policy =
        compile("[read]\nallow = /\ndeny = ./a\nallow = **/*.md\ndeny = ./other\n");
    struct request request = {.op = OP_READ, .path = WORK "/a/x.md"};
    struct match matches[4];
    assert_int_equal(policy_matches(policy, &request, matches, 1), 3);
    assert_int_equal(policy_matches(policy, &request, matches, 4), 3);
    assert_true(matches[0].won && matches[0].rule == 1 && !matches[1].won);
    assert_contains(matches[1].why, "does not reach");
    assert_contains(matches[2].why, "deeper");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_deepest_match_wins_then_the_most_literal_then_the_latest),
        cmocka_unit_test(stars_do_not_reach_into_a_stricter_directory),
        cmocka_unit_test(writing_needs_reading_and_deleting_needs_both),
        cmocka_unit_test(a_missing_parent_of_an_allowed_path_may_be_made),
        cmocka_unit_test(no_symlink_stands_on_the_way_to_a_denied_name),
        cmocka_unit_test(only_a_wildcard_that_names_a_link_objects_to_following_it),
        cmocka_unit_test(denials_fold_case_where_the_file_system_does),
        cmocka_unit_test(too_many_patterns_at_once_fail_closed),
        cmocka_unit_test(hostile_patterns_and_paths_end),
        cmocka_unit_test(programs_match_by_name_path_and_arguments),
        cmocka_unit_test(a_false_first_argument_gains_nothing),
        cmocka_unit_test(hosts_rank_by_closeness_then_port),
        cmocka_unit_test(an_allowed_name_does_not_open_a_local_or_denied_address),
        cmocka_unit_test(unix_sockets_match_by_path_or_abstract_name),
        cmocka_unit_test(the_administrator_and_the_options_are_also_judged_alone),
        cmocka_unit_test(an_untrusted_file_only_tightens),
        cmocka_unit_test(a_copied_block_is_the_same_policy),
        cmocka_unit_test(matches_say_why_each_rule_won_or_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
