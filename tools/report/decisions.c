/* Passes each decision to the tally, the log and the user. */
#include "tools/report/quiet.h"
#include "tools/report/remedy.h"
#include "tools/report/state.h"

#include <string.h>

#define SUGGESTION_LIMIT 100 /* for targets that are logged but not shown */
#define CROWDED_CAUSE 1000

void report_describe(const struct report *report, const struct event *event, struct record *record,
                     struct description *description)
{
    static const char *const verdicts[] = {
        [OUTCOME_ALLOW] = "allow", [OUTCOME_WOULD_DENY] = "would-deny", [OUTCOME_DENY] = "deny"};
    static const char *const vias[] = {
        [VIA_HOOK] = "hook", [VIA_BACKSTOP] = "backstop", [VIA_PROXY] = "proxy"};
    *record = (struct record){.type = RECORD_DECISION,
                              .verdict = verdicts[event->outcome],
                              .given = event->given,
                              .via = vias[event->via],
                              .call = event->call};
    if (event->request) {
        record_describe(record, description, report->settings.project->policy, event->request,
                        &event->decision);
    } else {
        record->op = event->refusal->op;
        record->target = event->refusal->target ? event->refusal->target : "";
        record->reason = event->refusal->reason;
    }
    if (record->given && strcmp(record->given, record->target) == 0)
        record->given = NULL;
}

static void count_outcome(struct report *report, enum outcome outcome)
{
    report->end.allowed += outcome == OUTCOME_ALLOW;
    report->end.would_deny += outcome == OUTCOME_WOULD_DENY;
    report->end.denied += outcome == OUTCOME_DENY;
    if (outcome != OUTCOME_ALLOW)
        store_mark_denied(&report->log.run);
}

/* The stored log only counts a repeat, but --log has a line for each. */
static void count_repeat(struct report *report, const struct event *event, struct record *record,
                         struct finding *finding)
{
    finding->unstored++;
    if (report->log.copy < 0)
        return;
    callers_identify(&report->callers, event, record);
    if (finding->example) {
        record->fix = finding->example->fix;
        record->fix_rules = finding->example->fix_rules;
        record->preset = finding->example->preset;
        record->advice = finding->example->advice;
        record->risk = finding->example->risk;
        record->safer = finding->example->safer;
        record->preset_opens = finding->example->preset_opens;
    }
    report_log(report, record, PRIORITY_NONE);
}

static void report_new_target(struct report *report, const struct event *event,
                              struct record *record, struct description *description,
                              enum category category)
{
    struct tally *tally = &report->tallies[category];
    const struct cause *known = tally_find_cause(tally, record);
    long long before = known ? known->targets : 0;
    bool shown = category == CATEGORY_DENIED && printer_has_room(&report->printer, known);
    enum priority priority = category == CATEGORY_ALLOWED ? PRIORITY_LOW
                             : before < CROWDED_CAUSE     ? PRIORITY_HIGH
                                                          : PRIORITY_MEDIUM;
    bool stored = log_writer_has_room(&report->log, priority);
    if (stored || report->log.copy >= 0 || before < CAUSE_EXAMPLES)
        callers_identify(&report->callers, event, record);
    if (category != CATEGORY_ALLOWED && event->request && before < CAUSE_EXAMPLES &&
        (shown || report->suggestions < SUGGESTION_LIMIT)) {
        report->suggestions += !shown;
        remedy_find(record, description, report->settings.project, event->request);
    }
    struct cause *cause = tally_add(tally, record);
    report->end.dropped += !stored;
    report_log(report, record, priority);
    if (category == CATEGORY_DENIED)
        printer_denial(&report->printer, record, cause, shown);
}

static bool is_against_rules(const struct report *report, const struct request *request)
{
    return policy_decide(report->settings.project->policy, request).verdict != VERDICT_ALLOW;
}

void report_decide(void *context, const struct event *event, const char *step)
{
    struct record record;
    struct description description = {0};
    report_describe(context, event, &record, &description);
    record.step = step;
    if (event->answer && event->answer != ANSWER_UNASKED) {
        record.asked = true;
        record.reason = answer_reason(event->answer);
    }
    record.granted = event->request && event->outcome == OUTCOME_ALLOW &&
                     (!record.asked || event->decision.verdict == VERDICT_DENY) &&
                     is_against_rules(context, event->request);
    bool expected = event->outcome != OUTCOME_ALLOW &&
                    quiet_covers(((struct report *)context)->settings.project->policy, &record);
    record.quiet |= expected;
    enum category category = event->outcome == OUTCOME_ALLOW ? CATEGORY_ALLOWED
                             : record.quiet                  ? CATEGORY_QUIET
                                                             : CATEGORY_DENIED;

    scoped_report struct report *report = report_enter(context);
    if (!report->closed) {
        count_outcome(report, event->outcome);
        report->had_denial |= event->outcome != OUTCOME_ALLOW && !expected;
        struct finding *finding = tally_find(&report->tallies[category], &record);
        if (finding) {
            count_repeat(report, event, &record, finding);
            tally_repeat(&report->tallies[category], finding, &record);
        } else {
            report_new_target(report, event, &record, &description, category);
        }
    }
    description_release(&description);
}

void report_on_decided(void *context, const struct event *event)
{
    report_decide(context, event, NULL);
}

void report_store_repeats(struct report *report)
{
    for (int category = 0; category < CATEGORY_COUNT; category++) {
        enum priority priority = category == CATEGORY_ALLOWED ? PRIORITY_LOW : PRIORITY_HIGH;
        for (struct finding *each = report->tallies[category].findings; each;
             each = each->hh.next) {
            if (each->unstored == 0)
                continue;
            struct record repeat = {.type = RECORD_REPEAT,
                                    .verdict = each->verdict,
                                    .op = each->op,
                                    .target = each->target,
                                    .count = each->unstored};
            log_writer_write(&report->log, &repeat, priority, false);
            each->unstored = 0;
        }
    }
    report_print_log_warning(report);
}
