/* `check --against`: decides a recorded run's calls again, under the policy as it is now. */
#include "policy/base/scoped.h"
#include "tools/report/message.h"
#include "tools/report/report.h"

#define ROWS 40

enum change { NEWLY_DENIED, NEWLY_ALLOWED, STILL_DENIED, CHANGE_COUNT };

static const struct {
    const char *key, *heading;
    enum style style;
} changes[] = {
    [NEWLY_DENIED] = {"newly_denied", "Newly denied", STYLE_RED},
    [NEWLY_ALLOWED] = {"newly_allowed", "Newly allowed", STYLE_GREEN},
    [STILL_DENIED] = {"still_denied", "Still denied", STYLE_YELLOW},
};

struct replay {
    const struct policy *policy;
    struct tally tallies[CHANGE_COUNT];
    bool *used; /* for each rule */
    int unused; /* how many of the user's rules have yet to decide anything */
    long long calls;
};

/* Built-in rules and presets are not the user's to prune, and variables are not in the log. */
static bool is_own_rule(const struct policy *policy, int index)
{
    struct rule rule = policy_rule(policy, index);
    return rule.layer != LAYER_BUILTIN && rule.op < OP_UNDO && rule.op != OP_ENV && !rule.derived &&
           !rule.ignored && strncmp(rule.file, "preset ", strlen("preset ")) != 0;
}

static void mark_used(struct replay *replay, int index)
{
    if (index == RULE_NONE || replay->used[index])
        return;
    replay->used[index] = true;
    replay->unused -= is_own_rule(replay->policy, index);
    /* A rule for a symlink is in use when the one made for its target is. */
    struct rule rule = policy_rule(replay->policy, index);
    for (int i = 0; rule.derived && i < policy_rule_count(replay->policy); i++) {
        struct rule other = policy_rule(replay->policy, i);
        if (other.line == rule.line && !strcmp(other.file, rule.file) &&
            !strcmp(other.text, rule.text))
            mark_used(replay, i);
    }
}

/* A write may need a rule of [read] as well as the one that decided. */
static void mark_needs(struct replay *replay, struct request request)
{
    while (replay->unused > 0 && (request.op == OP_DELETE || request.op == OP_WRITE)) {
        request.op = request.op == OP_DELETE ? OP_WRITE : OP_READ;
        mark_used(replay, policy_decide(replay->policy, &request).rule);
    }
}

static void count_change(struct replay *replay, const struct record *old,
                         const struct request *request, const struct decision *decision)
{
    /* A question that was answered yes may be answered so again. */
    bool was_allowed = record_is_allowed(old);
    bool is_allowed = decision->verdict == VERDICT_ALLOW ||
                      (decision->masked && request->op == OP_READ) ||
                      (decision->verdict == VERDICT_ASK && was_allowed && old->asked);
    if (was_allowed && (is_allowed || old->granted))
        return;
    struct record now = *old;
    struct description description = {0};
    record_describe(&now, &description, replay->policy, request, decision);
    now.verdict = is_allowed ? "allow" : "deny";
    now.fix = now.preset = now.advice = NULL;
    now.fix_rules = NULL;
    tally_add(&replay->tallies[is_allowed    ? NEWLY_ALLOWED
                               : was_allowed ? NEWLY_DENIED
                                             : STILL_DENIED],
              &now);
    description_release(&description);
}

/* A repeat says too little to be decided, so it goes where the first such call went. */
static void count_repeat(struct replay *replay, struct record record)
{
    bool was_allowed = record_is_allowed(&record);
    record.verdict = "deny";
    tally_add_known(&replay->tallies[was_allowed ? NEWLY_DENIED : STILL_DENIED], &record);
    record.verdict = "allow";
    if (!was_allowed)
        tally_add_known(&replay->tallies[NEWLY_ALLOWED], &record);
}

static void replay_record(struct replay *replay, const struct record *record)
{
    struct parsed_request parsed = {0};
    replay->calls += record_calls(record);
    if (record->type == RECORD_REPEAT) {
        count_repeat(replay, *record);
    } else if (record_request(record, &parsed)) {
        struct decision decision = policy_decide(replay->policy, &parsed.request);
        mark_used(replay, decision.rule);
        if (decision.verdict == VERDICT_ALLOW)
            mark_needs(replay, parsed.request);
        count_change(replay, record, &parsed.request, &decision);
    } else if (!record_is_allowed(record)) {
        tally_add(&replay->tallies[STILL_DENIED], record);
    }
    free(parsed.storage);
}

static bool is_unused(const struct replay *replay, int index)
{
    return !replay->used[index] && is_own_rule(replay->policy, index);
}

static void print_json(struct replay *replay, const struct run_facts *facts, bool traced)
{
    json_t *unused = json_array();
    for (int i = 0; i < policy_rule_count(replay->policy); i++) {
        if (!is_unused(replay, i))
            continue;
        struct recorded_rule rule = record_rule(replay->policy, i);
        json_t *object = record_rule_to_json(&rule);
        json_object_set_new(object, "section",
                            json_string(op_name(policy_rule(replay->policy, i).op)));
        json_array_append_new(unused, object);
    }
    json_t *object = json_pack("{si ss sI sb sb}", "v", RECORD_VERSION, "type", "replay", "calls",
                               (json_int_t)replay->calls, "traced", traced, "partial",
                               facts->partial || facts->dropped > 0);
    for (int change = 0; change < CHANGE_COUNT; change++)
        json_object_set_new(object, changes[change].key,
                            message_causes_as_json(&replay->tallies[change]));
    json_object_set_new(object, "unused", unused);
    record_print_json(object);
}

static void add_unused(struct formatter *output, const struct replay *replay, bool traced)
{
    if (replay->unused == 0)
        return;
    format_end_line(output);
    format_add(output, STYLE_BOLD, "Rules that went unused%s",
               traced ? "" : " by the recorded calls");
    format_end_line(output);
    for (int i = 0; i < policy_rule_count(replay->policy); i++) {
        if (!is_unused(replay, i))
            continue;
        struct recorded_rule rule = record_rule(replay->policy, i);
        format_add(output, STYLE_PLAIN, "  [%s] ", op_name(policy_rule(replay->policy, i).op));
        message_rule_text(output, &rule);
        format_end_line(output);
    }
}

static void print_text(struct replay *replay, const struct run_facts *facts, bool traced)
{
    struct formatter output = format_on_stdout(replay->tallies[0].dirs);
    format_add(&output, STYLE_PLAIN, "Replayed ");
    format_count(&output, STYLE_PLAIN, replay->calls, "call");
    format_add(&output, STYLE_PLAIN, " of ");
    message_run(&output, facts);
    format_end_line(&output);
    if (!traced)
        format_line(&output, "It was recorded without --trace, so it cannot show what a tighter "
                             "policy would break.");
    if (replay->tallies[NEWLY_DENIED].calls == 0 && replay->tallies[NEWLY_ALLOWED].calls == 0)
        format_line(&output, "No verdict changes.");
    for (int change = 0; change < CHANGE_COUNT; change++) {
        struct tally *tally = &replay->tallies[change];
        if (tally->calls == 0)
            continue;
        format_end_line(&output);
        format_add(&output, changes[change].style, "%s: ", changes[change].heading);
        format_count(&output, changes[change].style, tally->calls, "call");
        format_end_line(&output);
        message_tree(&output, tally, ROWS, false);
    }
    add_unused(&output, replay, traced);
}

static void replay_release(struct replay *replay)
{
    for (int change = 0; change < CHANGE_COUNT; change++)
        tally_release(&replay->tallies[change]);
    free(replay->used);
}

int report_replay(const struct project *project, const char *run, bool json)
{
    struct problem problem;
    scoped_reader struct reader reader = {0};
    int rule_count = policy_rule_count(project->policy);
    __attribute__((cleanup(replay_release))) struct replay replay = {
        .policy = project->policy, .used = memory_allocate(rule_count + 1, sizeof(bool))};
    for (int change = 0; change < CHANGE_COUNT; change++)
        replay.tallies[change].dirs = &project->dirs;
    for (int i = 0; i < rule_count; i++)
        replay.unused += is_own_rule(project->policy, i);

    if (reader_open(&reader, project, run, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    for (struct record record; reader_next(&reader, &record);)
        if (record_decides(&record))
            replay_record(&replay, &record);
    if (reader_check(&reader, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    bool traced = reader.facts.starts > 0 && reader.facts.untraced == 0;
    (json ? print_json : print_text)(&replay, &reader.facts, traced);
    return replay.tallies[NEWLY_DENIED].calls > 0 ? EXIT_DENIED : 0;
}
