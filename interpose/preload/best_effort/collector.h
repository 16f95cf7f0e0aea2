/* The hooks' link to the collector. All of it is safe in a signal handler and after vfork. */
#pragma once

#include "interpose/backends/best_effort/collector_message.h"
#include "interpose/preload/hooked_call.h"

const struct policy *best_effort_policy(void);
bool best_effort_audits(void);
const char *best_effort_socket(void);

void best_effort_send(struct collector_message *message, enum collector_kind kind);

struct collector_request {
    struct call_site site;
    const char *given; /* the path as the program gave it, or NULL */
    struct request request;
    bool link; /* the path is a symlink about to be followed */
};

/* Returns 0 or -EACCES. An allowed use of a file is decided here, and all else by the collector. */
int best_effort_authorize(const struct collector_request *question);
