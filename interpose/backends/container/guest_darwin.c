/* Containers run Linux, so a build for macOS cannot be the guest. */
#include "interpose/backends/container/container.h"

#include <stdio.h>

int container_guest_main(void)
{
    fputs("cordon: " CONTAINER_GUEST_NAME " must be built on Linux\n", stderr);
    return GUEST_NOT_STARTED;
}
