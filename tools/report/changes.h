/* Looks after a run's journal: names it, seals it, and reverts it if the options ask for that. */
#pragma once

#include "tools/formats/formatter.h"
#include "tools/formats/log/record.h"
#include "tools/report/report.h"
#include "tools/undo/seal.h"

/* Start it zeroed. Not thread-safe. */
struct changes {
    const struct report_settings *settings;
    const char *run;
    time_t started;
    struct journal_settings journal; /* without a directory if none is kept */
    struct seal_summary total;       /* of the segments that are sealed */
    unsigned segment;                /* the next to seal */
    int unsaved;                     /* changes that could not be saved */
    bool off;                        /* the back end keeps no journal after all */
    bool failed;                     /* the command; to be set before changes_end */
};

/* `run` must outlive the changes; `argv` and `command` need not. */
void changes_open(struct changes *changes, const struct report_settings *settings, const char *run,
                  const char *const *argv, const char *command);
void changes_release(struct changes *changes);

/* Counts a change that could not be saved, and returns a line about it, to be freed; or NULL. */
char *changes_note_unsaved(struct changes *changes, const char *path, int error);

/* Seals a closed journal and adds to the counts. Returns whether it has changes. */
bool changes_seal(struct changes *changes, const char *directory, bool incomplete,
                  struct formatter *output);

/* When the command has ended, and again when the last of a session's processes has. Sets the
 * counts of `end`, and adds what the user is to see. Returns false if
 * changes that were to be put back remain. */
bool changes_end(struct changes *changes, struct record *end, struct formatter *output);
