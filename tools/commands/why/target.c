/* Explains one decision: the rules that match, why one wins, and what enforces it. */
#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/commands/why/why.h"
#include "tools/report/message.h"

#define MATCHES_SHOWN 200
#define PATH_OPS (OP_DELETE + 1)

/* Owns what its request points to. */
struct inquiry {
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
};

static void inquiry_release(struct inquiry *inquiry)
{
    free(inquiry->parsed.storage);
    free(inquiry->resolved.path);
    free(inquiry->resolved.link);
    free(inquiry->invoked);
    description_release(&inquiry->description);
}

static int read_path(struct inquiry *inquiry, enum op op, const char *path, struct problem *problem)
{
    int error = why_resolve(inquiry->project, op, path, &inquiry->resolved, problem);
    inquiry->parsed.request =
        (struct request){.op = op,
                         .path = inquiry->resolved.path,
                         .makes_directory = op == OP_WRITE && path[strlen(path) - 1] == '/' &&
                                            access(inquiry->resolved.path, F_OK) < 0};
    inquiry->record.given = path;
    return error;
}

static int read_command(struct inquiry *inquiry, char *const *words, struct problem *problem)
{
    struct request *request = &inquiry->parsed.request;
    *request = (struct request){.op = OP_EXEC, .argv = (const char *const *)words};
    int error = words[1] ? 0 : request_parse(OP_EXEC, words[0], &inquiry->parsed, problem);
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
    error = why_resolve(inquiry->project, OP_DELETE, found, &invoked, problem);
    request->invoked = inquiry->invoked = invoked.path;
    free(invoked.link);
    if (error == 0)
        error = why_resolve(inquiry->project, OP_EXEC, found, &inquiry->resolved, problem);
    request->path = inquiry->resolved.path;
    inquiry->record.given = name;
    return error;
}

static int read_other(struct inquiry *inquiry, enum op op, const char *target,
                      struct problem *problem)
{
    static const char prefix[] = "unix:";
    scoped_free char *socket = NULL;
    const char *path = strncmp(target, prefix, strlen(prefix)) ? "" : target + strlen(prefix);
    if (op != OP_ENV && path[0] && path[0] != '@') {
        int error = why_resolve(inquiry->project, op, path, &inquiry->resolved, problem);
        if (error < 0)
            return error;
        target = socket = string_format("%s%s", prefix, inquiry->resolved.path);
    }
    return request_parse(op, target, &inquiry->parsed, problem);
}

static struct decision decide(struct inquiry *inquiry)
{
    const struct policy *policy = inquiry->project->policy;
    struct request *request = &inquiry->parsed.request;
    struct decision decision = policy_decide(policy, request);
    if (inquiry->resolved.link && request->op < PATH_OPS) {
        struct decision by_link = policy_decide_link(policy, request->op, inquiry->resolved.link);
        if (by_link.verdict > decision.verdict) {
            decision = by_link;
            request->path = inquiry->resolved.link;
        }
    }
    if (decision.verdict != VERDICT_ALLOW)
        inquiry->exemption = why_exempt(request->op, &inquiry->resolved);
    if (inquiry->exemption)
        decision =
            (struct decision){.verdict = VERDICT_ALLOW, .section = request->op, .rule = RULE_NONE};
    record_describe(&inquiry->record, &inquiry->description, policy, request, &decision);
    inquiry->record.verdict = record_verdict(decision.verdict);
    if (inquiry->exemption) {
        inquiry->record.reason = inquiry->exemption;
        inquiry->holder = ENFORCED_BY_SUPERVISOR;
        return decision;
    }
    if (decision.verdict != VERDICT_ALLOW)
        record_suggest(&inquiry->record, &inquiry->description, policy, request);
    inquiry->match_count = policy_matches(policy, request, inquiry->matches, MATCHES_SHOWN);
    inquiry->holder = sandbox_enforcer(policy, request);
    return decision;
}

static size_t matches_kept(const struct inquiry *inquiry)
{
    return inquiry->match_count < MATCHES_SHOWN ? inquiry->match_count : MATCHES_SHOWN;
}

static void print_json(const struct inquiry *inquiry)
{
    const struct policy *policy = inquiry->project->policy;
    json_t *object = record_to_json(&inquiry->record), *matches = json_array();
    for (size_t i = 0; i < matches_kept(inquiry); i++) {
        const struct match *match = &inquiry->matches[i];
        struct recorded_rule rule = record_rule(policy, match->rule);
        json_array_append_new(matches,
                              json_pack("{so ss sb ss?}", "rule", record_rule_to_json(&rule),
                                        "section", op_name(policy_rule(policy, match->rule).op),
                                        "won", match->won, "why", match->why));
    }
    json_object_set_new(object, "matches", matches);
    json_object_set_new(object, "held_by", json_string(holders[inquiry->holder].name));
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

static void add_matches(struct formatter *output, const struct inquiry *inquiry,
                        const struct decision *decision)
{
    const struct policy *policy = inquiry->project->policy;
    bool contested = false;
    for (size_t i = 1; i < matches_kept(inquiry); i++)
        contested |= policy_rule(policy, inquiry->matches[i].rule).op == decision->section;
    for (size_t i = 0; i < matches_kept(inquiry); i++) {
        const struct match *match = &inquiry->matches[i];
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
    if (inquiry->match_count > MATCHES_SHOWN) {
        format_label(output, 2, "also");
        format_line(output, "%zu more", inquiry->match_count - MATCHES_SHOWN);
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

static void print_text(const struct inquiry *inquiry, const struct decision *decision)
{
    struct formatter output = format_on_stdout(&inquiry->project->places);
    const struct record *record = &inquiry->record;
    const struct request *request = &inquiry->parsed.request;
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
    add_matches(&output, inquiry, decision);
    format_label(&output, 2, "held");
    format_line(&output, "%s", holders[inquiry->holder].words);
    message_fix(&output, 2, record);
    if (request->op == OP_EXEC && !request->path)
        add_note(&output, "no such program is in PATH");
    if (request->op == OP_CONNECT && decision->verdict == VERDICT_DENY && !record->rule.text &&
        (strstr(record->target, "localhost") || strstr(record->target, "127.0.0.1")))
        add_note(&output, "a server that the sandbox itself runs can be reached all the same");
    if (request->op == OP_LISTEN && decision->verdict == VERDICT_DENY && !record->rule.text &&
        is_wildcard(record->target))
        add_note(&output, "such a server starts all the same, and serves loopback only");
    if (decision->verdict != VERDICT_ALLOW && !decision->binding &&
        policy_audits(inquiry->project->policy))
        add_note(&output, "the policy has mode = audit, so this is reported but not enforced");
}

int why_target(const struct project *project, enum op op, char *const *words, bool json)
{
    static const int statuses[] = {[VERDICT_ASK] = EXIT_WOULD_ASK, [VERDICT_DENY] = EXIT_DENIED};
    __attribute__((cleanup(inquiry_release))) struct inquiry inquiry = {.project = project};
    struct problem problem;
    int error = op < PATH_OPS   ? read_path(&inquiry, op, words[0], &problem)
                : op == OP_EXEC ? read_command(&inquiry, words, &problem)
                                : read_other(&inquiry, op, words[0], &problem);
    if (error < 0)
        return command_fail(&problem, EXIT_ERROR);
    struct decision decision = decide(&inquiry);
    if (json)
        print_json(&inquiry);
    else
        print_text(&inquiry, &decision);
    return statuses[decision.verdict];
}
