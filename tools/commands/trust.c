/* `cordon trust`: shows what the project's policy widens, and accepts that very content. */
#include "tools/project/trust.h"

#include "policy/base/scoped.h"
#include "policy/explain/limit_text.h"
#include "tools/project/risk.h"
#include "tools/project/sample.h"

#include <string.h>
#include <strings.h>

struct review {
    const struct policy *offered;
    const struct policy *accepted; /* what was trusted before, or NULL */
    const struct policy *without;  /* all other layers */
};

/* Starts at the last find, since two versions of a file are mostly in the same order. */
static bool has_rule(const struct policy *policy, const struct rule *rule, int *last)
{
    int count = policy_rule_count(policy);
    for (int i = 0; i < count; i++) {
        struct rule other = policy_rule(policy, (*last + i) % count);
        if (other.op == rule->op && other.verdict == rule->verdict &&
            strcmp(other.pattern, rule->pattern) == 0) {
            *last = (*last + i) % count;
            return true;
        }
    }
    return false;
}

/* The file is someone else's text, and must not be able to hide a line with an escape sequence. */
static void show(const char *mark, const char *line)
{
    scoped_free char *printable = string_printable(line);
    printf("  %s%s\n", mark, printable);
}

/* The denial that a rule would override, in words, for the caller to free; or NULL. */
static char *describe_lifted(const struct policy *without, const struct rule *rule)
{
    struct decision before;
    if (!sample_decide(without, rule, &before) || before.rule == RULE_NONE ||
        before.section != rule->op || before.verdict <= rule->verdict || before.mandatory)
        return NULL;
    struct rule lifted = policy_rule(without, before.rule);
    if (lifted.fallback)
        return NULL;
    scoped_free char *origin = sample_origin(without, &lifted);
    return string_format("    LIFTS %s (%s%s%s)", lifted.text, origin, *lifted.reason ? ": " : "",
                         lifted.reason);
}

static void show_rule(const struct review *review, const struct rule *rule, bool is_new)
{
    bool from_preset = strncmp(rule->file, "preset ", strlen("preset ")) == 0;
    scoped_free char *line =
        string_format("[%s] %s%s%s%s%s", op_name(rule->op), rule->text, rule->derived ? " -> " : "",
                      rule->derived ? rule->pattern : "", from_preset ? "  ; " : "",
                      from_preset ? rule->file : "");
    scoped_free char *lifted = describe_lifted(review->without, rule);
    show(is_new ? "new: " : "", line);
    if (lifted)
        show("", lifted);
    const struct risk *risk = risk_of_rule(review->without, rule);
    if (risk)
        show("    RISK: this ", risk->effect);
    if (risk && risk->safer && !from_preset)
        show("    safer: ", risk->safer);
}

/* Each of these three returns how many lines it showed. */
static int show_rules(const struct review *review)
{
    int shown = 0, last = 0;
    for (int i = 0; i < policy_rule_count(review->offered); i++) {
        struct rule rule = policy_rule(review->offered, i);
        if (rule.verdict == VERDICT_DENY || rule.only_tightens ||
            (rule.op == OP_UNDO && strncmp(rule.file, "preset ", strlen("preset ")) == 0))
            continue;
        show_rule(review, &rule, review->accepted && !has_rule(review->accepted, &rule, &last));
        shown++;
    }
    return shown;
}

static int show_settings(const struct policy *offered)
{
    const char *image = policy_container(offered);
    if (policy_audits(offered))
        show("[policy] mode = audit", "  ; NO DENIAL IS ENFORCED");
    if (image)
        show("[policy] container = ", image);
    int shown = policy_audits(offered) + (image != NULL);
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        scoped_free char *line =
            string_format("[limits] %s = %s", limit_name(limit),
                          limit_text(limit, policy_limit(offered, limit)).text);
        if (policy_sets_limit(offered, limit)) {
            show("", line);
            shown++;
        }
    }
    return shown;
}

static int show_dropped(const struct review *review)
{
    int shown = 0, last = 0;
    for (int i = 0; review->accepted && i < policy_rule_count(review->accepted); i++) {
        struct rule rule = policy_rule(review->accepted, i);
        if (rule.verdict == VERDICT_ALLOW || has_rule(review->offered, &rule, &last))
            continue;
        scoped_free char *line = string_format("[%s] %s", op_name(rule.op), rule.text);
        show("gone: ", line);
        shown++;
    }
    return shown;
}

static void show_ignored(const struct policy *offered)
{
    for (int i = 0; i < policy_rule_count(offered); i++) {
        struct rule rule = policy_rule(offered, i);
        if (!rule.ignored || rule.derived)
            continue;
        scoped_free char *line = string_format("[%s] %s  ; in %s: an included file can only deny",
                                               op_name(rule.op), rule.text, rule.file);
        show("ignored: ", line);
    }
}

static int show_widening(const struct project *project, const struct content *content,
                         struct problem *problem)
{
    const char *path = project->policy_file;
    scoped_free struct policy *offered = NULL;
    scoped_free struct policy *accepted = NULL;
    scoped_content struct content old;
    scoped_project struct project others = {0};
    struct options without = {.workspace = project->dirs.workspace, .policy = "/dev/null"};

    /* What was accepted once and no longer compiles is as good as never seen. */
    trust_recall(project, &old);
    if (old.data)
        content_compile(project, path, &old, &accepted, problem);
    int error = content_compile(project, path, content, &offered, problem);
    if (!error)
        error = project_load(&without, &others, problem);
    if (error)
        return error;

    struct review review = {offered, accepted, others.policy};
    scoped_free char *printable = string_printable(path);
    printf("%s widens the policy by:\n", printable);
    int shown = show_settings(offered);
    shown += show_rules(&review);
    shown += show_dropped(&review);
    if (!shown)
        show("", "nothing; it only denies");
    show_ignored(offered);
    return 0;
}

static bool confirmed(const struct options *options)
{
    char answer[16];
    if (options->yes || !isatty(STDIN_FILENO))
        return true;
    fflush(stdout);
    fputs("Trust it? [y/N] ", stderr);
    return fgets(answer, sizeof answer, stdin) &&
           (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0);
}

/* Returns the exit status, or -errno. */
static int review_and_accept(const struct options *options, const struct project *project,
                             struct problem *problem)
{
    scoped_content struct content content;
    int error = content_read(project->policy_file, &content, problem);
    if (!error && !content.data)
        return problem_set(problem, ENOENT, "%s does not exist; 'cordon init' writes one",
                           project->policy_file);
    if (!error)
        error = show_widening(project, &content, problem);
    if (error || options->print)
        return error;
    /* A narrower version is recorded too, so that going back needs trust again. */
    bool already = trust_holds(project, &content);
    if (!already && !confirmed(options)) {
        puts("Not trusted.");
        return EXIT_DENIED;
    }
    scoped_fd int lock = trust_lock(project, problem);
    error = lock < 0 ? lock : trust_accept(project, &content, problem);
    if (!error)
        puts(already ? "It is trusted already." : "It is now trusted, until a change widens it.");
    return error;
}

static int trust_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    int status = project_refuse_inside("trust", &problem);
    if (status == 0 && options->remove && options->print)
        status = problem_set(&problem, EINVAL, "--remove does not go with --print");
    if (status == 0)
        status = project_find(options, &project, &problem);
    if (status == 0)
        status = options->remove ? trust_withdraw(&project, &problem)
                                 : review_and_accept(options, &project, &problem);
    return status < 0 ? command_fail(&problem, EXIT_ERROR) : status;
}

const struct command command_trust = {
    .name = "trust",
    .usage = "[OPTIONS]",
    .summary = "accept the project's policy",
    .help = "Shows what the workspace's .cordon.ini allows, and accepts its present content.\n"
            "Until then, and again after anyone else widens it, the file can only tighten the\n"
            "policy. On a terminal it asks first.\n",
    .options = "workspace session print remove yes",
    .no_operands = true,
    .main = trust_main,
};
