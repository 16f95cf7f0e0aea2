/* Drives Podman or Docker, with only the options that both have. */
#pragma once

#include "interpose/backends/container/container.h"
#include "interpose/backends/container/plan.h"

#include <limits.h>

struct engine {
    const struct container *container;
    char program[PATH_MAX];
    char directory[PATH_MAX]; /* private to this run, under the state directory */
    char name[32];            /* of the container */
    int to_guest, to_host;
    int lifeline; /* when it closes, the sweeper clears up */
    pid_t sweeper;
    bool terminal; /* the container gets one */
    pid_t client;  /* `ENGINE run` */
};

/* Finds the engine and makes the channel. Call engine_finish even if it fails. */
int engine_prepare(struct engine *engine, const struct container *container,
                   struct problem *problem);

int engine_start(struct engine *engine, const struct plan *plan, bool preload,
                 struct problem *problem);

/* Sends the guest a signal. Some clients die of one in place of passing it on. */
void engine_signal(const struct engine *engine, int number);

/* Removes the channel's directory, and fails if the guest has not emptied it. */
int engine_seal_channel(const struct engine *engine);

/* Says why the client ended, with this wait status, before the guest said anything. */
int engine_diagnose(const struct engine *engine, int status, struct problem *problem);

/* Leaves no container and no file. `gone` says that the client has removed the container. */
void engine_finish(struct engine *engine, bool gone);
