/* Ends what a program leaves running. */
#pragma once

enum leftovers_stage { LEFTOVERS_KEEP, LEFTOVERS_WAIT, LEFTOVERS_TERMINATE, LEFTOVERS_KILL };

struct leftovers {
    enum leftovers_stage stage;
    long long began, last_busy; /* milliseconds */
};

/* Goes on to a later stage; never back. */
void leftovers_advance(struct leftovers *leftovers, enum leftovers_stage stage);

/* To be called every few milliseconds in any stage but the first, until no child is left. */
void leftovers_tick(struct leftovers *leftovers);
