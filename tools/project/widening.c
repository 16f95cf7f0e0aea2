/* Compares statements as they are written, so that any key that is not known to be harmless counts
 * as a change. Their order matters, since the later of two equally specific rules wins. */
#include "tools/project/widening.h"

#include "policy/base/scoped.h"
#include "policy/compile/build.h"

#include <string.h>

/* A position in a list of statements from policy_list_statements. */
struct cursor {
    const char *at, *end;
};

static void advance(struct cursor *cursor)
{
    cursor->at += strlen(cursor->at) + 1;
}

static bool is_kind(struct cursor cursor, enum statement_kind kind)
{
    return cursor.at < cursor.end && *cursor.at == (char)kind;
}

static bool is_same(struct cursor one, struct cursor other)
{
    return one.at < one.end && other.at < other.end && strcmp(one.at, other.at) == 0;
}

/* Quotes and escapes could spell `..` too. */
static bool may_go_up(const char *statement)
{
    for (const char *dot = statement; (dot = strchr(dot, '.')); dot++)
        if (dot[1 + strspn(dot + 1, "\"\\")] == '.')
            return true;
    return strcasestr(statement, "\\x2e");
}

static bool only_narrows(struct cursor old, struct cursor new)
{
    struct cursor required = old; /* the next statement that may not be dropped */
    for (; new.at < new.end; advance(&new)) {
        if (required.at < old.at)
            required = old;
        while (is_kind(required, STATEMENT_ALLOW))
            advance(&required);
        if (is_kind(new, STATEMENT_DENY) && !is_same(new, required))
            continue;
        while (is_kind(old, STATEMENT_ALLOW) && !is_same(new, old))
            advance(&old);
        if (!is_same(new, old))
            return false;
        advance(&old);
    }
    while (is_kind(old, STATEMENT_ALLOW))
        advance(&old);
    return old.at == old.end;
}

bool widening_is_absent(const char *accepted, size_t accepted_size, const char *offered,
                        size_t offered_size, bool moved)
{
    size_t old_size, new_size;
    scoped_free char *old = policy_list_statements(accepted, accepted_size, &old_size);
    scoped_free char *new = policy_list_statements(offered, offered_size, &new_size);
    if (!old || !new)
        return false;
    struct cursor statements = {new, new + new_size};
    for (struct cursor each = statements; moved && each.at < each.end; advance(&each))
        if (may_go_up(each.at))
            return false;
    return only_narrows((struct cursor){old, old + old_size}, statements);
}
