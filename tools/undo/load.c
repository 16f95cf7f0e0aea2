/* Loads journals with their seals into one effect. */
#include "tools/undo/model.h"

#include <errno.h>

static int load_journal(struct loaded_journal *journal, const char *directory,
                        struct problem *problem)
{
    int error = journal_reader_open(&journal->reader, directory, problem);
    if (error)
        return error;
    error = seal_read(directory, &journal->seal, problem);
    if (error == -ENOENT)
        error = seal_late(directory, &journal->seal, problem);
    if (!error && (journal->seal.head.journal_size != journal->reader.size ||
                   journal->seal.head.records > journal->reader.count))
        return journal_damaged(directory, "it is not as long as it was when its run ended",
                               problem);
    return error;
}

int effect_load(const char *const *directories, size_t count, struct effect **effect,
                struct problem *problem)
{
    *effect = effect_new(count);
    for (size_t i = 0; i < count; i++) {
        int error = load_journal(&(*effect)->journals[i], directories[i], problem);
        if (error) {
            effect_free(*effect);
            *effect = NULL;
            return error;
        }
    }
    effect_replay(*effect);
    return 0;
}
