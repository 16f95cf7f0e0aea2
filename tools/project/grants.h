/*
 * Stores grants: allow rules that end by themselves. Each is a small policy file in Cordon's state,
 * which no command can write. A session's are in its own directory, and go with it.
 */
#pragma once

#include "tools/project/project.h"

#include <time.h>

#define scoped_grants __attribute__((cleanup(grants_release)))

enum grant_kind {
    GRANT_ONCE,      /* until a run needs it, which then has it to itself */
    GRANT_SESSION,   /* until the session ends */
    GRANT_TIMED,     /* until a time, even in a run that began before */
    GRANT_VARIABLES, /* [env] rules, for the runs that begin until a time */
};

struct grant {
    struct grant *next;
    enum grant_kind kind;
    time_t until; /* or 0 */
    char *path;
    char *text;
};

/* Where a workspace's grants, watchers and questions are kept; and a session's grants, or NULL.
 * Each exists only while it holds something. The caller frees them. */
char *grants_workspace_directory(const struct project *project);
char *grants_session_directory(const struct project *project);

/* file_create in one of those directories, which it makes. */
int grants_create_file(const char *path, const char *text);

/* Unlinks a file, and its directory if that was the last. Returns 0 or -errno. */
int grants_remove_file(const char *path);

/* `rules` is the text of a policy file. A GRANT_SESSION needs the project's session. */
int grants_add(const struct project *project, enum grant_kind kind, time_t until, const char *rules,
               struct problem *problem);

/* Takes a rule out of the grants of the workspace and of all its sessions. Returns out of how many,
 * or -errno. */
int grants_revoke(const struct project *project, const struct new_rule *rule,
                  struct problem *problem);

/* Those of the workspace and the project's session that have not ended. One that cannot be read is
 * left out, which allows less. */
struct grant *grants_load(const struct project *project);
void grants_release(struct grant **grants);

/* How a grant's rules are added to a policy. */
extern const struct source grant_source;
