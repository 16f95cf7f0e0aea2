/* Explains one decision: the rules that match, why one wins, and what enforces it. */
#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/approval/live_grants.h"
#include "tools/commands/why/why.h"
#include "tools/report/message.h"
#include "tools/report/remedy.h"
#include "tools/secrets/rules.h"

#define MATCHES_SHOWN 200
#define PATH_OPS (OP_DELETE + 1)

/* Owns what its request points to. */
struct query {
    const struct project *project;
    struct parsed_request parsed;
    struct resolved resolved;
    char *invoked;
    struct record record;
    struct description description;
    struct match matches[MATCHES_SHOWN];
    size_t match_count;
    enum enforcer holder;
    const char *exemption;
};

static const struct {
    const char *name, *words;
} holders[] = {
    [ENFORCED_BY_KERNEL] = {"kernel", "by the kernel"},
    [ENFORCED_BY_SUPERVISOR] = {"supervisor", "by the supervisor, which makes such calls itself"},
    [ENFORCED_BY_GUARD_RAIL] = {"guard-rail", "only as a guard rail: a program can be copied or "
                                              "rewritten to get past it"},
    [ENFORCED_BY_LAUNCHER] = {"launcher", "by the launcher, which filters the environment"},
    [ENFORCED_BY_PROXY] = {"proxy",
                           "by the proxy, which reads the requests to a host with [http] rules"},
    [ENFORCED_BY_NOTHING] = {"nothing",
                             "by nothing on this system, so a run with such a rule is refused"},
};

static void query_release(struct query *query)
{
    free(query->parsed.storage);
    free(query->resolved.path);
    free(query->resolved.link);
    free(query->invoked);
    description_release(&query->description);
}

static int read_path(struct query *query, enum op op, const char *path, struct problem *problem)
{
    int error = why_resolve(query->project, op, path, &query->resolved, problem);
    query->parsed.request =
        (struct request){.op = op,
                         .path = query->resolved.path,
                         .makes_directory = op == OP_WRITE && path[strlen(path) - 1] == '/' &&
                                            access(query->resolved.path, F_OK) < 0};
    query->record.given = path;
    return error;
}

static int read_command(struct query *query, char *const *words, struct problem *problem)
{
    struct request *request = &query->parsed.request;
    *request = (struct request){.op = OP_EXEC, .argv = (const char *const *)words};
    int error = words[1] ? 0 : request_parse(OP_EXEC, words[0], &query->parsed, problem);
    if (error < 0)
        return error;
    const char *name = request->argv[0];
    scoped_free char *found =
        strchr(name, '/') ? string_format("%s", name) : file_find_program(name);
    request->path = request->invoked = NULL;
    if (!found)
        return 0;
    /* The name itself is kept, as in a deletion, and only its directory resolved. */
    struct resolved invoked;
    error = why_resolve(query->project, OP_DELETE, found, &invoked, problem);
    request->invoked = query->invoked = invoked.path;
    free(invoked.link);
    if (error == 0)
        error = why_resolve(query->project, OP_EXEC, found, &query->resolved, problem);
    request->path = query->resolved.path;
    query->record.given = name;
    return error;
}

static int read_other(struct query *query, enum op op, const char *target, struct problem *problem)
{
    static const char prefix[] = "unix:";
    scoped_free char *socket = NULL;
    const char *path = strncmp(target, prefix, strlen(prefix)) ? "" : target + strlen(prefix);
    if (op != OP_ENV && op != OP_HTTP && path[0] && path[0] != '@') {
        int error = why_resolve(query->project, op, path, &query->resolved, problem);
        if (error < 0)
            return error;
        target = socket = string_format("%s%s", prefix, query->resolved.path);
    }
    return request_parse(op, target, &query->parsed, problem);
}

static bool is_served_masked(const struct query *query, const struct decision *decision)
{
    return decision->masked && query->parsed.request.op == OP_READ;
}

static struct decision decide(struct query *query)
{
    const struct policy *policy = query->project->policy;
    struct request *request = &query->parsed.request;
    struct decision decision = policy_decide(policy, request);
    if (query->resolved.link && request->op < PATH_OPS) {
        struct decision by_link = policy_decide_link(policy, request->op, query->resolved.link);
        if (by_link.verdict > (decision.waived ? VERDICT_ALLOW : decision.verdict)) {
            decision = by_link;
            request->path = query->resolved.link;
        }
    }
    if (decision.verdict != VERDICT_ALLOW)
        query->exemption = why_exempt(request->op, &query->resolved);
    if (query->exemption)
        decision =
            (struct decision){.verdict = VERDICT_ALLOW, .section = request->op, .rule = RULE_NONE};
    record_describe(&query->record, &query->description, policy, request, &decision);
    query->record.verdict =
        is_served_masked(query, &decision) ? "masked" : record_verdict(decision.verdict);
    if (query->exemption) {
        query->record.reason = query->exemption;
        query->holder = ENFORCED_BY_SUPERVISOR;
        return decision;
    }
    if (decision.verdict != VERDICT_ALLOW)
        remedy_find(&query->record, &query->description, query->project, request);
    query->match_count = policy_matches(policy, request, query->matches, MATCHES_SHOWN);
    query->holder = sandbox_enforcer(policy, request);
    return decision;
}

static size_t matches_kept(const struct query *query)
{
    return query->match_count < MATCHES_SHOWN ? query->match_count : MATCHES_SHOWN;
}

static void print_json(const struct query *query)
{
    const struct policy *policy = query->project->policy;
    json_t *object = record_to_json(&query->record), *matches = json_array();
    for (size_t i = 0; i < matches_kept(query); i++) {
        const struct match *match = &query->matches[i];
        struct recorded_rule rule = record_rule(policy, match->rule);
        json_array_append_new(matches,
                              json_pack("{so ss sb ss?}", "rule", record_rule_to_json(&rule),
                                        "section", op_name(policy_rule(policy, match->rule).op),
                                        "won", match->won, "why", match->why));
    }
    json_object_set_new(object, "matches", matches);
    json_object_set_new(object, "held_by", json_string(holders[query->holder].name));
    record_print_json(object);
}

static void add_comment(struct formatter *output, const struct match *match)
{
    if (!match->why)
        return;
    format_label(output, 2, "");
    format_add(output, STYLE_FAINT, "%s: %s", match->won ? "wins" : "loses", match->why);
    format_end_line(output);
}

static void add_matches(struct formatter *output, const struct query *query,
                        const struct decision *decision)
{
    const struct policy *policy = query->project->policy;
    bool contested = false;
    for (size_t i = 1; i < matches_kept(query); i++)
        contested |= policy_rule(policy, query->matches[i].rule).op == decision->section;
    for (size_t i = 0; i < matches_kept(query); i++) {
        const struct match *match = &query->matches[i];
        enum op section = policy_rule(policy, match->rule).op;
        struct recorded_rule rule = record_rule(policy, match->rule);
        if (match->rule != decision->rule) {
            format_label(output, 2, "also");
            if (section != decision->section)
                format_add(output, STYLE_PLAIN, "[%s] ", op_name(section));
            message_rule_text(output, &rule);
            format_end_line(output);
        }
        /* That another section allows it too is no contest. */
        if (section == decision->section
                ? contested || !match->won
                : policy_rule(policy, match->rule).verdict != VERDICT_ALLOW)
            add_comment(output, match);
    }
    if (query->match_count > MATCHES_SHOWN) {
        format_label(output, 2, "also");
        format_line(output, "%zu more", query->match_count - MATCHES_SHOWN);
    }
}

static void add_note(struct formatter *output, const char *note)
{
    format_label(output, 2, "note");
    format_line(output, "%s", note);
}

static bool is_wildcard(const char *target)
{
    return strncmp(target, "0.0.0.0", strlen("0.0.0.0")) == 0 ||
           strncmp(target, "[::]", strlen("[::]")) == 0;
}

static void print_text(const struct query *query, const struct decision *decision)
{
    struct formatter output = format_on_stdout(&query->project->dirs);
    const struct record *record = &query->record;
    const struct request *request = &query->parsed.request;
    message_verdict(&output, record);
    format_add(&output, STYLE_PLAIN, " ");
    message_target(&output, STYLE_BOLD, record);
    format_end_line(&output);
    message_call(&output, 2, record);
    message_rule(&output, 2, record);
    if (!record->rule.text && !record->reason) {
        format_label(&output, 2, "rule");
        format_line(&output, "none matches, and this is allowed by default");
    }
    add_matches(&output, query, decision);
    format_label(&output, 2, "held");
    format_line(&output, "%s", holders[query->holder].words);
    message_fix(&output, 2, record);
    if (decision->verdict != VERDICT_ALLOW && !query->project->outer &&
        live_grants_would_allow(query->project, request))
        add_note(&output, "a grant allows it for now; `cordon status` lists the grants");
    if (request->op == OP_EXEC && !request->path)
        add_note(&output, "no such program is in PATH");
    if (request->op == OP_CONNECT && decision->verdict == VERDICT_DENY && !record->rule.text &&
        (strstr(record->target, "localhost") || strstr(record->target, "127.0.0.1")))
        add_note(&output, "a server that the sandbox itself runs can be reached all the same");
    if (request->op == OP_ENV && secret_is_injected(query->project->policy, request->variable))
        add_note(&output, "[secret] injects it, so a command gets at most a stand-in");
    else if (request->op == OP_ENV && decision->rule != RULE_NONE &&
             policy_rule(query->project->policy, decision->rule).masks)
        add_note(&output, "a command gets it with a stand-in for its secret");
    struct request connection = {.op = OP_CONNECT, .endpoint = request->endpoint};
    if (request->op == OP_HTTP &&
        policy_decide(query->project->policy, &connection).verdict == VERDICT_DENY)
        add_note(&output, "[connect] does not allow this host, so no request gets that far");
    if (request->op == OP_LISTEN && decision->verdict == VERDICT_DENY && !record->rule.text &&
        is_wildcard(record->target))
        add_note(&output, "such a server starts all the same, and serves loopback only");
    if (decision->verdict != VERDICT_ALLOW && !decision->mandatory &&
        policy_audits(query->project->policy) &&
        !(policy_keeps_denials(query->project->policy) && record_is_explicit(record)))
        add_note(&output, "the policy has mode = audit, so this is reported but not enforced");
}

int why_target(const struct project *project, enum op op, char *const *words, bool json)
{
    static const int statuses[] = {[VERDICT_ASK] = EXIT_WOULD_ASK, [VERDICT_DENY] = EXIT_DENIED};
    __attribute__((cleanup(query_release))) struct query query = {.project = project};
    struct problem problem;
    scoped_free char *joined =
        op == OP_HTTP && words[1] ? string_format("%s %s", words[0], words[1]) : NULL;
    int error = op < PATH_OPS   ? read_path(&query, op, words[0], &problem)
                : op == OP_EXEC ? read_command(&query, words, &problem)
                                : read_other(&query, op, joined ?: words[0], &problem);
    if (error < 0)
        return command_fail(&problem, EXIT_ERROR);
    struct decision decision = decide(&query);
    if (json)
        print_json(&query);
    else
        print_text(&query, &decision);
    return is_served_masked(&query, &decision) ? 0 : statuses[decision.verdict];
}
