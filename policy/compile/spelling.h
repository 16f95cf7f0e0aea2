/* Recognises a word among choices, which end in NULL, and guesses what a mistyped one meant. */
#pragma once

#include "policy/base/problem.h"

/* The index of the choice that is `word` in any letter case, or -1. */
int spelling_find(const char *word, const char *const *choices);

/* The choice that `word` was probably meant to be, or NULL. */
const char *spelling_nearest(const char *word, const char *const *choices);

/* Words "unknown KIND 'word'", with the nearest choice or else all of them. Returns -EINVAL. */
int spelling_reject(const char *kind, const char *word, const char *const *choices,
                    struct problem *problem);
