/* Begins a run's log and its journal, and adds to the log. */
#include "tools/report/state.h"

#include "policy/base/hash.h"
#include "policy/base/scoped.h"

#include <string.h>

#define COMMAND_BYTES 4096
#define NOTICE_LIMIT 50

void report_print_log_warning(struct report *report)
{
    char *warning = report->log.warning.text;
    if (warning[0])
        printer_notice(&report->printer, warning);
    warning[0] = '\0';
}

void report_log(struct report *report, const struct record *record, enum priority priority)
{
    log_writer_write(&report->log, record, priority, true);
    report_print_log_warning(report);
}

/* Copies as much of a list as fits in a buffer. */
static void cut_list(char *const *words, const char **cut, char buffer[COMMAND_BYTES])
{
    size_t used = 0, count = 0;
    for (; words && words[count] && count < RECORD_LIST_LIMIT && used < COMMAND_BYTES; count++) {
        size_t length = strnlen(words[count], COMMAND_BYTES - 1 - used);
        cut[count] = memcpy(buffer + used, words[count], length);
        buffer[used + length] = '\0';
        used += length + 1;
    }
    cut[count] = NULL;
}

static const char *cut_command(const char *command, char buffer[COMMAND_BYTES])
{
    if (command && snprintf(buffer, COMMAND_BYTES, "%s", command) >= COMMAND_BYTES)
        strcpy(buffer + COMMAND_BYTES - sizeof "...", "...");
    return command ? buffer : NULL;
}

static void begin(struct report *report)
{
    const struct report_settings *settings = &report->settings;
    const char *argv[RECORD_LIST_LIMIT + 1], *removed[RECORD_LIST_LIMIT + 1];
    char words[COMMAND_BYTES], names[COMMAND_BYTES], command[COMMAND_BYTES];
    report->begun = true;
    cut_list(settings->argv, argv, words);
    cut_list(settings->removed_variables, removed, names);
    log_writer_begin(&report->log);
    struct record start = {.type = RECORD_START,
                           .argv = argv,
                           .command = cut_command(settings->command, command),
                           .parent = settings->parent,
                           .workspace = settings->project->dirs.workspace,
                           .cwd = settings->project->dirs.cwd,
                           .mode = settings->audit ? "audit" : "enforce",
                           .trace = settings->options->trace,
                           .session = settings->project->session,
                           .removed_env = removed};
    report_log(report, &start, PRIORITY_ALWAYS);
}

void report_name_journal(struct report *report)
{
    const struct report_settings *settings = &report->settings;
    const char *argv[RECORD_LIST_LIMIT + 1];
    char words[COMMAND_BYTES], command[COMMAND_BYTES];
    cut_list(settings->argv, argv, words);
    changes_open(&report->changes, settings, report->log.run.id, argv,
                 cut_command(settings->command, command));
}

struct report *report_enter(void *context)
{
    struct report *report = context;
    pthread_mutex_lock(&report->lock);
    if (!report->begun)
        begin(report);
    return report;
}

void report_add_notice(struct report *report, const char *text)
{
    if (report->notices >= NOTICE_LIMIT)
        return;
    report->notices++;
    printer_notice(&report->printer, text);
    report_log(report, &(struct record){.type = RECORD_NOTICE, .text = text}, PRIORITY_HIGH);
}

bool report_is_news(struct report *report, const char *text)
{
    uint64_t hash = hash_string(text);
    for (size_t i = 0; i < report->said_count; i++)
        if (report->said[i] == hash)
            return false;
    if (report->said_count == COUNT(report->said))
        return false;
    report->said[report->said_count++] = hash;
    return true;
}

void report_tell_step(struct report *report, pid_t thread, const char *text)
{
    if (report->tell_step)
        report->tell_step(thread, text);
}
