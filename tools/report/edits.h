/*
 * Journals the edits that an agent makes by its own tools. The files are saved before the agent
 * acts, and it may never act, or never say that it has. So the journal is *pending*, outside the
 * history, until the edit is known to have been made. It then becomes a run like any other.
 */
#pragma once

#include "tools/project/project.h"

struct edit_file {
    const char *path; /* resolved */
    bool removes;
    const char *new_text, *old_text; /* lines that the edit puts in and takes out, or NULL */
};

struct edit {
    const char *key; /* names the call within its session */
    const char *const *argv;
    const struct edit_file *files;
    size_t count;
    bool is_reported; /* the agent means to say when it has ended */
};

/* Saves the files. Returns a line about what could not be saved, to be freed; or NULL. */
char *edits_begin(const struct project *project, const struct edit *edit);

bool edits_are_pending(const struct project *project); /* needs no policy */

/* Adds to the history each pending edit of the workspace that has been made. `ended`, or NULL, is
 * the key of a call that the agent says has ended. With `turn_over`, no edit of the project's
 * session is still to come. Does nothing inside a sandbox. */
void edits_settle(const struct project *project, const char *ended, bool turn_over);
