/* Follows the stored logs of a workspace's runs, as `tail -f` would. No run knows of it. */
#pragma once

#include "tools/formats/log/record.h"
#include "tools/project/project.h"

#include <time.h>

struct follower;

struct followed_run {
    struct record *start; /* NULL until it has been read */
    bool began_before;    /* the follower did */
    /* For whoever shows the records. */
    bool announced;
    int polls;
    int lines;
    time_t lines_since;
};

struct follow_callbacks {
    void *context;
    void (*record)(void *context, struct followed_run *run, const struct record *record);
    /* Called for each run at each poll, after its records. `gone`: it died without an end record.
     */
    void (*caught_up)(void *context, struct followed_run *run, bool gone);
};

/* Takes the runs that are alive, from their start record and then from now; and all later ones. */
struct follower *follower_new(const struct project *project);
void follower_free(struct follower *follower);

/* Reads a bounded amount from each log. Returns whether there is more to read at once. */
bool follower_poll(struct follower *follower, const struct follow_callbacks *callbacks);
