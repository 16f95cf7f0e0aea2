/* Converts between a policy's requests and decisions and the records that stand for them. */
#include "policy/base/scoped.h"
#include "tools/formats/log/record.h"

#include <arpa/inet.h>
#include <string.h>

#define TARGET_LIMIT 8192 /* only a command's words can be longer */

static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

struct recorded_rule record_rule(const struct policy *policy, int index)
{
    if (index == RULE_NONE)
        return (struct recorded_rule){0};
    struct rule rule = policy_rule(policy, index);
    return (struct recorded_rule){.file = rule.file,
                                  .line = rule.line,
                                  .text = rule.text,
                                  .reason = rule.reason,
                                  .fallback = rule.fallback,
                                  .admin = rule.layer == LAYER_ADMIN};
}

/* What the rule alone does not tell, or NULL. */
static const char *reason_for(const struct policy *policy, const struct decision *decision)
{
    static const char *const defaults[OP_COUNT] = {
        [OP_READ] = "no rule allows reading there",
        [OP_WRITE] = "no rule allows writing there",
        [OP_DELETE] = "no rule allows deleting there",
        [OP_EXEC] = "no rule allows this command",
        [OP_CONNECT] = "no rule allows connecting there",
        [OP_LISTEN] = "no rule allows listening there",
        [OP_HTTP] = "the host has [http] rules, and servers read this path in different ways",
        [OP_ENV] = "no rule allows this variable",
    };
    if (decision->verdict == VERDICT_ALLOW)
        return NULL;
    if (decision->verdict == VERDICT_DENY && decision->rule != RULE_NONE &&
        op_takes_path(decision->section) &&
        policy_rule(policy, decision->rule).verdict == VERDICT_ASK)
        return "the file is masked too, and no answer lifts a mask";
    if (decision->local_name)
        return "the name leads to this machine or its link, and no rule names that address";
    return decision->rule == RULE_NONE ? defaults[decision->section] : NULL;
}

static void describe_address(struct record *record, struct description *description,
                             const struct endpoint *endpoint)
{
    if (endpoint->unix_path || !endpoint->has_address)
        return;
    record->own_address = endpoint->own_address;
    if (!endpoint->name)
        return;
    bool mapped = memcmp(endpoint->address, mapped_prefix, sizeof mapped_prefix) == 0;
    record->address = inet_ntop(mapped ? AF_INET : AF_INET6, endpoint->address + (mapped ? 12 : 0),
                                description->address, sizeof description->address);
}

void record_describe(struct record *record, struct description *description,
                     const struct policy *policy, const struct request *request,
                     const struct decision *decision)
{
    description->target = request_target(request);
    description->cut = description->target && strlen(description->target) > TARGET_LIMIT;
    if (description->cut)
        description->target[TARGET_LIMIT] = '\0';
    record->type = RECORD_DECISION;
    record->op = op_name(request->op);
    record->target = description->target ? description->target : "";
    record->directory = request->makes_directory;
    record->symlink = request->makes_symlink;
    record->program = request->op == OP_EXEC ? request->path : NULL;
    if (request->op == OP_CONNECT || request->op == OP_LISTEN || request->op == OP_HTTP)
        describe_address(record, description, &request->endpoint);

    record->section = decision->section == request->op ? NULL : op_name(decision->section);
    record->rule = record_rule(policy, decision->rule);
    record->rule.fallback |= decision->local_name;
    record->reason = reason_for(policy, decision);
    record->quiet = decision->quiet;
    record->masked = decision->masked;
}

void description_release(struct description *description)
{
    free(description->target);
    free(description->preset_opens);
    fix_release(&description->fix);
}

/* Whether a path is as the policy expects it; one from a damaged log may not be. */
static bool is_resolved(const char *path)
{
    if (path[0] != '/')
        return false;
    for (const char *slash = path; path[1] && slash; slash = strchr(slash + 1, '/')) {
        size_t dots = slash[1] != '.' ? 0 : slash[2] != '.' ? 1 : 2;
        if (slash[1 + dots] == '/' || slash[1 + dots] == '\0')
            return false;
    }
    return true;
}

static void restore_address(const struct record *record, struct endpoint *endpoint)
{
    endpoint->own_address = record->own_address;
    if (!record->address)
        return;
    memcpy(endpoint->address, mapped_prefix, sizeof mapped_prefix);
    endpoint->has_address = inet_pton(AF_INET, record->address, endpoint->address + 12) == 1 ||
                            inet_pton(AF_INET6, record->address, endpoint->address) == 1;
}

bool record_request(const struct record *record, struct parsed_request *parsed)
{
    int op = op_parse(record->op);
    *parsed = (struct parsed_request){0};
    if (op == OP_READ || op == OP_WRITE || op == OP_DELETE) {
        parsed->request = (struct request){.op = op,
                                           .path = record->target,
                                           .makes_directory = record->directory,
                                           .makes_symlink = record->symlink};
        return is_resolved(record->target);
    }
    struct problem ignored;
    if (op < 0 || request_parse(op, record->target, parsed, &ignored) < 0)
        return false;
    if (op == OP_EXEC && record->program && is_resolved(record->program))
        parsed->request.path = record->program;
    restore_address(record, &parsed->request.endpoint);
    return true;
}

const char *record_verdict(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_ALLOW] = "allow", [VERDICT_ASK] = "ask", [VERDICT_DENY] = "deny"};
    return names[verdict];
}
