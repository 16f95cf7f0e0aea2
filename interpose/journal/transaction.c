/* Keeps a transaction's records apart. It saves each file afresh, and so does the next change from
 * outside it, so that its records can be reverted by themselves. */
#include "interpose/journal/state.h"
#include "policy/base/text.h"

#include <stdlib.h>
#include <utlist.h>

/* The segment that has a transaction's records. */
struct placement {
    struct placement *next;
    uint32_t transaction;
    int segment;
};

#define NO_SEGMENT (-2) /* no one segment reverts all that it did */

static void place(struct journal *journal, uint32_t transaction, int segment)
{
    struct placement *entry;
    LL_SEARCH_SCALAR(journal->placements, entry, transaction, transaction);
    if (entry) {
        entry->segment = entry->segment == segment ? segment : NO_SEGMENT;
        return;
    }
    if (!(entry = malloc(sizeof *entry)))
        abort(); /* reverting a part could lose files */
    *entry = (struct placement){journal->placements, transaction, segment};
    journal->placements = entry;
}

void transaction_note_incomplete(struct journal *journal, uint32_t transaction)
{
    if (transaction)
        place(journal, transaction, NO_SEGMENT);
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
    else if (journal->transaction && journal->writer.file >= 0)
        place(journal, journal->transaction, (int)journal->writer.segment);
}

void transactions_release(struct journal *journal)
{
    struct placement *entry, *next;
    LL_FOREACH_SAFE(journal->placements, entry, next)
    {
        free(entry);
    }
}

bool journal_can_revert(const struct journal *journal, uint32_t transaction, int *segment)
{
    const struct placement *entry;
    LL_SEARCH_SCALAR(journal->placements, entry, transaction, transaction);
    *segment = journal->writer.file < 0 ? -1 : (int)journal->writer.segment;
    return !entry || entry->segment == *segment;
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
