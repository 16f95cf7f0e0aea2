/* Text from a sandboxed program stays text. */
#include "policy/base/text.h"
#include "tests/unit/policy_fixture.h"

#include <limits.h>

static const char *through(void (*add)(struct text *, const char *), const char *string)
{
    static char buffer[256];
    struct text text = text_start(buffer, sizeof buffer);
    add(&text, string);
    return buffer;
}

TEST(what_does_not_fit_is_dropped)
{
    char buffer[6];
    struct text text = text_start(buffer, sizeof buffer);
    text_add(&text, "abcde");
    assert_false(text.overflowed);
    text_add(&text, "f");
    assert_true(text.overflowed);
    assert_string_equal(buffer, "abcde");

    text = text_start(buffer, sizeof buffer);
    text_add_printable(&text, "abcdéf");
    assert_string_equal(buffer, "abcd");
}

TEST(numbers_of_any_size)
{
    char buffer[32];
    struct text text = text_start(buffer, sizeof buffer);
    text_add_number(&text, 0);
    text_add_number(&text, LLONG_MIN);
    assert_string_equal(buffer, "0-9223372036854775808");
}

TEST(nothing_steers_a_terminal)
{
    static const char *const cases[][2] = {
        {"café 日本", "café 日本"}, {"a\033[2J\n", "a\\x1b[2J\\x0a"},
        {"\xc2\x9b", "\\xc2\\x9b"}, {"\xe2\x80\x8f", "\\xe2\\x80\\x8f"},
        {"\xc0\xaf", "\\xc0\\xaf"}, {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
        {"\xe6\x97", "\\xe6\\x97"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(through(text_add_printable, cases[i][0]), cases[i][1]);
}

TEST(a_shell_word_is_one_word)
{
    static const char *const cases[][2] = {
        {"a/b-c.d", "a/b-c.d"}, {"", "''"},   {"$(id) `id`", "'$(id) `id`'"},
        {"it's", "'it'\\''s'"}, {"~", "'~'"}, {"a\n'\\", "$'a\\x0a\\x27\\\\'"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(through(text_add_shell_word, cases[i][0]), cases[i][1]);
}

TEST(beneath_goes_by_whole_components)
{
    assert_string_equal(path_beneath("/a/b", "/a"), "/b");
    assert_string_equal(path_beneath("/a", "/a"), "");
    assert_string_equal(path_beneath("/a", "/"), "/a");
    assert_string_equal(path_beneath("/", "/"), "");
    assert_null(path_beneath("/ab", "/a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_does_not_fit_is_dropped),
        cmocka_unit_test(numbers_of_any_size),
        cmocka_unit_test(nothing_steers_a_terminal),
        cmocka_unit_test(a_shell_word_is_one_word),
        cmocka_unit_test(beneath_goes_by_whole_components),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
