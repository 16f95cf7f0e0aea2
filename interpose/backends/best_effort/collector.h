/* Serves the hooks and the proxy: derives each verdict afresh, asks, and tells the observer. */
#pragma once

#include "interpose/backends/best_effort/runtime_dir.h"
#include "interpose/gateway/gateway.h"
#include "interpose/observer.h"

#include <stdatomic.h>

struct collector {
    const struct sandbox *sandbox;
    const struct runtime_dir *runtime_dir;
    struct gateway proxy;
    atomic_int asking; /* questions under way, each of which may be waiting for a child */
};

void collector_start(struct collector *collector, const struct sandbox *sandbox,
                     const struct runtime_dir *runtime_dir);

/* Starts a thread for a connection that is waiting. */
void collector_accept(struct collector *collector, int listener);

/* Sets the outcome from the event's decision and reports it. Returns 0 or -EACCES. */
int collector_apply(struct collector *collector, struct event *event);
