/* Says what a container's mounts leave to the hooks, where its kernel can have no supervisor. */
#pragma once

#include "interpose/backends/container/plan.h"
#include "interpose/observer.h"
#include "interpose/sandbox.h"

/* Returns 0 if the run may go on, or -ENOTSUP with the problem set. */
int unenforced_check(const struct plan *plan, const struct sandbox *sandbox,
                     struct problem *problem);

/* Lists it all, one notice for each section. */
void unenforced_report(const struct plan *plan, const struct observer *observer);
