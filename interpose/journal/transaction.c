/* Keeps a transaction's records apart. It saves each file afresh, and so does the next change from
 * outside it, so that its records can be reverted by themselves. */
#include "interpose/journal/state.h"
#include "policy/base/text.h"

#include <stdlib.h>
#include <utlist.h>

/* A transaction whose records do not revert all that it did. */
struct incomplete {
    struct incomplete *next;
    uint32_t transaction;
};

void transaction_note_incomplete(struct journal *journal, uint32_t transaction)
{
    if (!transaction || (journal->incomplete && journal->incomplete->transaction == transaction))
        return;
    struct incomplete *entry = malloc(sizeof *entry);
    if (!entry)
        abort(); /* reverting a part could lose files */
    entry->transaction = transaction;
    LL_PREPEND(journal->incomplete, entry);
}

void transaction_enter(struct journal *journal, const struct journal_change *change)
{
    journal->transaction = change->action == ACTION_EXCHANGE ? 0 : change->transaction;
    journal->paths = journal->transaction ? &journal->inside : &journal->outside;
    if (journal->transaction && journal->transaction != journal->latest) {
        journal->latest = journal->transaction;
        saved_clear(&journal->inside);
    }
}

static bool is_skipped_in_workspace(const struct journal *journal, const char *path)
{
    return path && journal->policy && path_beneath(path, policy_workspace(journal->policy)) &&
           !policy_journals(journal->policy, path);
}

void transaction_note_change(struct journal *journal, const struct journal_change *change)
{
    if (journal->transaction &&
        (journal->unsaved || is_skipped_in_workspace(journal, change->file.path) ||
         is_skipped_in_workspace(journal, change->to.path)))
        transaction_note_incomplete(journal, journal->transaction);
}

void transactions_release(struct journal *journal)
{
    struct incomplete *entry, *next;
    LL_FOREACH_SAFE(journal->incomplete, entry, next)
    {
        free(entry);
    }
}

bool journal_can_revert(const struct journal *journal, uint32_t transaction, int *segment)
{
    const struct incomplete *entry;
    LL_SEARCH_SCALAR(journal->incomplete, entry, transaction, transaction);
    *segment = journal->writer.file < 0 ? -1 : (int)journal->writer.segment;
    return !entry;
}

void journal_resume(struct journal *journal, uint32_t transaction, bool reverted)
{
    saved_forget_all(journal);
    writer_seek_end(&journal->writer);
    struct unseen_tree *tree, *next;
    LL_FOREACH_SAFE(journal->unseen, tree, next)
    {
        if (reverted && tree->transaction == transaction) {
            LL_DELETE(journal->unseen, tree);
            free(tree);
        }
    }
}
