/* The first record of a journal: one line of JSON that says whose changes follow. */
#pragma once

#include <stdbool.h>

enum label_kind { LABEL_RUN, LABEL_UNDO, LABEL_REDO };

/* Any string may be hostile. Lists end in NULL; what is absent is NULL. */
struct label {
    enum label_kind kind;
    const char *run; /* the id in the log; an undo or a redo has one of its own */
    long long time;  /* of its start, in seconds since 1970 */
    const char *workspace, *cwd, *session, *turn;
    const char *const *argv;
    const char *command, *parent; /* as in the log's start record */
    bool dry_run; /* of an undo: it ended a dry run, so `cordon redo` must be given the run */
    /* Of an undo or a redo: the names of the journals that it reverts, and the paths to which it
     * is limited. */
    const char *const *reverts, *const *paths;
};

/* The caller frees the text. */
char *label_encode(const struct label *label);

/* Returns 0 or -EBADMSG. In both cases the label owns its strings, and is to be released. */
int label_decode(const char *text, struct label *label);
void label_release(struct label *label);

const char *label_kind_name(enum label_kind kind);
