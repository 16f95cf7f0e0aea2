/* Resolves a tool call's paths and URLs, and asks the policy about each. */
#include "tools/agents/requests.h"

#include "interpose/gateway/url.h"
#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/commands/why/why.h"

#include <fnmatch.h>
#include <string.h>

#define REQUESTS_PER_ACCESS 4 /* two spellings of a path, each with a directory to make */

struct context {
    const struct agent *agent;
    const struct project *project;
    const struct access *access;
    struct requests *requests;
    struct problem *problem;
};

static struct tool_request *add(const struct context *context, struct parsed_request parsed)
{
    struct tool_request *each = &context->requests->all[context->requests->count++];
    *each =
        (struct tool_request){context->access, parsed,
                              .decision = policy_decide(context->project->policy, &parsed.request)};
    return each;
}

static struct parsed_request path_request(enum op op, const char *path, bool makes_directory)
{
    char *copy = string_format("%s", path);
    return (struct parsed_request){{op, copy, .makes_directory = makes_directory}, copy};
}

static void refuse(struct tool_request *each, const char *reason)
{
    const struct request *request = &each->parsed.request;
    each->refusal = (struct refusal){op_name(request->op), request->path, reason};
    each->decision = (struct decision){.verdict = VERDICT_DENY, .rule = RULE_NONE};
}

/* An agent keeps its plans and memories by its edit tool. They need no allow, but obey a denial. */
static bool is_own_note(const struct context *context, const char *path, struct decision decision)
{
    const struct agent_hook *hook = &context->agent->hook;
    scoped_free char *settings = agent_user_file(context->agent);
    if (!settings || decision.verdict != VERDICT_DENY || decision.mandatory ||
        (decision.rule != RULE_NONE &&
         !policy_rule(context->project->policy, decision.rule).fallback))
        return false;
    scoped_free char *parent = file_parent(settings), *base = file_resolve(parent);
    for (size_t i = 0; i < COUNT(hook->notes) && hook->notes[i]; i++) {
        bool above = !strncmp(hook->notes[i], "../", 3);
        scoped_free char *directory = above ? file_parent(base) : string_format("%s", base);
        const char *rest = path_beneath(path, directory);
        if (rest && !fnmatch(hook->notes[i] + (above ? 3 : 0), rest + (*rest == '/'), 0))
            return true;
    }
    return false;
}

/* The highest of the directories that the tool would make on its way. */
static void add_missing_parent(const struct context *context, const char *path)
{
    scoped_free char *parent = string_format("%s", path), *highest = NULL;
    while (path_go_up(parent) && access(parent, F_OK) < 0 && errno == ENOENT) {
        free(highest);
        highest = string_format("%s", parent);
    }
    if (highest)
        add(context, path_request(OP_WRITE, highest, true));
}

static void add_resolved(const struct context *context, const struct resolved *resolved)
{
    enum op op = context->access->op;
    const char *path = resolved->path;
    /* A read that is going to fail is no denial. A pattern is judged as if it were a name. */
    bool is_process = !fnmatch("/proc/[0-9]*", path, 0);
    if (op == OP_READ && !is_process && access(path, F_OK) < 0 && errno == ENOENT &&
        !strpbrk(path, "*?[{"))
        return;
    struct tool_request *each = add(context, path_request(op, path, false));
    if (op != OP_READ && !context->project->outer && is_own_note(context, path, each->decision)) {
        each->decision.verdict = VERDICT_ALLOW;
        return;
    }
    if (resolved->link) {
        struct decision by_link = policy_decide_link(context->project->policy, op, resolved->link);
        if (by_link.verdict > (each->decision.waived ? VERDICT_ALLOW : each->decision.verdict)) {
            free(each->parsed.storage);
            each->parsed = path_request(op, resolved->link, false);
            each->decision = by_link;
        }
    }
    if (is_process && !context->project->outer)
        refuse(each, "the agent would see processes outside the sandbox, and their variables");
    if (op != OP_READ)
        each->changed = string_format("%s", path);
    if (op == OP_WRITE && each->decision.verdict == VERDICT_ALLOW)
        add_missing_parent(context, path);
}

static int add_spelling(const struct context *context, const char *path)
{
    struct resolved resolved;
    int error =
        why_resolve(context->project, context->access->op, path, &resolved, context->problem);
    if (!error)
        add_resolved(context, &resolved);
    free(resolved.path);
    free(resolved.link);
    return error;
}

/* Takes out each "NAME/..", without looking at the disk. */
static char *collapse_dots(const char *path)
{
    char *result = memory_allocate(strlen(path) + 2, 1), *end = result;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 2 && !strncmp(path, "..", 2))
            *(end = strrchr(result, '/') ?: result) = '\0';
        else if (length != 1 || *path != '.')
            end += sprintf(end, "/%.*s", (int)length, path);
    }
    result[0] = '/';
    return result;
}

/* After a symlink the kernel and most agents disagree on where ".." leads, so both are judged. */
static int add_path(const struct context *context, const char *cwd)
{
    const char *given = context->access->target;
    scoped_free char *path = given[0] == '~' && (given[1] == '/' || !given[1])
                                 ? string_format("%s%s", context->project->dirs.home, given + 1)
                                 : file_join(cwd, given);
    const char *old_text = context->access->old_text;
    if (context->agent->hook.guesses_paths && old_text && *old_text && access(path, F_OK) < 0)
        return problem_set(context->problem, errno, "cannot edit %.200s: %s; give its whole path",
                           given, strerror(errno));
    int error = add_spelling(context, path);
    if (error || !strstr(path, "/.."))
        return error;
    scoped_free char *collapsed = collapse_dots(path);
    scoped_free char *one = file_resolve(path), *other = file_resolve(collapsed);
    return strcmp(one, other) != 0 ? add_spelling(context, collapsed) : 0;
}

static int add_url(const struct context *context)
{
    const char *given = context->access->target;
    scoped_free char *url = string_format("%.*s", (int)strcspn(given, "#"), given);
    bool secure = !strncasecmp(url, "https://", strlen("https://"));
    struct authority authority;
    const char *rest = secure || !strncasecmp(url, "http://", strlen("http://"))
                           ? url_read_authority(strchr(url, '/') + 2, &authority)
                           : NULL;
    if (!rest)
        return problem_set(context->problem, EINVAL,
                           "cannot tell the host of '%.200s'; give an http or https URL in ASCII",
                           given);
    bool bracketed = strchr(authority.host, ':');
    scoped_free char *target =
        string_format("%s%s%s:%d", bracketed ? "[" : "", authority.host, bracketed ? "]" : "",
                      authority.port ?: (secure ? 443 : 80));
    struct parsed_request parsed;
    int error = request_parse(OP_CONNECT, target, &parsed, context->problem);
    if (error)
        return error;
    add(context, parsed);
    scoped_free char *get = string_format("GET %s%s", target, rest);
    error = request_parse(OP_HTTP, get, &parsed, context->problem);
    if (!error)
        add(context, parsed);
    return error;
}

int requests_decide(const struct hook_call *call, const struct project *project,
                    const struct accesses *accesses, struct requests *requests,
                    struct problem *problem)
{
    scoped_free char *cwd = file_join(project->dirs.cwd, call->cwd ?: ".");
    requests->all = memory_allocate(accesses->count * REQUESTS_PER_ACCESS, sizeof *requests->all);
    int error = 0;
    for (size_t i = 0; i < accesses->count && !error; i++) {
        struct context context = {call->agent, project, &accesses->all[i], requests, problem};
        error = context.access->op == OP_CONNECT ? add_url(&context) : add_path(&context, cwd);
    }
    return error;
}

bool requests_are_same(const struct requests *left, const struct requests *right)
{
    for (size_t i = 0; left->count == right->count && i < left->count; i++) {
        const struct tool_request *one = &left->all[i], *other = &right->all[i];
        if (strcmp(one->parsed.request.path ?: "", other->parsed.request.path ?: "") != 0 ||
            strcmp(one->changed ?: "", other->changed ?: "") != 0)
            return false;
    }
    return left->count == right->count;
}

void requests_release(struct requests *requests)
{
    for (size_t i = 0; i < requests->count; i++) {
        free(requests->all[i].parsed.storage);
        free(requests->all[i].changed);
    }
    free(requests->all);
}
