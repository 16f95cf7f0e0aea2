/* The grammar and the matching of [http] and [secret], and stand-ins. */
#include "policy/base/stand_in.h"
#include "tests/unit/policy_fixture.h"

#define PICK(choices) (choices)[roll(COUNT(choices))]

static uint64_t seed;

static unsigned roll(size_t sides)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((seed >> 33) % sides);
}

TEST(the_closest_path_wins_then_the_host_and_the_method)
{
    scoped_free struct policy *policy = compile("[http]\n"
                                                "allow = * api.test/repos/acme/**\n"
                                                "deny  = delete, PUT api.test\n"
                                                "ask   = POST *.test/repos/*/**/hooks\n"
                                                "allow = GET closed.test:443/\n"
                                                "deny  = \"* closed.test\"\n"
                                                "deny  = * localhost:8080/admin\n");
    DENIES(OP_HTTP, "DELETE api.test/repos/other/x");
    DENIES(OP_HTTP, "PUT API.test.:8443/");
    ALLOWS(OP_HTTP, "DELETE api.test/repos/acme/x?y=/..");
    DENIES(OP_HTTP, "DELETE api.test/repos/acme-two");
    ALLOWS(OP_HTTP, "GET api.test/user");
    ASKS(OP_HTTP, "POST api.test/repos/acme/a/b/hooks/1");
    ALLOWS(OP_HTTP, "POST api.test/repos/hooks");
    ALLOWS(OP_HTTP, "HEAD closed.test/a");
    DENIES(OP_HTTP, "GET http://closed.test/a");
    DENIES(OP_HTTP, "MADEUP closed.test/a");
    DENIES(OP_HTTP, "GET 127.0.0.1:8080/admin/users");
    ALLOWS(OP_HTTP, "DELETE other.example/a/../b");
}

TEST(no_spelling_of_a_path_gets_round_a_denial)
{
    scoped_free struct policy *policy = compile(
        "[http]\ndeny = GET a.test/repos/*/keys\ndeny = * b.test\nallow = * b.test/open/*/x");
    static const char *const denied[] = {
        "GET a.test/REPOS/x/Keys",
        "GET a.test//repos///x/keys/",
        "GET a.test//host/repos/x/keys",
        "GET a.test///host/repos/x/keys",
        "GET a.test/repos/x/k%2565ys",
        "GET b.test/open/%252e%252e/x",
        "GET b.test/open/a%252fb/x",
        "GET a.test/%72epos/x/k%65ys",
        "GET a.test/repos%2Fx%2fkeys",
        "GET a.test/repos/x%2fy/keys",
        "GET a.test/repos;a=b/x/keys;",
        "get a.test/repos/x/keys",
        "HEAD a.test/repos/x/keys?a",
        "PUT a.test/a/../repos/x/keys",
        "PUT a.test/a/%2e%2E/b",
        "PUT a.test/a/..;/b",
        "PUT a.test/a%2f.%2fb",
        "PUT a.test/a\\b",
        "PUT a.test/a%5cb",
        "PUT a.test/a%00",
        "GET b.test/OPEN/a/x",
        "GET b.test/open/a%2fx/private",
        "GET b.test/open%2fa%2fx",
        "GET b.test/open;/a/x",
    };
    for (size_t i = 0; i < COUNT(denied); i++)
        if (decide(policy, OP_HTTP, denied[i]).verdict != VERDICT_DENY)
            fail_msg("%s is not denied", denied[i]);
    ALLOWS(OP_HTTP, "GET a.test/repos/x/keys2/..a/%");
    ALLOWS(OP_HTTP, "GET a.test//repos/100%25/a%252fb");
    ALLOWS(OP_HTTP, "GET b.test/%6fpen/a/x/@scope%2fname");
}

TEST(a_rule_that_might_match_nothing_is_an_error)
{
    static const char *const cases[][2] = {
        {"[http]\ndeny = a.test", "needs a method"},
        {"[http]\ndeny = DELTE a.test", "unknown method 'DELTE'"},
        {"[http]\ndeny = PUT POST a.test", "join methods with commas"},
        {"[http]\ndeny = PUT a.test /x", "the path to the host"},
        {"[http]\ndeny = PUT https://a.test", "scheme"},
        {"[http]\ndeny = PUT /x", "names no host"},
        {"[http]\ndeny = PUT a.test/x?y=1", "query"},
        {"[http]\ndeny = PUT a.test/repos/{owner}", "write * for any name"},
        {"[http]\ndeny = PUT a.test/repos/:owner", "write * for any name"},
        {"[http]\ndeny = PUT a.test/a/../b", "dot segment"},
        {"[http]\ndeny = PUT a.test/[a", "never closed"},
        {"[http]\ndeny = PUT 10.0.0.0/8", "range"},
        {"[secret]\ninject = TOKEN", "its hosts"},
        {"[secret]\ninject = TOKEN *", "a host of its own"},
        {"[secret]\ninject = TOKEN a.test *.com", "host 2 of TOKEN"},
        {"[secret]\ninject = TOKEN https://a.test", "host alone"},
        {"[secret]\ninject = TOKEN $HOST", "not a host name"},
        {"[secret]\ncommand = TOKEN", "a command"},
        {"[secret]\ninject = TOKEN\u00a0a.test", "no-break space"},
        {"[secret]\nallow = TOKEN", "unknown key"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct builder *builder = builder_new(&usual_places);
        assert_int_equal(builder_add_text(builder, &(struct source){.layer = LAYER_USER},
                                          cases[i][0], strlen(cases[i][0]), &problem),
                         -EINVAL);
        assert_contains(problem.text, cases[i][1]);
        builder_free(builder);
    }
}

static bool injects(const struct policy *policy, const char *name, const char *host, uint16_t port)
{
    return policy_injects(policy, name, &(struct endpoint){.name = host, .port = port});
}

TEST(a_secret_goes_only_to_the_hosts_of_a_trusted_rule)
{
    struct builder *builder = builder_new(&usual_places);
    add_layer(builder, LAYER_USER,
              "[secret]\ninject = A a.test, *.b.test:8443\ninject = \"AB c.test\"");
    add_source(builder, (struct source){.layer = LAYER_PROJECT, .only_tightens = true},
               "[secret]\ninject = A evil.test\n[http]\ndeny = PUT d.test:443\nallow = * e.test");
    scoped_free struct policy *policy = finish(builder);
    assert_true(injects(policy, "A", "A.test", 443));
    assert_true(injects(policy, "A", "x.b.test", 8443));
    assert_true(injects(policy, NULL, "c.test", 443));
    assert_false(injects(policy, "A", "c.test", 443));
    assert_false(injects(policy, "A", "x.b.test", 443));
    assert_false(injects(policy, "A", "x.a.test", 443));
    assert_false(injects(policy, NULL, "evil.test", 443));
    assert_true(policy_limits_http(policy, &(struct endpoint){.name = "d.test", .port = 443}));
    assert_false(policy_limits_http(policy, &(struct endpoint){.name = "d.test", .port = 22}));
    assert_false(policy_limits_http(policy, &(struct endpoint){.name = "e.test", .port = 443}));
}

static void add_random_path(char *text, size_t size, const char *const *parts, size_t count)
{
    for (unsigned depth = roll(4); depth > 0; depth--)
        snprintf(text + strlen(text), size - strlen(text), "/%s", parts[roll(count)]);
}

/* A fix allows the request, and nothing with another method, another host or a sibling path. */
TEST(a_fix_is_exact_whatever_the_program_sent)
{
    static const char *const keys[] = {"allow", "ask", "deny", "deny"};
    static const char *const methods[] = {"*", "GET", "PUT,DELETE"};
    static const char *const hosts[] = {"*", "*.test", "a.test", "a.test:443"};
    static const char *const globs[] = {"a", "A", "*", "**", "a*", "[ab]", "a%2fb"};
    static const char *const names[] = {"a",   "b",   "A",  "*",    "**", "[ab]", "a;b",   "a%2fb",
                                        "%2a", "a b", "\"", "$(x)", "%",  "é",    "{a,b}", ":a"};
    unsigned fixes = 0;
    for (unsigned round = 0; round < 150; round++) {
        seed = round;
        char text[1024] = "[http]\ndeny = * *\n", target[128] = "PUT a.test/a";
        for (unsigned rules = roll(6); rules > 0; rules--) {
            snprintf(text + strlen(text), sizeof text - strlen(text), "\n%s = ", PICK(keys));
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s ", PICK(methods));
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s", PICK(hosts));
            add_random_path(text, sizeof text, globs, COUNT(globs));
        }
        add_random_path(target, sizeof target, names, COUNT(names));
        scoped_free struct policy *policy = compile(text);
        struct parsed_request parsed;
        struct fix fix;
        succeed(request_parse(OP_HTTP, target, &parsed, &problem));
        policy_suggest(policy, &parsed.request, &fix);
        if (fix.advice)
            fail_msg("%s: %s, under\n%s", target, fix.advice, text);
        if (fix.rules[0]) {
            char line[256], other[256];
            snprintf(line, sizeof line, "[http]\ndeny = * *\nallow = %s",
                     fix.rules[0] + strlen("http="));
            scoped_free struct policy *fixed = compile(line);
            assert_int_equal(decide(fixed, OP_HTTP, target).verdict, VERDICT_ALLOW);
            snprintf(other, sizeof other, "%.*s/other", (int)(strrchr(target, '/') - target),
                     target);
            assert_int_equal(decide(fixed, OP_HTTP, other).verdict, VERDICT_DENY);
            snprintf(other, sizeof other, "GET%s", target + strlen("PUT"));
            assert_int_equal(decide(fixed, OP_HTTP, other).verdict, VERDICT_DENY);
            target[strlen("PUT ")] = 'b';
            assert_int_equal(decide(fixed, OP_HTTP, target).verdict, VERDICT_DENY);
            fixes++;
        }
        fix_release(&fix);
        free(parsed.storage);
    }
    assert_true(fixes > 100);
}

TEST(a_stand_in_shows_only_the_prefix_and_the_length)
{
    const struct stand_in_seed one = {{1, 2}}, two = {{1, 3}};
    char first[25] = "", second[25] = "";
    stand_in_write(&one, "A", "ghp_aaaaaaaaaaaaaaaaaaaa", 24, first);
    stand_in_write(&one, "A", "ghp_0123456789+/01234567", 24, second);
    assert_string_equal(first, second);
    assert_memory_equal(first, "ghp_", 4);
    stand_in_write(&one, "B", "ghp_aaaaaaaaaaaaaaaaaaaa", 24, second);
    assert_string_not_equal(first, second);
    stand_in_write(&two, "A", "ghp_aaaaaaaaaaaaaaaaaaaa", 24, second);
    assert_string_not_equal(first, second);
    assert_int_equal(stand_in_prefix("sk-8ter", 7), 0);
}

TEST(a_password_is_found_as_people_write_it)
{
    static const char *const cases[][2] = {
        {"postgres://u:pw@h:5432/db", "pw"},
        {"redis://:pw@h", "pw"},
        {"x://u:p@s/s#1@h/db", "p@s/s#1"},
        {"x://a@b.test:1234@h", "1234"},
        {"http://h/ http://u:pw@h", "pw"},
        {"http://h:3000/@scope", NULL},
        {"ssh://git@h:22/a", NULL},
        {"https://h/a:b@c", NULL},
        {"x://u:@h", NULL},
        {"http://[::1]:80/@a", NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        size_t start, length;
        bool found = url_find_password(cases[i][0], strlen(cases[i][0]), &start, &length);
        scoped_free char *password = found ? strndup(cases[i][0] + start, length) : NULL;
        assert_string_equal(password ?: "(none)", cases[i][1] ?: "(none)");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_closest_path_wins_then_the_host_and_the_method),
        cmocka_unit_test(no_spelling_of_a_path_gets_round_a_denial),
        cmocka_unit_test(a_rule_that_might_match_nothing_is_an_error),
        cmocka_unit_test(a_secret_goes_only_to_the_hosts_of_a_trusted_rule),
        cmocka_unit_test(a_fix_is_exact_whatever_the_program_sent),
        cmocka_unit_test(a_stand_in_shows_only_the_prefix_and_the_length),
        cmocka_unit_test(a_password_is_found_as_people_write_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
