/* Shows the waiting questions, and turns keys into answers. */
#pragma once

#include "tools/approval/mailbox.h"
#include "tools/formats/formatter.h"

/* Start it zeroed but for the first three. */
struct dialogue {
    const struct project *project;
    struct formatter *output;
    bool json;
    struct posted_question *known; /* those that were waiting at the last look */
    char current[9];               /* the id of the one that a key would answer, or empty */
    long long quiet_since;         /* when that was shown, or a key last came too early */
    long long not_before;          /* no prompt comes earlier */
    bool prompted;                 /* keys count, from now on */
    bool scrolled;                 /* other lines have followed the prompt */
    bool had_keys;
};

/* With `keys`, one question is shown at a time; otherwise each as it comes. */
void dialogue_update(struct dialogue *dialogue, bool keys);
void dialogue_press(struct dialogue *dialogue, int key);
