/* An error in words, set where its cause is known and printed by the command. */
#pragma once

struct problem {
    char text[2048]; /* object, cause and remedy; no "cordon: " prefix and no final newline */
};

/* Sets the problem's text and returns -code, so that a failure is one statement. */
int problem_set(struct problem *problem, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
