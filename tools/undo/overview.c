/* Lists the runs that have journals, and the space that these take. */
#include "tools/undo/overview.h"

#include "policy/base/scoped.h"
#include "tools/formats/log/record.h"
#include "tools/undo/prune.h"
#include "tools/undo/select.h"
#include "tools/undo/store.h"

#include <time.h>

enum column {
    COLUMN_TIME = 10,
    COLUMN_CHANGES = 31,
    COLUMN_SIZE = 48,
    COLUMN_STATE = 58,
    COLUMN_COMMAND = 73,
};
#define COMMAND_WIDTH 50

void overview_add_counts(struct formatter *output, long long created, long long modified,
                         long long deleted)
{
    if (created)
        format_add(output, STYLE_GREEN, "+%lld%s", created, modified || deleted ? " " : "");
    if (modified)
        format_add(output, STYLE_YELLOW, "~%lld%s", modified, deleted ? " " : "");
    if (deleted)
        format_add(output, STYLE_RED, "-%lld", deleted);
}

static void print_row(struct formatter *output, const struct history_entry *entry,
                      const char *state)
{
    const struct seal_summary *sum = &entry->summary;
    time_t when = (time_t)entry->label.time;
    struct tm fields;
    char started[64];
    format_add(output, STYLE_BOLD, "%s", entry->label.run);
    format_tab(output, COLUMN_TIME);
    if (localtime_r(&when, &fields) && strftime(started, sizeof started, "%F %T", &fields) > 0)
        format_add(output, STYLE_FAINT, "%s", started);
    format_tab(output, COLUMN_CHANGES);
    overview_add_counts(output, (long long)sum->created, (long long)sum->modified,
                        (long long)sum->deleted);
    format_tab(output, COLUMN_SIZE);
    format_size(output, sum->bytes);
    format_tab(output, COLUMN_STATE);
    format_add(output, STYLE_PLAIN, "%s", state ? state : "");
    format_tab(output, COLUMN_COMMAND);
    format_run_command(output, STYLE_PLAIN, entry->label.command, entry->label.argv, COMMAND_WIDTH);
    format_end_line(output);
}

static json_t *row_to_json(const struct history_entry *entry, const char *state)
{
    const struct seal_summary *sum = &entry->summary;
    json_t *argv = json_array();
    for (const char *const *word = entry->label.argv; word && *word; word++)
        json_array_append_new(argv, record_string(*word));
    return json_pack("{so so so* so* so* sI sI sI sI ss*}", "run", record_string(entry->label.run),
                     "argv", argv, "command", record_string(entry->label.command), "parent",
                     record_string(entry->label.parent), "session",
                     record_string(entry->label.session), "created", (json_int_t)sum->created,
                     "modified", (json_int_t)sum->modified, "deleted", (json_int_t)sum->deleted,
                     "bytes", (json_int_t)sum->bytes, "state", state);
}

static void print_space(const struct undo_job *job, uint64_t here)
{
    struct formatter *output = job->output;
    format_add(output, STYLE_PLAIN, "Journals take ");
    format_size(output, here);
    format_add(output, STYLE_PLAIN, " here, and ");
    format_size(output, prune_measure(job->project));
    format_add(output, STYLE_PLAIN, " of ");
    format_size(output, undo_store_limit(job->project));
    format_line(output, " in all; `cordon undo --clear` frees that.");
}

static json_t *list_to_json(const struct undo_job *job, const struct history *history)
{
    json_t *runs = json_array();
    for (size_t i = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        if (entry->label.kind == LABEL_RUN && select_may_see(job, entry))
            json_array_append_new(runs, row_to_json(entry, history_state(history, entry)));
    }
    return runs;
}

static int print_states(const struct undo_job *job, const struct history *history)
{
    json_auto_t *states = json_object();
    for (size_t i = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        const char *state = history_state(history, entry);
        if (state && select_may_see(job, entry))
            json_object_set_new(states, entry->label.run, json_string(state));
    }
    json_dumpf(states, job->output->out, JSON_COMPACT);
    return 0;
}

int overview_print(const struct undo_job *job, const struct history *history)
{
    if (job->request->verb == VERB_STATES)
        return print_states(job, history);
    uint64_t here = 0;
    for (size_t i = 0, rows = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        here += entry->summary.bytes;
        if (job->request->json || entry->label.kind != LABEL_RUN || !select_may_see(job, entry))
            continue;
        if (rows++ == 0)
            format_line(job->output, "RUN       STARTED              CHANGES          SIZE      "
                                     "STATE          COMMAND");
        print_row(job->output, entry, history_state(history, entry));
    }
    if (!job->request->json) {
        print_space(job, here);
        return 0;
    }
    json_auto_t *object =
        json_pack("{so sI sI sI}", "runs", list_to_json(job, history), "bytes", (json_int_t)here,
                  "total_bytes", (json_int_t)prune_measure(job->project), "limit_bytes",
                  (json_int_t)undo_store_limit(job->project));
    json_dumpf(object, job->output->out, JSON_COMPACT | JSON_ENSURE_ASCII);
    format_end_line(job->output);
    return 0;
}
