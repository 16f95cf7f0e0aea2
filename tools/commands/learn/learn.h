/* Works out the fewest and narrowest rules that recorded runs needed. */
#pragma once

#include "tools/log/reader.h"
#include "tools/report/tally.h"

#define DRAFT_LIMIT 500
#define KEEP_REASON "as before; the preset alone would allow it"
#define PATH_SECTIONS (OP_DELETE + 1)

/* Who needed something: the first two programs by name. */
struct users {
    char names[2][32];
    bool more;
};

void users_add(struct users *users, const char *name);
void users_merge(struct users *users, const struct users *others);

/* In the order in which they must stand in a file. */
enum draft_kind {
    DRAFT_PRESET,
    DRAFT_KEEP, /* restates a denial that a preset would lift */
    DRAFT_ALLOW,
};

/* A line to add to the policy. */
struct draft {
    enum draft_kind kind;
    enum op section;
    char *target; /* as it is to stand in the file */
    struct users users;
};

struct proposal {
    const struct project *project;
    struct draft drafts[DRAFT_LIMIT];
    size_t count;
    struct policy *trial; /* the project's policy with the drafts, or NULL before there are any */
    long long calls;
    struct tally left; /* what the last replay still denied */
};

/* Replays the runs and adds drafts until no more would help. */
int proposal_make(struct proposal *proposal, struct reader *readers, size_t count,
                  struct problem *problem);
void proposal_release(struct proposal *proposal);

/* A draft that is there already only gains users. */
void drafts_add(struct proposal *proposal, enum draft_kind kind, enum op section,
                const char *target, const struct users *users);
void drafts_drop(struct proposal *proposal, size_t keep);

/* The project's policy with every draft, or NULL if one does not parse. The caller frees it. */
struct policy *drafts_compile(const struct proposal *proposal);

/* Puts the drafts after the first `known` into force, or drops them if they do not parse. */
void drafts_adopt(struct proposal *proposal, size_t known);

/* The policy with the drafts adopted so far. */
const struct policy *drafts_policy(const struct proposal *proposal);

/* Its section, key and target; the reason is left out. */
struct new_rule draft_as_rule(const struct draft *draft);

/* Whether a rule that someone wrote on purpose is what keeps a request from being allowed. */
bool learn_is_explicit(const struct policy *policy, const struct decision *decision);

/* The paths that one section lacks, folded as they come so that a million take little room. */
struct needs;

struct need {
    const char *path;
    bool makes_directory, deletes;
    const char *user;
    long long pid;
};

/* One rule's worth of them. */
struct folded {
    enum op section;
    const char *path;
    const char *shape;   /* a pattern to stand for the last component, or NULL */
    const char *example; /* one path that was needed at or beneath it */
    bool example_is_directory;
    const struct users *users;
};

/* Whether the policy allows its example. */
bool folded_is_allowed(const struct folded *folded, const struct policy *policy);

struct needs *needs_new(const struct base_dirs *dirs, enum op section);
void needs_free(struct needs *needs);

/* False if no rule narrow enough could cover it. */
bool needs_add(struct needs *needs, const struct need *need);
void needs_fold(struct needs *needs, void (*visit)(const struct folded *, void *), void *context);

/* Adopts each preset that would save a rule. */
void presets_draft(struct proposal *proposal, struct needs *paths[PATH_SECTIONS]);

/* Fills in up to `room` of the rules of `after` that allow what `before` explicitly denies, and
 * returns how many there are. */
size_t presets_lifting(const struct policy *before, const struct policy *after, struct rule *rules,
                       size_t room);

#define SHAPE_SIZE 320

/* A pattern for the names that a program would use in place of this one on another run; false if
 * there is no part that looks made up. With `temporary`, less is needed to look so. */
bool shape_of(const char *name, bool temporary, char shape[SHAPE_SIZE]);

/* Whether allowing `shape` in place of the last component could lift an explicit denial. */
bool shape_is_risky(const struct policy *policy, enum op op, const char *path, const char *shape);
