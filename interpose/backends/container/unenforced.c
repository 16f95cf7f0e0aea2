/* Says what a container's mounts leave to the hooks, where its kernel can have no supervisor. */
#include "interpose/backends/container/unenforced.h"

#include "policy/base/text.h"

#include <errno.h>
#include <string.h>

#define CAUSE "this container's kernel has no seccomp user notification"

/* What no rule stands for: a section's denial of all that it does not allow. */
static const char *open_default(const struct plan *plan, enum op op)
{
    if (op == OP_WRITE)
        return plan_excess(plan);
    return plan->network && (op == OP_CONNECT || op == OP_LISTEN) ? "any address" : NULL;
}

static int refuse_rule(const struct plan *plan, const struct rule *rule, struct problem *problem)
{
    const char *remedy = "--best-effort leaves such rules to the hooks, and lists them";
    if (rule->layer == LAYER_ADMIN)
        remedy = "it is the administrator's, so use another runtime";
    else if (!plan->guarded)
        remedy = "name the runtime with --runtime, or use --best-effort";
    return problem_set(problem, ENOTSUP,
                       "%s:%u: [%s] %s cannot be held: " CAUSE ", and no mount does the job; %s",
                       rule->file, rule->line, op_name(rule->op), rule->text, remedy);
}

int unenforced_check(const struct plan *plan, const struct sandbox *sandbox,
                     struct problem *problem)
{
    bool lenient = sandbox->best_effort || sandbox->audit;
    /* The last rule first: the user's own say more than the built-in ones. */
    for (int i = policy_rule_count(plan->policy) - 1; i >= 0; i--) {
        struct rule rule = policy_rule(plan->policy, i);
        if ((!lenient || rule.layer == LAYER_ADMIN) && plan_leaves_open(plan, &rule))
            return refuse_rule(plan, &rule, problem);
    }
    for (enum op op = 0; op < OP_UNDO && !lenient; op++)
        if (open_default(plan, op))
            return problem_set(problem, ENOTSUP,
                               "[%s] cannot be held for %s: " CAUSE "; --best-effort leaves it to "
                               "the hooks",
                               op_name(op), open_default(plan, op));
    return 0;
}

static void add_item(struct text *list, const char *workspace, const char *item)
{
    const char *inside = item[0] == '/' ? path_beneath(item, workspace) : NULL;
    text_add(list, list->length ? ", " : "");
    text_add(list, inside ? "." : "");
    text_add(list, inside ? inside : item);
}

static void report_section(const struct plan *plan, enum op op, const struct observer *observer)
{
    const char *workspace = policy_workspace(plan->policy);
    char items[8192], line[sizeof items + 64];
    struct text list = text_start(items, sizeof items);
    if (open_default(plan, op))
        add_item(&list, workspace, open_default(plan, op));
    for (int i = policy_rule_count(plan->policy) - 1; i >= 0; i--) {
        struct rule rule = policy_rule(plan->policy, i);
        if (rule.op == op && plan_leaves_open(plan, &rule))
            add_item(&list, workspace, rule.pattern);
    }
    if (list.length == 0)
        return;
    struct text text = text_start(line, sizeof line);
    text_add(&text, "not held, but for the hooks: [");
    text_add(&text, op_name(op));
    text_add(&text, "] ");
    text_add(&text, items);
    text_add(&text, list.overflowed ? "..." : "");
    observer->notice(observer->context, line);
}

void unenforced_report(const struct plan *plan, const struct observer *observer)
{
    for (enum op op = 0; op < OP_UNDO && !plan->audit; op++)
        report_section(plan, op, observer);
}
