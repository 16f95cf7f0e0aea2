/* Finds the workspace and the user's directories, and loads the layers of policy that apply. */
#pragma once

#include "policy/compile/build.h"
#include "tools/command.h"

/* Owns all that it points to. */
struct project {
    struct base_dirs dirs;
    char *config_dir;   /* ~/.config/cordon; may not exist yet */
    char *state_dir;    /* ~/.local/state/cordon; may not exist yet */
    char *policy_file;  /* --policy, or the workspace's .cordon.ini; may not exist */
    char *local_file;   /* the user's own rules for this workspace; may not exist */
    char *spare_dir;    /* NULL but in a run */
    char *session_dir;  /* NULL without a session */
    char *session;      /* its id, or NULL */
    bool session_known; /* the workspace came from the session */
    bool untrusted;     /* .cordon.ini was loaded, and may only tighten */
    struct policy *policy;
    struct worktree *worktrees; /* those that a command may remove */
    struct policy *outer;       /* inside a sandbox, the policy that it holds; otherwise NULL */
};

#define PROJECT_FILE ".cordon.ini"
#define scoped_project __attribute__((cleanup(project_release)))

/* Fills in everything but the policy. Like project_load, it leaves a project that is to be
 * released even after a failure. */
int project_find(const struct options *options, struct project *project, struct problem *problem);

/* The part of project_find that needs no workspace: home, Cordon's directories and the session. */
int project_find_user(const struct options *options, struct project *project,
                      struct problem *problem);

/* After project_find, before a run: records the session's workspace, or takes that of a run which
 * got there first. */
int project_begin_session(const struct options *options, struct project *project,
                          struct problem *problem);

/* project_find, and the policy: inside a sandbox, the supervisor's with the options on top. */
int project_load(const struct options *options, struct project *project, struct problem *problem);

/* The second half of project_load. */
int project_load_policy(const struct options *options, struct project *project,
                        struct problem *problem);
void project_release(struct project *project);

/* For a command that changes what later runs may do: 0, or -EPERM inside a sandbox. */
int project_refuse_inside(const char *command, struct problem *problem);

struct new_rule {
    const char *section; /* an OP, or "policy" */
    const char *key;
    const char *target; /* as it is to stand in the file */
    const char *reason; /* or NULL; made harmless here */
};

/* Adds rules to the project's policy, or to the user's own for it, atomically and keeping comments
 * and order. Trust is kept, and never conferred on others' edits. Refuses inside a sandbox. */
int project_add_rules(const struct project *project, bool user, const struct new_rule *rules,
                      size_t count, struct problem *problem);

/* The reverse, for one rule. Returns how many lines it removed, or -errno. */
int project_remove_rule(const struct project *project, bool user, const struct new_rule *rule,
                        struct problem *problem);

/* The absolute path of a file installed with Cordon, or NULL: "bin/cordon",
 * "lib/cordon/libcordon.so". The caller frees it. */
char *project_installed_file(const char *relative);

#ifdef __APPLE__
#define PROJECT_LIBRARY "lib/cordon/libcordon.dylib"
#else
#define PROJECT_LIBRARY "lib/cordon/libcordon.so"
#endif

/* What an XDG variable names, or else `usual` beneath the home directory. The caller frees it. */
char *project_base_directory(const char *variable, const char *home, const char *usual);

/* The file of the user's own rules for any workspace. The caller frees it. */
char *project_local_file(const struct project *project, const char *workspace);
