/* Finds the certificates that the user's own tools trust. */
#pragma once

#include "interpose/observer.h"
#include "interpose/proxy/keeper_protocol.h"
#include "policy/base/buffer.h"

#define ROOTS_NODE_VARIABLE "NODE_EXTRA_CA_CERTS"

/* The variables that name a file to use in place of the system's roots. Ends in NULL. */
extern const char *const roots_bundle_variables[];

/* A variable's value, or NULL if it is unset or empty. */
const char *roots_variable(char *const *envp, const char *name);

/* Adds the text of the system's files, and of those that Cordon's environment or `envp` names. */
void roots_read(const struct policy *policy, char *const *envp, const struct observer *observer,
                struct buffer texts[ROOTS_KINDS]);
