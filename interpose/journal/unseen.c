/* Says which paths are journalled, and follows the trees whose changes are not seen. */
#include "interpose/journal/state.h"
#include "policy/base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

void unseen_add(struct journal *journal, const char *path, unsigned part, bool has_rule)
{
    size_t size = strlen(path) + 1;
    struct unseen_tree *tree = malloc(sizeof *tree + size);
    if (!tree)
        abort(); /* going on would lose changes without a word */
    tree->path = memcpy(tree + 1, path, size);
    tree->transaction = journal->transaction;
    tree->part = part;
    tree->has_rule = has_rule;
    LL_PREPEND(journal->unseen, tree);
    if (has_rule && journal->part && (!journal->policy || policy_journals(journal->policy, path)))
        journal->splitter->unseen(path);
}

void journal_add_unseen(struct journal *journal, const char *path)
{
    unseen_add(journal, path, 0, true);
}

void unseen_move(struct journal *journal, const char *from, const char *to, bool both_ways)
{
    struct unseen_tree *tree, *next;
    LL_FOREACH_SAFE(journal->unseen, tree, next)
    {
        const char *rest = path_beneath(tree->path, from), *base = to;
        if (!rest && to && (rest = path_beneath(tree->path, to)))
            base = both_ways ? from : NULL;
        if (!rest)
            continue;
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s", base ? base : "", rest);
        if (base)
            unseen_add(journal, path, tree->part, tree->has_rule);
        /* A revert would move it back, unknown to this list. */
        if (base && tree->transaction != journal->transaction)
            transaction_note_incomplete(journal, journal->transaction);
        LL_DELETE(journal->unseen, tree);
        free(tree);
    }
}

static bool is_in_roots(const char *const *roots, const char *path)
{
    while (roots && *roots && !path_beneath(path, *roots))
        roots++;
    return !roots || *roots;
}

/* In a tree that another transaction or part made, whatever the supervisor does see is recorded. */
static bool is_seen(const struct journal *journal, const char *path)
{
    for (const struct unseen_tree *tree = journal->unseen; tree; tree = tree->next)
        if ((!journal->transaction || tree->transaction == journal->transaction) &&
            (!tree->part || tree->part == journal->serial) && path_beneath(path, tree->path))
            return false;
    return path[0] == '/' && is_in_roots(journal->writer.settings->roots, path);
}

bool journal_covers(const struct journal *journal, const char *path)
{
    return is_seen(journal, path) && (!journal->policy || policy_journals(journal->policy, path));
}

bool journal_covers_entry(const struct journal *journal, const char *path, bool is_directory)
{
    if (!is_directory || !journal->policy)
        return journal_covers(journal, path);
    return is_seen(journal, path) && policy_cover(journal->policy, OP_UNDO, path) != COVER_ALL;
}

bool journal_keeps_covering(const struct journal *journal, const char *path)
{
    for (const struct unseen_tree *tree = journal->unseen; tree; tree = tree->next)
        if (path_beneath(path, tree->path))
            return false;
    return journal_covers(journal, path);
}

bool journal_covers_tree(const struct journal *journal, const char *from, const char *to)
{
    return journal_keeps_covering(journal, to) &&
           (!journal->policy || policy_journals_alike(journal->policy, from, to));
}
