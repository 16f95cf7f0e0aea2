/* Lists changes to files, and the runs that made them, for a person or as JSON. */
#pragma once

#include "tools/undo/history.h"
#include "tools/undo/job.h"

#include <jansson.h>

#define scoped_change_list __attribute__((cleanup(change_list_release)))

enum change_kind { CHANGE_CREATED, CHANGE_MODIFIED, CHANGE_DELETED, CHANGE_MOVED };

struct listed_change {
    char *path, *moved_to;
    enum change_kind kind;
    bool directory, lost;
};

struct change_list {
    struct listed_change *changes;
    size_t count;
    size_t hidden; /* from a sandbox whose policy denies reading them */
    size_t lost;   /* which could not be saved */
};

struct change_list change_list_make(const struct undo_job *job, struct effect *effect);
void change_list_release(struct change_list *list);

enum change_wording {
    WORDING_EACH_CHANGE, /* "deleted", with a line for every file but git's own */
    WORDING_CHANGES,     /* the same, with one line for a large tree that came or went */
    WORDING_REVERTS,     /* likewise, but "restored" */
};

void change_list_print(const struct change_list *list, enum change_wording wording,
                       struct formatter *output);
json_t *change_list_to_json(const struct change_list *list);

/* The length of the part of a path that ends in a component `.git`, or 0. */
size_t change_git_length(const char *path);

/* The selected runs, or those that the selected undos revert: "run 7f3a9c01 (make)" or "3 runs". */
void change_runs_print(const struct history *history, struct formatter *output);
json_t *change_runs_to_json(const struct history *history);
