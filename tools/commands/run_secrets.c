/* Only the proxy of a Linux supervisor looks inside TLS. */
#include "tools/commands/run_secrets.h"

#include "interpose/sandbox.h"
#include "policy/base/scoped.h"
#include "tools/project/sample.h"

/* Where this run is, if no proxy there sees requests; otherwise NULL. */
static const char *blind_place(const struct options *options, const struct project *project)
{
    if (project->outer)
        return "from inside a sandbox";
    if (options->container || policy_container(project->policy))
        return "in a container";
    return sandbox_enforcer(project->policy, &(struct request){.op = OP_HTTP}) == ENFORCED_BY_PROXY
               ? NULL
               : "on this system";
}

static int refuse_http_rules(const struct policy *policy, const char *place, bool lenient,
                             struct problem *problem)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        bool mandatory = rule.layer == LAYER_ADMIN;
        if (rule.op != OP_HTTP || rule.verdict == VERDICT_ALLOW || (lenient && !mandatory))
            continue;
        scoped_free char *cited = sample_cite(policy, i);
        return problem_set(problem, ENOTSUP, "%s cannot be enforced %s; %s", cited, place,
                           mandatory ? "only the administrator can change that rule"
                                     : "deny the host under [connect] instead, or go on without "
                                       "the rule with --best-effort");
    }
    command_say("[http] rules are neither enforced nor audited %s", place);
    return 0;
}

int run_secrets_prepare(const struct options *options, const struct project *project, bool audit,
                        char *const *argv, struct secrets **secrets, struct problem *problem)
{
    const char *place = blind_place(options, project);
    int error = secrets_new(project, !place, secrets, problem)
                    ?: secrets_check_command(*secrets, argv, problem);
    if (error || !place)
        return error;
    /* A nested run compares all its rules with the outer one's. */
    if (!project->outer && policy_has(project->policy, TRAIT_LIMITS_HTTP))
        error = refuse_http_rules(project->policy, place, options->best_effort || audit, problem);
    scoped_free char *cause = string_format(
        "no secret can be injected %s; %s", place,
        project->outer
            ? "give the rule to the outer run"
            : "to let commands see it, use --allow env=NAME and no 'inject' of your own");
    if (!error)
        secrets_explain_withheld(*secrets, cause);
    return error;
}
