/*
 * Fuzzes the parser and the matcher. The input is a policy, and after a NUL the target of a
 * request. Besides memory errors, it looks for a cover that a decision contradicts.
 */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "policy/compile/build.h"
#include "policy/explain/explain.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_covers(const struct policy *policy, enum op op, char *path, bool allowed)
{
    for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        if (policy_cover(policy, op, path) == (allowed ? COVER_NONE : COVER_ALL))
            abort();
    }
}

static void ask(const struct policy *policy, enum op op, const char *target)
{
    struct parsed_request parsed;
    struct problem problem;
    if (request_parse(op, target, &parsed, &problem) < 0)
        return;
    struct decision decision = policy_decide(policy, &parsed.request);
    struct match matches[4];
    policy_matches(policy, &parsed.request, matches, COUNT(matches));
    scoped_free char *copy = request_target(&parsed.request);
    if (op <= OP_DELETE && copy)
        check_covers(policy, op, copy, decision.verdict == VERDICT_ALLOW);
    /* Whatever the program sent, the rule suggested for it has no wildcard and no reason. */
    scoped_free char *spelled = op == OP_HTTP ? policy_spell_http(&parsed.request) : NULL;
    if (spelled && (!text_is_printable(spelled) || strpbrk(strchr(spelled, ' '), "*?;#")))
        abort();
    free(parsed.storage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    size_t length = strnlen(text, size);
    scoped_free char *target =
        length < size ? strndup(text + length + 1, size - length - 1) : strdup("/fuzz/work/a/b");
    struct builder *builder = builder_new(
        &(struct base_dirs){.workspace = "/fuzz/work", .home = "/fuzz", .fold_case = size % 2});
    scoped_free struct policy *policy = NULL;
    struct problem problem;
    if (builder_add_text(builder, &(struct source){.layer = LAYER_OPTIONS}, text, length,
                         &problem) < 0) {
        if (!text_is_printable(problem.text))
            abort();
    } else if (builder_finish(builder, &policy, &problem) == 0) {
        for (enum op op = 0; op < OP_COUNT; op++)
            ask(policy, op, target);
    }
    builder_free(builder);
    return 0;
}
