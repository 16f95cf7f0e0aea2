/*
 * Runs a command in a throw-away Podman or Docker container. A static copy of Cordon, the guest,
 * confines it there and relays what happens to the observer on the host.
 */
#pragma once

#include "interpose/sandbox.h"

#define CONTAINER_GUEST_NAME "cordon-guest"

/* Stands for the image's PATH in a variable that the policy sets. No policy can hold this byte. */
#define CONTAINER_IMAGE_PATH "\1"

#define GUEST_NOT_STARTED 125

struct container {
    const char *image;
    const char *runtime;   /* an OCI runtime that the engine knows, or NULL for its default */
    const char *state_dir; /* Cordon's own, which no sandbox may write */
    const char *cwd;
    const char *search_path;     /* for the engine: no sandbox may write a directory in it */
    const char *guest, *library; /* as installed, or NULL if they are not */
};

/* As sandbox_run, but the observer is called in this process. */
int container_run(const struct sandbox *sandbox, const struct container *container,
                  struct problem *problem);

/* What runs when the program is called by CONTAINER_GUEST_NAME. Returns the exit status. */
int container_guest_main(void);
