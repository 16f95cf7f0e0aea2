/* Decides whether the sandbox around this process already holds what a nested run asks for. */
#include "tools/commands/nested.h"

#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/commands/step.h"
#include "tools/project/sample.h"
#include "tools/report/audience.h"

#include <string.h>

extern char **environ;

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Marks each rule that denies some rule's sample which the outer policy would let through. */
static bool *find_stricter_rules(const struct project *project)
{
    int count = policy_rule_count(project->policy);
    bool *stricter = memory_allocate(count, sizeof *stricter);
    for (int i = 0; i < count; i++) {
        struct rule rule = policy_rule(project->policy, i);
        struct decision inner, outer;
        if (sample_decide(project->policy, &rule, &inner) && inner.rule != RULE_NONE &&
            sample_decide(project->outer, &rule, &outer) && inner.verdict > outer.verdict)
            stricter[inner.rule] = true;
    }
    return stricter;
}

static bool has_twin(const struct policy *outer, const struct rule *rule)
{
    for (int i = 0; i < policy_rule_count(outer); i++) {
        struct rule other = policy_rule(outer, i);
        if (other.op == rule->op && other.verdict >= rule->verdict &&
            strcmp(other.pattern, rule->pattern) == 0)
            return true;
    }
    return false;
}

static bool denies_whole_tree(const struct policy *outer, const struct rule *rule)
{
    scoped_free char *path = sample_literal_path(rule);
    if (!path) {
        scoped_free char *start =
            string_format("%.*s", (int)strcspn(rule->pattern, "*?[\\"), rule->pattern);
        path = file_parent(start);
    }
    return path[0] == '/' && policy_cover(outer, rule->op, path) == COVER_NONE;
}

static bool denies_whole_host(const struct policy *outer, const struct rule *rule)
{
    struct parsed_request sample;
    if (strncmp(rule->pattern, "unix:", 5) == 0)
        return !strpbrk(rule->pattern, "*?[");
    if (!policy_has(outer, TRAIT_ALLOWS_HOSTS))
        return true;
    if (strpbrk(rule->pattern, "*/") || !sample_request(rule, &sample))
        return false;
    sample.request.endpoint.any_port = true;
    bool denied = policy_decide(outer, &sample.request).verdict == VERDICT_DENY;
    free(sample.storage);
    return denied;
}

/* For a rule that no sample showed to be stricter. In doubt, it is not enforced. */
static bool is_enforced(const struct policy *outer, const struct rule *rule)
{
    struct decision outside;
    if (rule->op == OP_READ && !rule->masks && sample_decide(outer, rule, &outside) &&
        outside.masked)
        return false;
    return (rule->op <= OP_DELETE && denies_whole_tree(outer, rule)) ||
           (rule->op == OP_CONNECT && denies_whole_host(outer, rule)) || has_twin(outer, rule);
}

/* Each of these two names what cannot be had, and returns how many such things there are. */
static int report_rules(const struct project *project)
{
    int first = policy_rule_count(project->outer), count = policy_rule_count(project->policy);
    scoped_free bool *stricter = first < count ? find_stricter_rules(project) : NULL;
    int missing = 0;
    for (int i = first; i < count; i++) {
        struct rule rule = policy_rule(project->policy, i);
        if (rule.verdict == VERDICT_ALLOW || rule.op == OP_ENV ||
            (!stricter[i] && is_enforced(project->outer, &rule)))
            continue;
        scoped_free char *cited = sample_cite(project->policy, i);
        command_say("cannot add %s from inside a sandbox", cited);
        missing++;
    }
    return missing;
}

static bool lowers_limit(const struct project *project)
{
    for (enum limit limit = LIMIT_TIME; limit < LIMIT_COUNT; limit++) {
        uint64_t inner = policy_limit(project->policy, limit),
                 outer = policy_limit(project->outer, limit);
        if (inner && (!outer || inner < outer))
            return true;
    }
    return false;
}

static int report_options(const struct options *options, const struct project *project, bool audit)
{
    const struct {
        bool asked;
        const char *what;
    } needs[] = {
        {!audit && sandbox_is_auditing(), "enforce what the outer run only audits"},
        {!path_beneath(policy_workspace(project->outer), project->dirs.workspace),
         "change the workspace"},
        {options->container || options->runtime, "start a container"},
        {lowers_limit(project), "lower a limit"},
        {options->log, "honour --log"},
        {options->trace, "honour --trace"},
        {options->fail_on_denial, "honour --fail-on-denial"},
    };
    int missing = 0;
    for (size_t i = 0; i < COUNT(needs); i++) {
        if (needs[i].asked)
            command_say("cannot %s from inside a sandbox", needs[i].what);
        missing += needs[i].asked;
    }
    return missing;
}

static bool asks_to_allow(const struct options *options)
{
    for (size_t i = 0; i < options->rule_count; i++) {
        if (strcmp(options->rules[i].key, "allow") == 0)
            return true;
    }
    return false;
}

int nested_run(const struct options *options, const struct project *project, bool audit,
               char *const *argv, const char *command, char **envp)
{
    /* Not even with --best-effort, since the changes would be real. */
    if (options->dry_run || options->undo_on_failure) {
        command_say("cannot honour %s from inside a sandbox; give it to the outer run",
                    options->dry_run ? "--dry-run" : "--undo-on-failure");
        return EXIT_NOT_STARTED;
    }
    int missing = report_options(options, project, audit) + (audit ? 0 : report_rules(project));
    if (missing && !options->best_effort) {
        command_say("give that to the outer run, or go on without it with --best-effort");
        return EXIT_NOT_STARTED;
    }
    if (audit && !sandbox_is_auditing())
        command_say("already inside a sandbox, whose denials an audit does not lift");
    else if (asks_to_allow(options))
        command_say("already inside a sandbox, so --allow lifts nothing; give it to the outer run");

    if (audience_is_model() && step_begin(argv, command))
        step_hide_variable(envp);
    char **own = environ;
    environ = envp;
    execvp(argv[0], argv);
    int error = errno;
    environ = own;
    command_say("cannot run %s: %s", argv[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
