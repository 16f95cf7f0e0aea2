/* The requests that a command would have to make to do what a tool call does, each decided. */
#pragma once

#include "interpose/event.h"
#include "policy/explain/explain.h"
#include "tools/agents/access.h"

#define scoped_requests __attribute__((cleanup(requests_release)))

struct tool_request {
    const struct access *access;
    struct parsed_request parsed;
    struct decision decision;
    struct refusal refusal; /* with a reason if no rule can allow it */
    char *changed;          /* the resolved path of a file to save first, or NULL */
};

/* Start it zeroed. */
struct requests {
    struct tool_request *all;
    size_t count;
};

/* Returns 0, or -errno for a path or a URL that cannot be made sense of. */
int requests_decide(const struct hook_call *call, const struct project *project,
                    const struct accesses *accesses, struct requests *requests,
                    struct problem *problem);
bool requests_are_same(const struct requests *left, const struct requests *right); /* in paths */
void requests_release(struct requests *requests);
