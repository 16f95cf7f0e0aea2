/* Says why a request got its verdict and how to change it. These allocate: not for a hook. */
#pragma once

#include "policy/base/problem.h"
#include "policy/match/policy.h"

/* A request that owns its strings. */
struct parsed_request {
    struct request request;
    void *storage; /* free() it */
};

/* Reads a TARGET as the log and `cordon why` write it. Paths are taken as they are. */
int request_parse(enum op op, const char *target, struct parsed_request *parsed,
                  struct problem *problem);

/* The inverse: a path, "host:443", "udp:[::1]:53", "unix:/run/x", "GET host:443/docs", or a
 * command's quoted words. The caller frees it. */
char *request_target(const struct request *request);

struct match {
    int rule;
    bool won;
    const char *why; /* static: why it won or lost, such as "matches deeper in the path" */
};

/* Fills in up to `room` of the rules that match, the winner first, and returns how many match. */
size_t policy_matches(const struct policy *policy, const struct request *request,
                      struct match *matches, size_t room);

/* The target of an [http] rule for just this method, host and path, which the caller frees. NULL
 * if no rule can name them. */
char *policy_spell_http(const struct request *request);

#define FIX_RULE_LIMIT 16

struct fix {
    char *options; /* safe to paste into a shell: "--allow write=~/.bashrc"; or NULL */
    char *rules[FIX_RULE_LIMIT]; /* the same as unquoted OP=TARGET words; unused ones NULL */
    const char *preset;          /* a preset that would allow the request too, or NULL */
    const char *advice;          /* static: what to do instead, or besides; or NULL */
};

/* Finds options that allow a denied request, and checks them against the policy. For any
 * operation, request.argv may hold the caller's command, to choose among presets that would do. */
void policy_suggest(const struct policy *policy, const struct request *request, struct fix *fix);

/* The same, with options that first allow `related` requests, if one fix can hold them all. */
void policy_suggest_with(const struct policy *policy, const struct request *related, size_t count,
                         const struct request *request, struct fix *fix);
void fix_release(struct fix *fix);

/* A path as the pattern that matches it alone: `~` or `./` where they fit, wildcards escaped.
 * `for_file` adds the quotes that a policy line needs. The caller frees it. */
char *policy_spell_path(const struct policy *policy, const char *path, bool for_file);
