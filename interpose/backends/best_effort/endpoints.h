/* Remembers what a verdict on an address depends on: the names behind it, and who listens there. */
#pragma once

#include "interpose/lookup.h"
#include "policy/match/policy.h"

#include <sys/types.h>

/* Servers are recorded in the directory, which the runs of a session share. */
void endpoints_start(const char *directory);

void endpoints_add_name(const char *name, const uint8_t address[16]);
void endpoints_add_server(const struct endpoint *endpoint, pid_t pid);

/* Whether a process of the sandbox that listened there is still alive. */
bool endpoints_has_server(const struct endpoint *endpoint);

/* Decides a connect or a listen. Sets the endpoint's own_address and, if it has no name, the best
 * of those that led to its address, which is kept in `name`. */
struct decision endpoints_decide(const struct policy *policy, struct request *request,
                                 char name[HOST_NAME_SIZE]);
