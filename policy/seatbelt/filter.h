/* Spells a rule's pattern as a filter of Seatbelt's profile language. */
#pragma once

#include "policy/match/glob.h"

#include <stdio.h>

/* A pattern, with what ranks it. */
struct shape {
    int rule;
    struct span pattern;
    bool allows, folds;
    unsigned stars;    /* how many `**` it has */
    unsigned lead;     /* the components before the first of them */
    unsigned depth;    /* the components other than them */
    unsigned literals; /* in the last component */
    size_t settled;    /* the bytes that name a directory which exists, and need no folding */
};

enum extent {
    EXTENT_TREE,    /* what matches, and all beneath it */
    EXTENT_ITSELF,  /* what matches */
    EXTENT_BENEATH, /* only what lies beneath that */
};

/* Some of the paths that a pattern matches. */
struct part {
    const struct shape *shape;
    unsigned span; /* the components that its `**` takes */
    bool or_more;
    enum extent extent;
};

/* Where a character may be several bytes, a denial's filter is the wider and an allow's the
 * narrower: which of the two Seatbelt counts is not documented. */
void filter_write(FILE *out, struct part part);

void filter_write_string(FILE *out, struct span text);
