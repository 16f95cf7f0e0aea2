/*
 * Turns policy text into a compiled policy. Sources are added in the order of their layers.
 * This allocates and looks at the file system, so none of it is for a hook.
 */
#pragma once

#include "policy/base/problem.h"
#include "policy/match/policy.h"

#define POLICY_SIZE_LIMIT (8 << 20)   /* bytes in one file */
#define POLICY_LINE_LIMIT 16384       /* bytes in one line or option */
#define POLICY_RULE_LIMIT 100000      /* rules in all */
#define POLICY_INCLUDE_DEPTH_LIMIT 16 /* includes within includes */
#define POLICY_INCLUDE_LIMIT 256      /* includes in all */

struct builder;

/* Resolved, absolute directories. */
struct base_dirs {
    const char *workspace;
    const char *home;
    const char *cwd;
    const char *tmpdir;   /* NULL if $TMPDIR is unset */
    bool workspace_named; /* by --workspace: it is writable even if it is or holds the home */
    bool fold_case;       /* as source.fold_case, for every source and the built-in layer */
};

struct source {
    enum layer layer;
    const char *name;   /* shown with each rule; files and presets name themselves if NULL */
    const char *base;   /* where `.` and `**` start; NULL for the workspace */
    bool only_tightens; /* evaluated alone and nowhere else; its [policy] mode is ignored */
    bool fold_case;     /* denials match in any letter case */
    bool fallback;      /* sets rule.fallback on its denials */
};

struct builder *builder_new(const struct base_dirs *dirs);
void builder_free(struct builder *builder);

/* Each returns 0, or -errno with the problem set. */
int builder_add_text(struct builder *builder, const struct source *source, const char *text,
                     size_t size, struct problem *problem);
int builder_add_file(struct builder *builder, const struct source *source, const char *path,
                     struct problem *problem);
int builder_add_preset(struct builder *builder, const struct source *source, const char *name,
                       struct problem *problem);

/* The built-in layer, less what depends on a repository or on where Cordon is installed. */
int builder_add_defaults(struct builder *builder, struct problem *problem);

/* `key` is allow, deny or ask, and `option` is OP=TARGET as typed on the command line. */
int builder_add_option(struct builder *builder, const char *key, const char *option,
                       struct problem *problem);

/* Between these two, sources are read as if `outer`, a directory above the workspace, were the
 * workspace, and only their denials beneath it are kept. */
void builder_enter_outer(struct builder *builder, const char *outer);
void builder_leave_outer(struct builder *builder);

/* `option` is NAME=VALUE as typed after --limit. */
int builder_add_limit(struct builder *builder, const char *option, struct problem *problem);

/* `option` is NAME=HOST[,HOST...] as typed after --secret. */
int builder_add_secret(struct builder *builder, const char *option, struct problem *problem);

/* One rule for a path found at run time, which is taken literally. A denial covers the name as
 * given, each symlink on the way, each directory that a `..` leaves, and the target. */
int builder_add_path(struct builder *builder, const struct source *source, enum op op,
                     enum verdict verdict, const char *path, const char *reason,
                     struct problem *problem);

/* The caller releases the result with free(). The builder may be added to and finished again. */
int builder_finish(struct builder *builder, struct policy **policy, struct problem *problem);

/* A builder that starts with every rule of a compiled policy, to try a change on it. */
struct builder *builder_from_policy(const struct policy *policy);

/* A copy of the policy for an audit that keeps its denials: what only lacks an allow gets a
 * decision that is `waived`. The caller frees it. NULL if memory runs out. */
struct policy *policy_waive_defaults(const struct policy *policy);

enum statement_kind { STATEMENT_ALLOW = '+', STATEMENT_DENY = '-', STATEMENT_OTHER = '=' };

/* A text's statements without comments or layout, for comparing: one string after another, each
 * starting with its kind. Nothing is checked or included. The caller frees the list, which is NULL
 * if the text cannot be parsed. */
char *policy_list_statements(const char *text, size_t size, size_t *list_size);

struct preset {
    const char *name;
    const char *text;
    bool selectable; /* by --preset and include; the others make up the built-in layer */
    bool by_default;
    bool contained; /* its allows only make exceptions to its own denials */
};
const struct preset *preset_at(size_t index); /* NULL past the last */
