/* Keeps count of the programs that ran without the hooks, so that no run looks cleaner than it was.
 */
#pragma once

#include "interpose/observer.h"

/* A program is about to be run, or has loaded the hooks. Any thread may call these. */
void hook_coverage_expect(const struct observer *observer, const char *path);
void hook_coverage_arrive(void);

/* Tells the observer if a program that should have loaded the hooks never did. */
void hook_coverage_conclude(const struct observer *observer);
