/* Counts decisions by target and groups them by cause, in bounded memory. */
#pragma once

#include "policy/compile/build.h"
#include "tools/formats/log/record.h"

#define HASH_NONFATAL_OOM 1
/* The default hash falls through a switch, which clang warns of. */
#define HASH_FUNCTION(key, length, hash) HASH_FNV(key, length, hash)
#include <uthash.h>

#define CAUSE_EXAMPLES 5
#define scoped_tally __attribute__((cleanup(tally_release)))

/* Decisions with one verdict, operation and rule; for paths, in one area as well. */
struct cause {
    struct record *examples[CAUSE_EXAMPLES]; /* its first targets; there is at least one */
    const struct finding *counts[CAUSE_EXAMPLES];
    size_t example_count;
    long long calls, targets;
    char *directory;   /* the deepest that holds every target, or NULL if they are not paths */
    char *programs[4]; /* the first few callers' names */
    bool suppressed;   /* the user was told that more of these go unshown */
    UT_hash_handle hh;
    char key[];
};

/* One verdict, operation and target. */
struct finding {
    struct cause *cause;
    const struct record *example; /* NULL if the cause has enough */
    long long calls;
    long long unstored; /* calls that the stored log has yet to count */
    const char *verdict, *op, *target;
    UT_hash_handle hh;
    char key[];
};

/* Start it zeroed but for the places. */
struct tally {
    const struct base_dirs *dirs;
    struct cause *causes; /* in order of arrival, linked by hh.next */
    struct finding *findings;
    long long calls, targets;
    size_t bytes;
};

/* NULL if it is new, or came when the tally was full. */
struct finding *tally_find(const struct tally *tally, const struct record *record);
struct cause *tally_find_cause(const struct tally *tally, const struct record *record);

void tally_repeat(struct tally *tally, struct finding *finding, const struct record *record);

/* Counts a record only if its target has been counted before. */
void tally_add_known(struct tally *tally, const struct record *record);

/* Counts a record, new or not, and returns its cause if there was room for that. */
struct cause *tally_add(struct tally *tally, const struct record *record);

/* Puts what an explicit rule or a refusal stopped first, then orders by operation and place. */
void tally_sort(struct tally *tally);
bool cause_is_alarming(const struct cause *cause);

void tally_release(struct tally *tally);
