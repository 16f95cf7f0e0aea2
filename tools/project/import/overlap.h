/* Whether two patterns can match the same thing. In doubt they can, which favours a denial. */
#pragma once

#include "policy/match/hosts.h"

/* Whether a path that `inner` matches can be at or beneath one that `outer` matches. */
bool overlap_within(const char *inner, const char *outer);
bool overlap_either_way(const char *one, const char *other);

/* Whether `outer` covers every host of `inner`, whatever their ports. */
bool overlap_host(const struct host_pattern *inner, const struct host_pattern *outer);
