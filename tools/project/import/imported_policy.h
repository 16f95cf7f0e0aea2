/* The rules read from a settings file, on their way to becoming a policy. */
#pragma once

#include "tools/project/import/import.h"

#include <jansson.h>

#define IMPORT_RULE_LIMIT 2000

/* Owns its strings. */
struct imported_rule {
    enum op op;
    enum verdict verdict;
    bool yields;    /* to a looser rule that is more specific, as all of Cordon's rules do */
    bool overruled; /* by a stricter rule that does not yield */
    char *target;   /* as it is to stand in the policy, less quotes */
    char *pattern;  /* a path's absolute form; else NULL */
    char *resolved; /* the same with symlinks followed, if it has no wildcard */
    char *reason;
};

struct imported_policy {
    const char *file;
    const struct base_dirs *dirs;
    json_t *root;
    enum { TOOL_SRT, TOOL_CLAUDE, TOOL_CURSOR } tool;
    bool parts_requests; /* the warning about reads and writes has been given */
    const char *base;    /* where the file's relative paths start */
    const char *cwd;
    struct imported_rule *rules; /* room for the limit */
    size_t count;
    size_t mcp_rules;      /* which get one warning between them */
    const char *first_mcp; /* part of `root` */
    struct builder *checker;
    struct imported *imported;
    struct problem *problem;
    int error; /* the first; after it nothing more is added */
};

/* What a rule does, and the words that say where it came from. */
struct intent {
    enum op op;
    enum verdict verdict;
    bool yields;
    const char *reason;
};

/* A target that Cordon cannot express is an error if it restricts, and a warning if it allows. */
void imported_add(struct imported_policy *imported_policy, struct intent intent,
                  const char *target);

/* `path` is a pattern that starts at `/`, at `~`, or else at `base`. */
void imported_add_path(struct imported_policy *imported_policy, struct intent intent,
                       const char *base, const char *path);

void imported_warn(struct imported_policy *imported_policy, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void imported_fail(struct imported_policy *imported_policy, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The rule as a line of a policy, without its reason. The caller frees it. */
char *draft_line(const struct imported_rule *rule);

/* A path as the pattern that matches it alone. The caller frees it. */
char *imported_escape(const char *path, const char *special);
#define IMPORT_WILDCARDS "*?[\\"

/* Reads every key of the file. */
void keys_read(struct imported_policy *imported_policy);

/* Reads one rule of Claude Code's, such as Read(./.env). */
void permission_read(struct imported_policy *imported_policy, enum verdict verdict, const char *key,
                     const char *rule);

/* Reads one of srt's rules on requests, from a list of reads or of `writes`. */
void requests_read(struct imported_policy *imported_policy, struct intent intent, bool writes,
                   const char *requests);

/* Whether srt would prefer `strict` for some request on which [http] would prefer `loose`. */
bool requests_outrank(const struct imported_rule *strict, const struct imported_rule *loose);

bool cursor_recognises(const char *file, const json_t *root);
void cursor_add_defaults(struct imported_policy *imported_policy);

/* Denies writing to a place that Cordon would leave writable, unless an allow covers it. */
void precedence_close(struct imported_policy *imported_policy, const char *base, const char *path,
                      const char *reason);

/* Overrules and adds rules until the most specific one is also the one that the settings prefer. */
void precedence_keep(struct imported_policy *imported_policy);
