/* The inside of a builder, for the files in this folder alone. */
#pragma once

#include "policy/base/buffer.h"
#include "policy/compile/build.h"
#include "policy/compile/spelling.h"
#include "policy/match/block.h"
#include "policy/match/glob.h"
#include "policy/match/hosts.h"

#define PATH_ROOM 4096
#define PATTERN_ROOM (POLICY_LINE_LIMIT + 2 * PATH_ROOM)

/* Adds a terminated copy, and returns its offset; 0 for an empty string. */
static inline uint32_t buffer_add_string(struct buffer *part, struct span string)
{
    if (string.length == 0)
        return 0;
    uint32_t offset = buffer_add(part, NULL, string.length + 1);
    if (offset)
        memcpy(part->data + offset, string.data, string.length);
    return offset;
}

struct link_cache;

struct builder {
    struct policy head; /* the settings and places, as they will stand in the block */
    struct buffer rules, strings;
    struct link_cache *links;
    struct policy *strict; /* links.c: the policy without the allows that it is in doubt about */
    int (*finish)(struct builder *builder, struct policy **policy,
                  struct problem *problem); /* for that */
    bool compiling_strictly;
    uint32_t inner_workspace; /* the real one, after builder_enter_outer */
    bool workspace_named;
    unsigned include_count;
};

/* A source while it is being read. */
struct open_source {
    struct stored_rule rule; /* what all its rules share, and the current line */
    const char *base;        /* where relative patterns start; NULL for the workspace */
    const char *path;        /* of its file, or NULL */
    bool command_line;
    bool preset;
    uint64_t relocations; /* for a preset, from relocate_find */
    bool found;           /* its paths were found at run time, so none is a slip of the pen */
    const struct open_source *includer;
    uint64_t device, inode;
};

/* Good until the next string is added. */
static inline const char *builder_string(const struct builder *builder, uint32_t offset)
{
    return builder->strings.data + offset;
}

static inline size_t rules_count(const struct buffer *rules)
{
    return rules->size / sizeof(struct stored_rule);
}

static inline struct stored_rule *rules_at(const struct buffer *rules, size_t index)
{
    return (struct stored_rule *)rules->data + index;
}

int open_source_start(struct open_source *reading, struct builder *builder,
                      const struct source *source, const char *name, struct problem *problem);

/* Makes the rules that follow a group of their own, which can only tighten. */
int open_source_confine(struct open_source *reading, struct builder *builder,
                        struct problem *problem);

/* Puts the file and line before the problem, and makes all of it printable. Returns `result`. */
int open_source_blame(const struct open_source *reading, const struct builder *builder, int result,
                      struct problem *problem);

/* One rule as it was written. */
struct statement {
    enum op op;
    const char *key;
    const char *target;
    const char *reason;
};

extern const char *const rule_keys[5]; /* ends in NULL */

int builder_add_rule(struct builder *builder, const struct open_source *reading,
                     const struct statement *statement, struct problem *problem);

/* assignment.c: checks the NAME=VALUE of a `set`, and writes it in the form of rule.pattern. */
int assignment_compile(const struct builder *builder, const char *assignment, struct text *pattern,
                       struct problem *problem);

/* assignment.c: the length of the variable's name at the start of a text. */
size_t variable_name_length(const char *text);

/* http.c: as target_compile, for [http]. */
int http_compile(const char *target, struct text *pattern, struct problem *problem);

/* http.c: as host_parse, for a host of [http] or [secret]. */
const char *http_host_parse(struct span text, struct host_pattern *host);

/* http.c: whether a rule can name this method. */
bool http_method_is_known(const char *method);

/* secret.c: checks a line of [secret], and appends its rules' patterns as strings. */
extern const char *const secret_keys[];
int secret_compile(bool is_command, bool preset, const char *written, struct buffer *patterns,
                   struct problem *problem);

/* secret.c: removes each `inject` of a preset whose variable has no value and no command, or that
 * an `allow` or `set` of [env] names. */
void secret_drop_unused(const struct builder *builder, struct buffer *rules);

/* limits.c */
int limits_set(struct builder *builder, const struct stored_rule *source, const char *name,
               const char *text, struct problem *problem);

/* quiet.c: as target_compile, for a line of [quiet] whose key is one of quiet_keys. */
extern const char *const quiet_keys[];
int quiet_compile(const struct builder *builder, const struct open_source *reading, const char *key,
                  const char *target, struct text *pattern, struct problem *problem);

/* parse.c */
int parse_text(struct builder *builder, struct open_source *reading, struct span text,
               struct problem *problem);

/* presets.c: NULL, with the problem set, if there is none that may be used. */
const struct preset *preset_find(const char *name, bool built_in, struct problem *problem);

/* parse.c: the origin is that of the includer, or a new one. */
int preset_include(struct builder *builder, struct open_source *reading, const char *name,
                   struct problem *problem);

/* relocate.c: which of the variables that move a tool's files are set, for relocate_target. */
uint64_t relocate_find(void);

/* relocate.c: appends, as strings, the targets to which those variables move a preset's. */
void relocate_target(const struct builder *builder, uint64_t rows, const char *target,
                     struct buffer *targets);

/* readings.c: appends, as strings, what else a target may have been meant to say. */
void readings_find(enum op op, const char *target, struct buffer *targets);

/* readings.c: why a denial of this valid target would protect nothing in any reading, or NULL. */
const char *readings_fault(enum op op, const char *target);

/* target.c: checks a target, and writes it in the form of rule.pattern. */
int target_compile(const struct builder *builder, const struct open_source *reading, enum op op,
                   const char *target, struct text *pattern, struct problem *problem);

/* target.c: whether a target has the form ^COMMAND$. */
bool target_is_whole_command(enum op op, const char *target);

/* target.c: the part of a compiled pattern that names a file, with no data if none does. */
struct span target_path(enum op op, const char *pattern);

/* target.c: writes `literal` so that it means itself in a target, on one printable line. */
void target_spell(struct text *target, const char *literal, bool one_word);

/* target.c: as target_spell, from `./` or `~` if one fits. Either directory may be NULL. */
void target_spell_path(struct text *target, const char *path, const char *workspace,
                       const char *home, bool one_word);

/* address.c: NULL if `text` names a host, or else what is wrong with it. */
const char *host_parse(const char *text, struct host_pattern *host);

/* repository.c: appends what a rule implies for the git directories that have been added. */
void repository_derive(const struct builder *builder, struct buffer *rules,
                       struct stored_rule rule);

/* links.c: appends the builder's rules to `rules`, each followed by those derived from it. */
int links_derive(struct builder *builder, struct buffer *rules, struct problem *problem);
void links_forget(struct builder *builder);
