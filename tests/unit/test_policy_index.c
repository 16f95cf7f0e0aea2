/* Crowds of similar rules are spread over the index, and each still matches what it should. */
#include "policy/base/text.h"
#include "policy/match/block.h"
#include "tests/unit/policy_fixture.h"
#include "tests/unit/range.h"

enum { CROWD = 2000, ROOM = 64 };

/* Denies BEFORE N AFTER for each N. */
static struct policy *crowd(const char *section, const char *before, const char *after)
{
    scoped_free char *buffer = malloc((size_t)CROWD * ROOM);
    struct text text = text_start(buffer, (size_t)CROWD * ROOM);
    text_add(&text, section);
    for (int i = 0; i < CROWD; i++) {
        char line[ROOM];
        snprintf(line, sizeof line, "\ndeny = %s%d%s", before, i, after);
        text_add(&text, line);
    }
    return compile(buffer);
}

/* The most rules, or globs, that reaching one node makes a decision try. */
static unsigned longest_chain(const struct policy *policy)
{
    unsigned longest = 0;
    for (uint32_t i = 1; i < (policy->entries - policy->nodes) / sizeof(struct node); i++) {
        const struct node *node = block_node(policy, i);
        unsigned length = 0;
        for (uint32_t at = node->entry; at; at = block_entry(policy, at)->earlier)
            length++;
        for (uint32_t at = node->first_child; at; at = block_node(policy, at)->next_sibling)
            length += block_node(policy, at)->edge == EDGE_GLOB;
        longest = length > longest ? length : longest;
    }
    return longest;
}

TEST(rules_for_one_program_are_indexed_by_an_argument)
{
    scoped_free struct policy *policy = crowd("[exec]", "git push remote", " --f*");
    assert_between(longest_chain(policy), 1, 8);
    DENIES(OP_EXEC, "git push remote0 --force");
    DENIES(OP_EXEC, "git -C x push -v remote1999 main --force");
    ALLOWS(OP_EXEC, "git remote1999 push --force");
    ALLOWS(OP_EXEC, "git push remote2000 --force");
    ALLOWS(OP_EXEC, "hg push remote7 --force");
}

TEST(names_with_wildcards_at_both_ends_are_indexed_by_their_middle)
{
    scoped_free struct policy *policy = crowd("[read]", "./*key*a", "z*");
    assert_between(longest_chain(policy), 1, 8);
    for (int i = 0; i < 2 * CROWD; i++) {
        char path[ROOM];
        snprintf(path, sizeof path, WORK "/a%dz-key-a%dz", i, i);
        assert_int_equal(decide(policy, OP_READ, path).rule, i < CROWD ? i : RULE_NONE);
    }
    ALLOWS(OP_READ, WORK "/a1999z-key");
}

static void ignore_child(const char *name, void *context)
{
    (void)name;
    (void)context;
}

TEST(the_floor_sees_a_denial_that_is_indexed_by_its_middle)
{
    scoped_free struct policy *policy =
        compile("[read]\nallow=./*a*\nallow=./*b*\nallow=./*c*\nallow=./*d*\nallow=./*e*\n"
                "allow=./*f*\nallow=./*g*\nallow=./*h*\ndeny=./*key*\n");
    DENIES(OP_READ, WORK "/my-key");
    assert_int_equal(policy_cover(policy, OP_READ, WORK), COVER_MIXED);
    assert_int_equal(policy_cover_children(policy, OP_READ, WORK, ignore_child, NULL), COVER_MIXED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_for_one_program_are_indexed_by_an_argument),
        cmocka_unit_test(names_with_wildcards_at_both_ends_are_indexed_by_their_middle),
        cmocka_unit_test(the_floor_sees_a_denial_that_is_indexed_by_its_middle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
