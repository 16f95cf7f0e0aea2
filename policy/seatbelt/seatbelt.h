/* Writes a policy as a profile for Seatbelt, the sandbox of macOS. Works on any platform. */
#pragma once

#include "policy/match/policy.h"

#include <stdio.h>

/* What one run adds to its policy. All zero gives the profile of the policy alone. */
struct seatbelt {
    const char *run_dir;  /* where the hooks reach the launcher: readable, never writable */
    const char *terminal; /* the run's own terminal */
    const char *tag;      /* marks this run's denials in the system's log */
    uint16_t proxy_port;  /* of the built-in proxy, on loopback */
    bool audit;           /* hold only the administrator's denials */
};

/* How every run's directory starts. It holds the profile, so no other run may write there either.
 */
#define SEATBELT_RUN_PREFIX "/private/tmp/cordon-site-"

/* A run's profile lets its tag be looked up as a Mach service, and not the tag with this added. */
#define SEATBELT_DECOY ".decoy"

/* Returns 0 or -errno. On any one path the profile is never looser than the policy. */
int seatbelt_write(const struct policy *policy, const struct seatbelt *run, FILE *out);
