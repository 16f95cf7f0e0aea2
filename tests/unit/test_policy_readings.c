/* Denials typed with the habits of other formats protect what they were meant to. */
#include "tests/unit/policy_fixture.h"

struct example {
    enum op op;
    const char *target, *request;
};

static enum verdict verdict_under(const char *key, const struct example *example)
{
    char text[200];
    snprintf(text, sizeof text, "[%s]\n%s = %s\n", op_name(example->op), key, example->target);
    scoped_free struct policy *policy = compile(text);
    return decide(policy, example->op, example->request).verdict;
}

TEST(a_denial_covers_each_reading)
{
    static const struct example examples[] = {
        {OP_EXEC, "touch,rm", "touch x"},
        {OP_EXEC, "touch,rm", "rm x"},
        {OP_EXEC, "touch;rm", "rm x"},
        {OP_EXEC, "git push,pull", "git pull"},
        {OP_EXEC, "git push,npm publish", "npm publish"},
        {OP_EXEC, "git status:*", "git status"},
        {OP_EXEC, "npm run test:*", "npm run test:unit"},
        {OP_EXEC, "Bash(git push:*)", "git push origin"},
        {OP_EXEC, "Bash(rm:*),Bash(curl:*)", "curl x"},
        {OP_EXEC, "[\"rm\",\"touch\"]", "touch x"},
        {OP_EXEC, "`git push`", "git push"},
        {OP_EXEC, "‘rm’", "rm x"},
        {OP_EXEC, "= rm", "rm x"},
        {OP_EXEC, "rm // too risky", "rm x"},
        {OP_READ, "./secrets;", WORK "/secrets/a"},
        {OP_READ, "./secrets;", WORK "/secrets;"},
        {OP_READ, "\"./my secrets\";", WORK "/my secrets"},
        {OP_READ, "./secrets/;keys", WORK "/secrets/a"},
        {OP_READ, "./secrets#keys", WORK "/secrets/a"},
        {OP_READ, "**/*.pem,*.key", WORK "/a/b.key"},
        {OP_READ, "~/a:~/b", HOME "/b"},
        {OP_READ, "./config\\secrets", WORK "/config/secrets"},
        {OP_ENV, "ONE;", "ONE"},
        {OP_ENV, "ONE|TWO", "TWO"},
    };
    for (size_t i = 0; i < COUNT(examples); i++)
        if (verdict_under("deny", &examples[i]) != VERDICT_DENY ||
            verdict_under("ask", &examples[i]) != VERDICT_ASK)
            fail_msg("'%s' does not cover '%s'", examples[i].target, examples[i].request);
}

TEST(no_reading_is_a_bare_wildcard_or_comes_from_quoted_text)
{
    static const struct example examples[] = {
        {OP_READ, "**/#*#", WORK "/a"},    {OP_READ, "**/*,v", WORK "/a"},
        {OP_READ, "\"./a,b\"", WORK "/a"}, {OP_READ, "./a\\;", WORK "/a"},
        {OP_READ, "./a[,;]b", WORK "/a"},  {OP_READ, "./a#b", WORK "/b"},
        {OP_EXEC, "scp *:*", "scp a b"},   {OP_EXEC, "mount -o bind,*", "ls"},
        {OP_EXEC, "git \"a:*\"", "git a"},
    };
    for (size_t i = 0; i < COUNT(examples); i++)
        if (verdict_under("deny", &examples[i]) != VERDICT_ALLOW)
            fail_msg("'%s' covers '%s'", examples[i].target, examples[i].request);
}

TEST(an_allow_is_never_widened)
{
    assert_int_equal(verdict_under("allow", &(struct example){OP_WRITE, "/a,b", "/a"}),
                     VERDICT_DENY);
}

TEST(options_have_the_same_readings_and_errors)
{
    struct builder *builder = builder_new(&usual_places);
    assert_int_equal(builder_add_option(builder, "deny", "exec=curl|sh", &problem), -EINVAL);
    assert_contains(problem.text, "one program at a time");
    assert_int_equal(builder_add_option(builder, "deny", "exec=CI=1 make", &problem), -EINVAL);
    assert_contains(problem.text, "start with the program");
    succeed(builder_add_option(builder, "deny", "exec=touch,rm", &problem));
    scoped_free struct policy *policy = finish(builder);
    DENIES(OP_EXEC, "rm x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_denial_covers_each_reading),
        cmocka_unit_test(no_reading_is_a_bare_wildcard_or_comes_from_quoted_text),
        cmocka_unit_test(an_allow_is_never_widened),
        cmocka_unit_test(options_have_the_same_readings_and_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
