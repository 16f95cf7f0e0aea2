/* The hooks' link to the collector. All of it is safe in a signal handler and after vfork. */
#pragma once

#include "interpose/backends/best_effort/talk.h"
#include "interpose/preload/act.h"

const struct policy *alone_policy(void);
bool alone_audits(void);
const char *alone_socket(void);

void alone_talk(struct talk *talk, enum talk_kind kind);

struct question {
    struct origin origin;
    const char *given; /* the path as the program gave it, or NULL */
    struct request request;
    bool link; /* the path is a symlink about to be followed */
};

/* Returns 0 or -EACCES. An allowed use of a file is settled here, and all else by the collector. */
int alone_settle(const struct question *question);
