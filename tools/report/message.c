/* Formats one decision. */
#include "tools/report/message.h"

#include "policy/base/scoped.h"
#include "tools/project/area.h"
#include "tools/report/audience.h"

#include <time.h>

#define COMMAND_WIDTH 100
#define SHORT_COMMAND 24
#define RUN_WIDTH 60
#define EXEC_WIDTH 400
#define NAMES_SHOWN 12

void message_verdict(struct formatter *output, const struct record *record)
{
    static const struct {
        const char *verdict, *words;
        enum style style;
    } verdicts[] = {
        {"deny", "denied", STYLE_RED},        {"would-deny", "would deny", STYLE_YELLOW},
        {"ask", "asks before", STYLE_YELLOW}, {"allow", "allowed", STYLE_GREEN},
        {"masked", "masked", STYLE_GREEN},
    };
    const char *verdict = record->masked && record_is_allowed(record) ? "masked" : record->verdict;
    for (size_t i = 0; i < COUNT(verdicts); i++) {
        if (strcmp(verdict, verdicts[i].verdict) == 0) {
            format_add(output, verdicts[i].style, "%s %s", verdicts[i].words, record->op);
            return;
        }
    }
    format_add(output, STYLE_BOLD, "%s %s", record->verdict, record->op);
}

void message_target(struct formatter *output, enum style style, const struct record *record)
{
    /* Someone who is asked must see all that they are to allow. */
    bool long_command = strcmp(record->op, "exec") == 0 && strcmp(record->verdict, "ask") != 0 &&
                        strlen(record->target) > EXEC_WIDTH;
    if (long_command)
        format_add(output, style, "%.*s...", EXEC_WIDTH, record->target);
    else
        format_path(output, style, record->target);
}

/* Whether the run's command can stand, arguments and all, for the last name in a chain. */
static bool is_short_form_of(const char *const *command, const char *name)
{
    size_t length = 0;
    if (!command || !command[0])
        return false;
    for (size_t i = 1; command[i] && length <= SHORT_COMMAND; i++)
        length += strlen(command[i]) + 1;
    const char *slash = strrchr(command[0], '/');
    return length <= SHORT_COMMAND && strcmp(slash ? slash + 1 : command[0], name) == 0;
}

void message_caller(struct formatter *output, size_t indent, const struct record *record,
                    const char *const *command)
{
    bool named = record->argv && record->argv[0];
    if (!named && !record->pid)
        return;
    format_label(output, indent, "by");
    format_command(output, STYLE_PLAIN, record->argv, COMMAND_WIDTH);
    if (record->pid)
        format_add(output, STYLE_FAINT, named ? " (pid %lld)" : "pid %lld", record->pid);
    for (const char *const *name = record->chain; name && *name; name++) {
        format_add(output, STYLE_PLAIN, " < ");
        if (!name[1] && is_short_form_of(command, *name))
            format_command(output, STYLE_PLAIN, command, COMMAND_WIDTH);
        else
            format_word(output, STYLE_PLAIN, *name);
    }
    format_end_line(output);
}

static bool is_network(const struct record *record)
{
    int op = op_parse(record->op);
    return op == OP_CONNECT || op == OP_LISTEN || op == OP_HTTP;
}

void message_call(struct formatter *output, size_t indent, const struct record *record)
{
    if (record->call) {
        bool direct = record->via && strcmp(record->via, "backstop") == 0;
        bool proxied = record->via && strcmp(record->via, "proxy") == 0;
        format_label(output, indent, "call");
        format_add(output, STYLE_PLAIN, "%s%s", record->call,
                   direct    ? ", a system call"
                   : proxied ? ", through the proxy"
                             : "");
        if (record->library) {
            format_add(output, STYLE_PLAIN, "%s from ", direct ? "," : "");
            format_path(output, STYLE_PLAIN, record->library);
        }
        format_end_line(output);
    }
    const char *resolved = record->program ? record->program : record->target;
    if (record->given && strcmp(record->given, record->target) != 0 &&
        strcmp(record->given, resolved) != 0) {
        format_label(output, indent, "given");
        format_add(output, STYLE_PLAIN, "%s", record->given);
        if (!is_network(record))
            format_add(output, STYLE_PLAIN, ", which is %s", resolved);
        format_end_line(output);
    }
}

void message_rule_text(struct formatter *output, const struct recorded_rule *rule)
{
    format_path(output, STYLE_PLAIN, rule->file ? rule->file : "");
    if (rule->line)
        format_add(output, STYLE_PLAIN, ":%lld", rule->line);
    format_add(output, STYLE_PLAIN, "  %s", rule->text);
    if (rule->reason && rule->reason[0])
        format_add(output, STYLE_PLAIN, "  (%s)", rule->reason);
}

void message_rule(struct formatter *output, size_t indent, const struct record *record)
{
    if (record->rule.text) {
        format_label(output, indent, "rule");
        message_rule_text(output, &record->rule);
        format_end_line(output);
    }
    if (record->reason) {
        bool by_default = !record->rule.text && !record->asked && op_parse(record->op) >= 0;
        format_label(output, indent, by_default ? "rule" : "why");
        format_line(output, "%s", record->reason);
    }
    if (record->section && !record_is_allowed(record)) {
        format_label(output, indent, "");
        format_line(output, "[%s] decides, since %s needs %s too", record->section, record->op,
                    record->section);
    }
}

/* A model cannot lift a denial, and should not look for a way round it. The rule that it asks for
 * is personal, so that following the advice changes no file of the repository. */
static void advise_model(struct formatter *output, size_t indent, const struct record *record)
{
    format_label(output, indent, "next");
    if (record->risk || !record->fix_rules || !record->fix_rules[0]) {
        format_line(output, "do not work around this; tell your user if the task needs it");
        return;
    }
    format_add(output, STYLE_PLAIN,
               "do not work around this; if the task needs it, ask your user to run:");
    format_add(output, STYLE_GREEN, " cordon allow --user");
    for (const char *const *rule = record->fix_rules; *rule; rule++) {
        format_add(output, STYLE_PLAIN, " ");
        format_word(output, STYLE_GREEN, *rule);
    }
    format_end_line(output);
}

static void add_options(struct formatter *output, size_t indent, const struct record *record,
                        bool for_model)
{
    if (record->fix) {
        format_label(output, indent, "allow");
        format_add(output, record->risk ? STYLE_YELLOW : STYLE_GREEN, "%s", record->fix);
        format_end_line(output);
    }
    if (!record->preset)
        return;
    format_label(output, indent, record->fix ? "or" : "allow");
    format_add(output, STYLE_GREEN, "--preset %s", record->preset);
    if (!for_model || !record->preset_opens)
        format_add(output, STYLE_PLAIN, "  (for good: cordon allow --user --preset %s)",
                   record->preset);
    format_end_line(output);
    if (record->preset_opens) {
        format_label(output, indent, "");
        format_line(output, "which also lifts protections: %s", record->preset_opens);
    }
}

void message_fix(struct formatter *output, size_t indent, const struct record *record)
{
    bool for_model = audience_is_model();
    if (!for_model || !record->risk)
        add_options(output, indent, record, for_model);
    if (record->risk) {
        format_label(output, indent, "risk");
        format_line(output, "allowing this %s", record->risk);
    }
    if (record->safer && !for_model) {
        format_label(output, indent, "safer");
        format_line(output, "%s", record->safer);
    }
    if (record->fix && !record->preset && !record->risk && record->directory &&
        area_is_shared(output->dirs, record->target, strlen(record->target))) {
        format_label(output, indent, "note");
        format_line(output, "other programs keep files there too; `cordon audit --dry-run` and "
                            "`cordon learn` find a narrower rule");
    }
    if (record->advice) {
        format_label(output, indent, "note");
        format_line(output, "%s", record->advice);
    }
    if (for_model && strcmp(record->verdict, "deny") == 0)
        advise_model(output, indent, record);
}

void message_decision(struct formatter *output, const struct record *record,
                      const char *const *command)
{
    format_add(output, STYLE_PLAIN, "cordon: ");
    message_verdict(output, record);
    format_add(output, STYLE_PLAIN, " ");
    message_target(output, STYLE_BOLD, record);
    format_end_line(output);
    message_caller(output, 2, record, command);
    if (record->given && strncmp(record->target, "udp:", 4) == 0) {
        format_label(output, 2, "for");
        format_line(output, "looking up %s", record->given);
    }
    message_rule(output, 2, record);
}

void message_removed(struct formatter *output, const char *const *names, bool audit)
{
    if (!names || !names[0])
        return;
    format_add(output, STYLE_PLAIN,
               "%s from the environment:", audit ? "Would be removed" : "Removed");
    size_t count = 0;
    for (; names[count]; count++)
        if (count < NAMES_SHOWN)
            format_add(output, STYLE_PLAIN, " %s", names[count]);
    if (count > NAMES_SHOWN)
        format_add(output, STYLE_PLAIN, " and %zu more", count - NAMES_SHOWN);
    format_line(output, "  (to keep one: --allow env=NAME, or unseen: --secret NAME=HOST)");
}

void message_ending(struct formatter *output, const struct record *end)
{
    if (!end)
        format_add(output, STYLE_PLAIN, "unfinished");
    else if (end->signal)
        format_add(output, STYLE_PLAIN, "signal %lld", end->signal);
    else
        format_add(output, STYLE_PLAIN, "exit %lld", end->status);
}

static void add_age(struct formatter *output, const char *stamp)
{
    static const struct {
        const char *name;
        long long seconds;
    } units[] = {{"day", 86400}, {"hour", 3600}, {"minute", 60}, {"second", 1}};
    struct tm fields = {0};
    if (!stamp || !strptime(stamp, "%Y-%m-%dT%H:%M:%S", &fields))
        return;
    long long age = time(NULL) - timegm(&fields);
    format_add(output, STYLE_PLAIN, ", ");
    for (size_t i = 0; i < COUNT(units); i++) {
        if (age >= 2 * units[i].seconds) {
            format_count(output, STYLE_PLAIN, age / units[i].seconds, units[i].name);
            format_add(output, STYLE_PLAIN, " ago");
            return;
        }
    }
    format_add(output, STYLE_PLAIN, "just now");
}

void message_run(struct formatter *output, const struct run_facts *facts)
{
    const struct record *start = facts->start;
    if (facts->starts > 1) {
        format_count(output, STYLE_PLAIN, facts->starts, "run");
        return;
    }
    if (!start) {
        format_add(output, STYLE_PLAIN, "a run whose start is not in the log");
        return;
    }
    format_add(output, STYLE_PLAIN, "%s %s", record_is_audit(start) ? "audit" : "run",
               start->run ? start->run : "");
    add_age(output, start->time);
    format_add(output, STYLE_PLAIN, ": ");
    format_run_command(output, STYLE_BOLD, start->command, start->argv, RUN_WIDTH);
    format_add(output, STYLE_PLAIN, " (");
    message_ending(output, facts->end);
    format_add(output, STYLE_PLAIN, ")");
}
