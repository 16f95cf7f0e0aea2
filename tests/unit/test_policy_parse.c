/* Policy text: the forms that mean the same, and the errors with their remedies. */
#include "policy/base/text.h"
#include "tests/unit/policy_fixture.h"

static void refuses(const char *text, size_t size, const char *message)
{
    struct builder *builder = builder_new(&usual_places);
    struct source source = {.layer = LAYER_USER, .name = "p.ini"};
    if (builder_add_text(builder, &source, text, size, &problem) == 0)
        fail_msg("accepted: %.200s", text);
    assert_contains(problem.text, message);
    assert_true(text_is_printable(problem.text));
    builder_free(builder);
}

TEST(untidy_files_mean_what_the_clean_one_does)
{
    static const char *const forms[] = {
        "[read]\ndeny = ./a ; why\ndeny = ./b\n",
        "\xef\xbb\xbf[read]\r\ndeny = ./a ; why\r\ndeny = ./b",
        "[read]\rdeny = ./a ; why\rdeny = ./b\r",
        "  [ READ ] # note\n\tDeny=./a\t#why \n      DENY :  \"./b\"  \n",
        "[write]\n; [exec]\n[read]\ndeny = ./a/ ; why\n\n[read]\ndeny = ./c/../b/**\n",
    };
    for (size_t i = 0; i < COUNT(forms); i++) {
        scoped_free struct policy *policy = compile(forms[i]);
        assert_int_equal(policy_rule_count(policy), 2);
        assert_int_equal(policy_rule(policy, 0).op, OP_READ);
        assert_string_equal(policy_rule(policy, 0).pattern, WORK "/a");
        assert_string_equal(policy_rule(policy, 0).reason, "why");
        assert_string_equal(policy_rule(policy, 1).pattern, WORK "/b");
    }
}

TEST(a_long_line_is_neither_cut_nor_joined)
{
    char path[4001] = "", text[12100];
    for (size_t i = 0; i < sizeof path - 1; i++)
        path[i] = i % 100 ? 'x' : '/';
    snprintf(text, sizeof text, "[read]\n; %s\ndeny%300s= %s\ndeny = ./b\n", path, "", path);
    scoped_free struct policy *policy = compile(text);
    assert_string_equal(policy_rule(policy, 0).pattern, path);
    assert_int_equal(policy_rule(policy, 1).line, 4);
}

TEST(quotes_and_backslashes_protect)
{
    scoped_free struct policy *policy =
        compile("[read]\ndeny = \"./a ; $b, c\" ; why\ndeny = ./\\*\ndeny = ./x#y;z\n"
                "deny = ./My Files\ndeny = ./new\\x0aline\ndeny = ./[!a-c][[:digit:]]?\n");
    DENIES(OP_READ, WORK "/a ; $b, c");
    DENIES(OP_READ, WORK "/*");
    ALLOWS(OP_READ, WORK "/other");
    DENIES(OP_READ, WORK "/x#y;z");
    DENIES(OP_READ, WORK "/My Files");
    DENIES(OP_READ, WORK "/new\nline");
    DENIES(OP_READ, WORK "/d1é");
    ALLOWS(OP_READ, WORK "/b1é");
}

TEST(wildcards_in_the_names_of_places_are_literal)
{
    struct builder *builder =
        with_defaults(&(struct base_dirs){.workspace = "/cordon-test/[a] *", .home = HOME});
    add_layer(builder, LAYER_USER, "[exec]\ndeny = ./tool x\n");
    scoped_free struct policy *policy = finish(builder);
    ALLOWS(OP_WRITE, "/cordon-test/[a] */x");
    DENIES(OP_WRITE, "/cordon-test/[a] */.envrc");
    DENIES(OP_WRITE, "/cordon-test/a b/x");
    DENIES(OP_EXEC, "'/cordon-test/[a] */tool' x");
}

TEST(what_might_protect_nothing_is_an_error)
{
    static const char *const cases[][2] = {
        {"[read]\n\nalow = /a", "p.ini:3: unknown key 'alow'; did you mean 'allow'?"},
        {"[wirte]", "p.ini:1: unknown section 'wirte'; did you mean 'write'?"},
        {"[network]", "did you mean 'connect'?"},
        {"[]", "unknown section"},
        {"[read] deny = /a", "alone on its line"},
        {"[read", "alone on its line"},
        {"deny = /a", "before any section"},
        {"[read]\ndeny = /a\n  /b", "p.ini:3: expected 'KEY = TARGET'"},
        {"[read]\n= /a", "unknown key"},
        {"[read]\ndeny = ; why", "no target"},
        {"[read]\ndeny = .env", "write './.env' for the one in the workspace, or '**/.env'"},
        {"[read]\ndeny = src/x", "'./src/x'"},
        {"[read]\ndeny = ./a, ./b", "one target a line"},
        {"[read]\ndeny = ./a ~/b", "one target a line"},
        {"[exec]\ndeny = curl * | sh", "one program at a time"},
        {"[exec]\ndeny = make && make install", "one program at a time"},
        {"[read]\ndeny = !./a", "with 'allow'"},
        {"[read]\ndeny = $HOME/.aws", "write ~"},
        {"[read]\ndeny = ./{a,b}", "braces"},
        {"[read]\ndeny = './a'", "double quotes"},
        {"[read]\ndeny = \"./a", "never closed"},
        {"[read]\ndeny = ./a[b", "never closed"},
        {"[read]\ndeny = ./[z-a]", "backwards"},
        {"[read]\ndeny = ./a\\", "backslash"},
        {"[read]\ndeny = ./*/../a", "'..'"},
        {"[read]\ndeny = ~root/a", "~NAME"},
        {"[read]\ndeny = /proc/self/environ", "/proc/*"},
        {"[read]\ndeny = \xc2\x9b", "\\xc2\\x9b"},
        {"[exec]\ndeny = git\xc2\xa0push", "no-break"},
        {"[exec]\ndeny = git push –force", "typographic dash"},
        {"[exec]\ndeny = curl, wget", "one target a line"},
        {"[connect]\nallow = https://a.test/", "URL"},
        {"[connect]\nallow = a.test/path", "whole hosts"},
        {"[connect]\nallow = a.test:0", "bad port"},
        {"[connect]\nallow = a.test:80-90", "bad port"},
        {"[connect]\nallow = 10.0.0.*", "wildcard"},
        {"[connect]\nallow = 10.0.0.0/33", "prefix length"},
        {"[connect]\nallow = 10.0.1", "neither"},
        {"[connect]\nallow = :80", "no host"},
        {"[connect]\nallow = /run/x", "unix:"},
        {"[connect]\nallow = unix:", "no path"},
        {"[listen]\nallow = a.test:80", "addresses"},
        {"[env]\nallow = A=1", "name alone"},
        {"[policy]\ninclude = git, pyton", "unknown preset 'pyton'; did you mean 'python'?"},
        {"[policy]\ninclude = repository", "unknown preset"},
        {"[policy]\ninclude = ~/.netrc", "ends in .ini"},
        {"[policy]\nmode = audti", "did you mean 'audit'?"},
        {"[policy]\ncontainer = --privileged", "not an image"},
        {"[policy]\ndeny = /a", "does not belong"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        refuses(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    refuses("\xff\xfe[\0r\0", 6, "UTF-8");
}

TEST(limits_are_stated)
{
    scoped_free char *text = malloc(POLICY_SIZE_LIMIT + 1);
    memset(text, ';', POLICY_SIZE_LIMIT + 1);
    refuses(text, POLICY_SIZE_LIMIT + 1, "larger than 8 MiB");
    refuses(text, POLICY_LINE_LIMIT + 1, "p.ini:1: the line is longer than 16384");
    struct text rules = text_start(text, POLICY_SIZE_LIMIT);
    text_add(&rules, "[env]\n");
    for (int i = 0; i <= POLICY_RULE_LIMIT; i++)
        text_add(&rules, "deny=A\n");
    refuses(text, rules.length, "more than 100000 rules");
}

TEST(options_start_at_the_current_directory)
{
    struct base_dirs dirs = usual_places;
    dirs.cwd = WORK "/sub";
    struct builder *builder = builder_new(&dirs);
    succeed(builder_add_option(builder, "deny", "read=a ; b", &problem));
    succeed(builder_add_option(builder, "deny", "READ=../c", &problem));
    assert_int_equal(builder_add_option(builder, "deny", "raed=a", &problem), -EINVAL);
    assert_contains(problem.text, "--deny raed=a: unknown operation 'raed'; did you mean 'read'?");
    assert_int_equal(builder_add_option(builder, "deny", "a", &problem), -EINVAL);
    scoped_free struct policy *policy = finish(builder);
    DENIES(OP_READ, WORK "/sub/a ; b");
    DENIES(OP_READ, WORK "/c");
}

TEST(targets_are_read_as_they_are_written)
{
    static const struct {
        enum op op;
        const char *target;
    } cases[] = {
        {OP_CONNECT, "a.test:443"},
        {OP_CONNECT, "udp:[::1]:53"},
        {OP_CONNECT, "a.test"},
        {OP_LISTEN, "0.0.0.0"},
        {OP_CONNECT, "unix:@a b"},
        {OP_READ, "/a*"},
        {OP_EXEC, "sh -c 'it'\\''s' '' $'a\\x0a\\x27\\\\'"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct parsed_request parsed;
        succeed(request_parse(cases[i].op, cases[i].target, &parsed, &problem));
        scoped_free char *target = request_target(&parsed.request);
        assert_string_equal(target, cases[i].target);
        free(parsed.storage);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untidy_files_mean_what_the_clean_one_does),
        cmocka_unit_test(a_long_line_is_neither_cut_nor_joined),
        cmocka_unit_test(quotes_and_backslashes_protect),
        cmocka_unit_test(wildcards_in_the_names_of_places_are_literal),
        cmocka_unit_test(what_might_protect_nothing_is_an_error),
        cmocka_unit_test(limits_are_stated),
        cmocka_unit_test(options_start_at_the_current_directory),
        cmocka_unit_test(targets_are_read_as_they_are_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
