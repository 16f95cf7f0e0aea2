/* Makes grants of typed rules, and says if the policy would still deny what they name. */
#include "tools/commands/grant.h"

#include "policy/base/scoped.h"
#include "policy/compile/limits.h"
#include "tools/project/grants.h"
#include "tools/project/sample.h"
#include "tools/project/session.h"

#include <string.h>

#define YEAR_SECONDS (366 * 24 * 60 * 60)

static enum grant_kind kind_of(const struct options *options)
{
    return strcmp(options->grant_for, "once") == 0      ? GRANT_ONCE
           : strcmp(options->grant_for, "session") == 0 ? GRANT_SESSION
                                                        : GRANT_TIMED;
}

/* 0 if it is no time, or too long. */
static time_t seconds_of(const struct options *options)
{
    uint64_t seconds = limit_parse(LIMIT_TIME, options->grant_for) / 1000;
    return seconds <= YEAR_SECONDS ? (time_t)seconds : 0;
}

static bool is_variable(const struct new_rule *rule)
{
    return op_parse(rule->section) == OP_ENV;
}

/* These shape the sandbox when it starts, so they cannot begin or end during a run. */
static bool is_fixed_at_start(const struct new_rule *rule)
{
    return strcmp(rule->section, "policy") == 0 || op_parse(rule->section) == OP_LISTEN ||
           (op_parse(rule->section) == OP_CONNECT && strncmp(rule->target, "udp:", 4) == 0);
}

static int find_session(struct project *project, struct problem *problem)
{
    if (session_take_latest(project) < 0)
        return problem_set(problem, ENOENT,
                           "no session has run in %s; give a time instead, such as --for 1h",
                           project->dirs.workspace);
    if (access(project->session_dir, F_OK) < 0)
        return problem_set(problem, ENOENT,
                           "session '%s' has not begun; `cordon status` lists those that have",
                           project->session);
    return 0;
}

int grant_check(const struct options *options, struct project *project,
                const struct typed_rules *typed, struct problem *problem)
{
    enum grant_kind kind = kind_of(options);
    if (kind == GRANT_SESSION)
        return find_session(project, problem);
    if (kind == GRANT_TIMED && !seconds_of(options))
        return problem_set(problem, EINVAL,
                           "--for %.40s: give once, session, or a time of up to a year with its "
                           "unit, such as 90s, 30m or 1.5h",
                           options->grant_for);
    for (size_t i = 0; i < typed->count; i++) {
        if (is_fixed_at_start(&typed->lines[i]))
            return problem_set(problem, EINVAL,
                               "presets, listening and UDP are settled when a run starts, so they "
                               "cannot be granted --for %s; use --for session",
                               options->grant_for);
        if (kind == GRANT_ONCE && is_variable(&typed->lines[i]))
            return problem_set(problem, EINVAL,
                               "Cordon cannot see which run needs a variable; grant it for a time, "
                               "such as --for 5m");
    }
    return 0;
}

static int store(const struct project *project, enum grant_kind kind, time_t until,
                 const struct typed_rules *typed, struct problem *problem)
{
    scoped_free struct new_rule *part = memory_allocate(typed->count, sizeof *part);
    int error = 0;
    for (int variables = 0; !error && variables < 2; variables++) {
        size_t count = 0;
        for (size_t i = 0; i < typed->count; i++)
            if ((kind == GRANT_TIMED && is_variable(&typed->lines[i])) == variables)
                part[count++] = typed->lines[i];
        scoped_free char *text = typed_rules_text(part, count);
        if (count > 0)
            error = grants_add(project, variables ? GRANT_VARIABLES : kind, until, text, problem);
    }
    return error;
}

static int add_to_policy(const struct policy *base, const struct typed_rules *typed,
                         struct policy **policy, struct problem *problem)
{
    scoped_free char *text = typed_rules_text(typed->lines, typed->count);
    struct builder *builder = builder_from_policy(base);
    int error = builder ? builder_add_text(builder, &grant_source, text, strlen(text), problem)
                        : problem_set(problem, ENOMEM, "out of memory");
    error = error ?: builder_finish(builder, policy, problem);
    builder_free(builder);
    return error;
}

/* Returns the exit status. `masking` is NULL, or the policy whose masks stay in spite of the grant.
 */
static int verify(const struct policy *policy, const struct policy *masking,
                  const struct policy *typed)
{
    int status = 0;
    for (int i = 0; i < policy_rule_count(typed); i++) {
        struct rule rule = policy_rule(typed, i);
        struct decision decision;
        if (!rule.derived && masking && sample_decide(masking, &rule, &decision) &&
            decision.masked) {
            status = EXIT_DENIED;
            command_say("%s %s stays masked; only --for session or a rule lifts a mask",
                        op_name(rule.op), rule.pattern);
            continue;
        }
        if (rule.derived || !sample_decide(policy, &rule, &decision) ||
            decision.verdict == VERDICT_ALLOW)
            continue;
        status = EXIT_DENIED;
        scoped_free char *cause = sample_cause(policy, &decision);
        command_say("%s %s is still denied: %s", op_name(rule.op), rule.pattern, cause);
    }
    return status;
}

int grant_give(const struct options *options, const struct project *project,
               const struct typed_rules *typed)
{
    struct problem problem;
    enum grant_kind kind = kind_of(options);
    time_t until = kind == GRANT_TIMED ? time(NULL) + seconds_of(options) : 0;
    struct options now = {
        .workspace = options->workspace, .session = project->session, .messages = "none"};
    scoped_project struct project loaded = {0};
    scoped_free struct policy *policy = NULL;
    if (project_load(&now, &loaded, &problem) < 0 ||
        add_to_policy(loaded.policy, typed, &policy, &problem) < 0 ||
        store(project, kind, until, typed, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    scoped_free char *span = kind == GRANT_SESSION ? string_format("session %s", project->session)
                             : kind == GRANT_ONCE  ? string_format("the next run that needs it")
                                                   : string_format("%s", options->grant_for);
    scoped_free char *printable = string_printable(span);
    for (size_t i = 0; i < typed->count; i++)
        printf("granted for %s: [%s] %s = %s\n", printable, typed->lines[i].section,
               typed->lines[i].key, typed->lines[i].target);
    return verify(policy, kind == GRANT_SESSION ? NULL : loaded.policy, typed->policy);
}
