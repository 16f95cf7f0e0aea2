/* Adds the grants to the run's policy as its last layer, and asks policy_decide. */
#include "tools/approval/live_grants.h"

#include "policy/base/scoped.h"
#include "tools/project/grants.h"
#include "tools/project/typed_rules.h"

#include <pthread.h>
#include <string.h>

#define FOLLOW_SECONDS 10

/* The run's policy with some rules added, kept until those change. */
struct overlay {
    char *text;
    struct policy *policy;
};

struct approved_name {
    char *rules;
    time_t until;
    uint8_t tried[8][16];
    size_t tried_count;
};

struct live_grants {
    const struct project *project;
    pthread_mutex_t lock;
    char *own; /* the rules that this run alone has */
    struct overlay lasting, with_once;
    struct approved_name names[8];
    size_t name_count;
};

static void overlay_release(struct overlay *overlay)
{
    free(overlay->text);
    free(overlay->policy);
    *overlay = (struct overlay){0};
}
#define scoped_overlay __attribute__((cleanup(overlay_release)))

static void append(char **text, const char *more)
{
    scoped_free char *before = *text;
    *text = string_format("%s%s", before ?: "", more ?: "");
}

static bool overlay_allows(struct overlay *overlay, const struct policy *base, const char *text,
                           const struct request *request)
{
    if (!text || !text[0])
        return false;
    if (!overlay->text || strcmp(overlay->text, text) != 0) {
        struct problem problem;
        struct builder *builder = builder_from_policy(base);
        overlay_release(overlay);
        append(&overlay->text, text);
        if (builder && builder_add_text(builder, &grant_source, text, strlen(text), &problem) == 0)
            builder_finish(builder, &overlay->policy, &problem);
        builder_free(builder);
    }
    return overlay->policy && policy_decide(overlay->policy, request).verdict == VERDICT_ALLOW;
}

static bool allows_with(const struct live_grants *grants, const char *text, const char *more,
                        const struct request *request)
{
    scoped_overlay struct overlay overlay = {0};
    scoped_free char *both = string_format("%s%s", text ?: "", more);
    return overlay_allows(&overlay, grants->project->policy, both, request);
}

/* Of runs that race for a grant, the one that unlinks it has it. */
static bool claim_once(struct live_grants *grants, const struct grant *list, const char *lasting,
                       const struct request *request)
{
    for (; list; list = list->next) {
        if (list->kind == GRANT_ONCE && allows_with(grants, lasting, list->text, request) &&
            grants_remove_file(list->path) == 0) {
            append(&grants->own, list->text);
            return true;
        }
    }
    return false;
}

static bool stored_allow(struct live_grants *grants, const struct request *request)
{
    const struct policy *base = grants->project->policy;
    scoped_grants struct grant *list = grants_load(grants->project);
    scoped_free char *lasting = NULL, *all = NULL;
    append(&lasting, grants->own);
    for (const struct grant *grant = list; grant; grant = grant->next)
        append(grant->kind == GRANT_ONCE ? &all : &lasting, grant->text);
    if (overlay_allows(&grants->lasting, base, lasting, request))
        return true;
    if (!all)
        return false;
    append(&all, lasting);
    return overlay_allows(&grants->with_once, base, all, request) &&
           claim_once(grants, list, lasting, request);
}

static bool follows_name(const struct live_grants *grants, struct approved_name *name,
                         const struct request *request)
{
    const struct endpoint *endpoint = &request->endpoint;
    if (request->op != OP_CONNECT || !endpoint->name || !endpoint->has_address ||
        time(NULL) > name->until || name->tried_count == COUNT(name->tried))
        return false;
    for (size_t i = 0; i < name->tried_count; i++)
        if (memcmp(name->tried[i], endpoint->address, sizeof endpoint->address) == 0)
            return false;
    if (!allows_with(grants, NULL, name->rules, request))
        return false;
    memcpy(name->tried[name->tried_count++], endpoint->address, sizeof endpoint->address);
    return true;
}

/* The run goes on serving a masked file's copy, so no other call may get at the file itself. */
static bool is_masked(const struct policy *policy, const struct request *request)
{
    struct request read = {.op = OP_READ, .path = request->path};
    return request->op <= OP_DELETE && policy_decide(policy, &read).masked;
}

bool live_grants_allow(struct live_grants *grants, const struct request *request)
{
    const struct policy *base = grants->project->policy;
    struct decision decision = policy_decide(base, request);
    /* The run's own options come after every stored rule. */
    if (decision.verdict == VERDICT_ALLOW || is_masked(base, request) ||
        (decision.rule != RULE_NONE && decision.verdict == VERDICT_DENY &&
         policy_rule(base, decision.rule).layer == LAYER_OPTIONS))
        return false;
    pthread_mutex_lock(&grants->lock);
    bool allowed = false;
    for (size_t i = 0; !allowed && i < COUNT(grants->names); i++)
        allowed = follows_name(grants, &grants->names[i], request);
    allowed = allowed || stored_allow(grants, request);
    pthread_mutex_unlock(&grants->lock);
    return allowed;
}

bool live_grants_would_allow(const struct project *project, const struct request *request)
{
    scoped_grants struct grant *list = grants_load(project);
    scoped_overlay struct overlay overlay = {0};
    scoped_free char *all = NULL;
    for (const struct grant *grant = list; grant; grant = grant->next)
        append(&all, grant->text);
    return !is_masked(project->policy, request) &&
           overlay_allows(&overlay, project->policy, all, request);
}

static char *text_of_fix(const struct project *project, const char *const *fix_rules)
{
    struct problem problem;
    scoped_typed_rules struct typed_rules rules = {0};
    if (fix_rules)
        typed_rules_read_fix(&project->dirs, fix_rules, &rules, &problem);
    return typed_rules_text(rules.lines, rules.count);
}

void live_grants_add(struct live_grants *grants, const char *const *fix_rules)
{
    struct problem problem;
    const struct project *project = grants->project;
    scoped_free char *text = text_of_fix(project, fix_rules);
    if (!text[0] ||
        (project->session_dir && grants_add(project, GRANT_SESSION, 0, text, &problem) == 0))
        return;
    pthread_mutex_lock(&grants->lock);
    append(&grants->own, text);
    pthread_mutex_unlock(&grants->lock);
}

void live_grants_follow_name(struct live_grants *grants, const char *const *fix_rules)
{
    pthread_mutex_lock(&grants->lock);
    struct approved_name *name = &grants->names[grants->name_count++ % COUNT(grants->names)];
    free(name->rules);
    *name = (struct approved_name){.rules = text_of_fix(grants->project, fix_rules),
                                   .until = time(NULL) + FOLLOW_SECONDS};
    pthread_mutex_unlock(&grants->lock);
}

struct live_grants *live_grants_new(const struct project *project)
{
    struct live_grants *grants = memory_allocate(1, sizeof *grants);
    grants->project = project;
    pthread_mutex_init(&grants->lock, NULL);
    return grants;
}

void live_grants_free(struct live_grants *grants)
{
    if (!grants)
        return;
    for (size_t i = 0; i < COUNT(grants->names); i++)
        free(grants->names[i].rules);
    overlay_release(&grants->lasting);
    overlay_release(&grants->with_once);
    free(grants->own);
    free(grants);
}
