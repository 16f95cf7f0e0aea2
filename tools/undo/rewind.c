/* Undoes runs, or redoes them, and says what was done or what stood in the way. */
#include "tools/undo/rewind.h"

#include "policy/base/clock.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/formats/log/record.h"
#include "tools/log/store.h"
#include "tools/undo/change_list.h"
#include "tools/undo/git_index.h"
#include "tools/undo/revert.h"
#include "tools/undo/select.h"
#include "tools/undo/store.h"

#include <string.h>
#include <time.h>

#define OBSTACLES_SHOWN 20
#define PROGRESS_DELAY_MS 500
#define PROGRESS_INTERVAL_MS 100

struct rewind {
    const struct undo_job *job;
    struct history *history;
    json_t *obstacles; /* for --json, or NULL */
    long long obstacle_count;
    bool denied, index_refreshed;
    long long next_progress; /* in milliseconds */
    bool progress_shown;
};

static void erase_progress(struct rewind *rewind)
{
    if (rewind->progress_shown)
        fputs("\r\033[K", rewind->job->errors->out);
    rewind->progress_shown = false;
}

static void on_progress(uint64_t done, uint64_t total, void *context)
{
    struct rewind *rewind = context;
    if (clock_monotonic_ms() < rewind->next_progress)
        return;
    rewind->next_progress = clock_monotonic_ms() + PROGRESS_INTERVAL_MS;
    rewind->progress_shown = true;
    fprintf(rewind->job->errors->out, "\rcordon: putting files back: %llu of %llu",
            (unsigned long long)done, (unsigned long long)total);
}

static void on_obstacle(enum obstacle obstacle, const char *path, int error, void *context)
{
    static const struct {
        const char *name, *text;
    } reasons[] = {
        [OBSTACLE_CHANGED] = {"changed", "has changed since"},
        [OBSTACLE_ADDED] = {"added", "has been added since"},
        [OBSTACLE_DENIED] = {"denied", "may not be changed from this sandbox"},
        [OBSTACLE_FAILED] = {"failed", "could not be put back: "},
    };
    struct rewind *rewind = context;
    struct formatter *errors = rewind->job->errors;
    if (rewind->index_refreshed && obstacle == OBSTACLE_CHANGED && change_git_length(path))
        return;
    bool readable = job_may_read(rewind->job, path);
    rewind->denied |= obstacle == OBSTACLE_DENIED;
    if (rewind->obstacles)
        json_array_append_new(rewind->obstacles,
                              json_pack("{so* ss}", "path", record_string(readable ? path : NULL),
                                        "reason", reasons[obstacle].name));
    if (rewind->obstacle_count++ >= OBSTACLES_SHOWN)
        return;
    erase_progress(rewind);
    format_add(errors, STYLE_PLAIN, "cordon: %s", readable ? "" : "a file that may not be read");
    if (readable)
        format_path(errors, STYLE_BOLD, path);
    format_line(errors, " %s%s", reasons[obstacle].text,
                obstacle == OBSTACLE_FAILED ? strerror(error) : "");
}

static void name_own_journal(const struct rewind *rewind, struct journal_settings *settings)
{
    const struct undo_request *request = rewind->job->request;
    const struct project *project = rewind->job->project;
    const struct history *history = rewind->history;
    scoped_free const char **names = memory_allocate(history->count + 1, sizeof *names);
    for (size_t i = 0, count = 0; i < history->count; i++)
        if (history->entries[i].selected)
            names[count++] = history->entries[i].name;
    char id[9];
    store_choose_id(id);
    struct label label = {
        .kind = request->verb == VERB_REDO ? LABEL_REDO : LABEL_UNDO,
        .run = id,
        .time = time(NULL),
        .workspace = project->dirs.workspace,
        .cwd = project->dirs.cwd,
        .session = project->session,
        .dry_run = request->verb == VERB_END_DRY_RUN,
        .reverts = names,
        .paths = request->selection.count ? request->selection.paths : NULL,
    };
    undo_store_name(project, &label, settings);
}

/* Marks the selected journals as reverted, and what they had reverted as no longer so. Should this
 * be cut short, the same command finds nothing left to change, and comes here again. */
static int mark_reverted(struct history *history, struct problem *problem)
{
    int error = 0;
    for (size_t i = 0; i < history->count && !error; i++) {
        struct history_entry *entry = &history->entries[i];
        for (size_t j = 0; entry->selected && j < i && !error; j++)
            if (history_reverts(entry, &history->entries[j]))
                error = history_set_reverted(&history->entries[j], false);
        if (entry->selected && !error)
            error = history_set_reverted(entry, true);
    }
    return error ? problem_set(problem, -error, "cannot note that in the journal: %s",
                               strerror(-error))
                 : 0;
}

struct index_check {
    const char *path;
    int at_index, elsewhere; /* obstacles */
};

static void count_obstacle(enum obstacle obstacle, const char *path, int error, void *context)
{
    struct index_check *check = context;
    (void)error;
    if (obstacle == OBSTACLE_CHANGED && strcmp(path, check->path) == 0)
        check->at_index++;
    else
        check->elsewhere++;
}

/* Whether the one obstacle is that git has refreshed its index. Not for several journals, between
 * which something may have been staged. */
static bool is_only_refreshed(const struct history *history, struct effect *effect,
                              struct revert_request order)
{
    const char *journal = NULL;
    size_t count = 0;
    for (size_t i = 0; i < history->count; i++) {
        count += history->entries[i].selected;
        journal = history->entries[i].selected ? history->entries[i].directory : journal;
    }
    if (count != 1 || git_index_is_same(journal, order.workspace) <= 0)
        return false;
    scoped_free char *path = file_join(order.workspace, GIT_INDEX);
    struct index_check check = {.path = path};
    struct problem ignored;
    order.obstacle = count_obstacle;
    order.context = &check;
    return revert_check(effect, &order, &ignored) > 0 && check.at_index == 1 && !check.elsewhere;
}

/* Returns as `revert` does. */
static int revert_selected(struct rewind *rewind, struct effect *effect, struct problem *problem)
{
    const struct undo_job *job = rewind->job;
    const struct undo_request *request = job->request;
    const char *workspace = job->project->dirs.workspace;
    time_t started = time(NULL);
    struct revert_request order = {
        .selection = request->selection,
        .force = request->force,
        .old_times = request->verb == VERB_END_DRY_RUN,
        .workspace = workspace,
        .skips = job->project->policy,
        .limit = job->inside ? job->project->policy : NULL,
        .obstacle = on_obstacle,
        .progress = job->shows_progress ? on_progress : NULL,
        .context = rewind,
    };
    name_own_journal(rewind, &order.own);
    /* What --force overwrites may be someone's later work, of which there is no other copy. */
    order.own.strict = request->force;
    rewind->index_refreshed = !order.force && is_only_refreshed(rewind->history, effect, order);
    order.force |= rewind->index_refreshed;
    struct seal_summary summary = {0};
    int result = request->dry_run ? revert_check(effect, &order, problem)
                                  : revert(effect, &order, &summary, problem);
    git_index_note(order.own.directory, workspace, started);
    undo_store_release(&order.own);
    erase_progress(rewind);
    if (rewind->obstacle_count > OBSTACLES_SHOWN)
        format_line(job->errors, "cordon: and %lld more", rewind->obstacle_count - OBSTACLES_SHOWN);
    if (summary.incomplete && result == 0 && request->verb != VERB_END_DRY_RUN)
        format_line(job->errors, "cordon: some of what was replaced could not be saved, so this "
                                 "cannot be taken back in full");
    if (request->force && (result == -EFBIG || result == -EDQUOT))
        format_line(job->errors, "cordon: --force replaces only what it can save first; move that "
                                 "away, or raise undo-file and undo-size under [limits]");
    if (result != 0 || request->dry_run || request->selection.count)
        return result;
    return mark_reverted(rewind->history, problem);
}

static void print_done(const struct rewind *rewind, const struct change_list *list)
{
    const struct undo_request *request = rewind->job->request;
    struct formatter *output = rewind->job->output;
    if (request->verb == VERB_END_DRY_RUN) {
        format_line(output,
                    "cordon: dry run: these changes were made, and have been put back "
                    "(`cordon redo %s` makes them again):",
                    request->run);
    } else if (request->verb == VERB_END_FAILED_RUN) {
        format_line(output, "cordon: the command failed, so its changes have been put back "
                            "(`cordon redo` makes them again):");
    } else {
        bool redo = request->verb == VERB_REDO;
        format_add(output, STYLE_PLAIN, "%s %s",
                   request->dry_run ? (redo ? "Would redo" : "Would undo")
                                    : (redo ? "Redid" : "Undid"),
                   request->selection.count || list->lost ? "part of " : "");
        change_runs_print(rewind->history, output);
        format_line(output, ":");
    }
    change_list_print(list, request->verb >= VERB_END_DRY_RUN ? WORDING_CHANGES : WORDING_REVERTS,
                      output);
}

static void print_refusal(const struct rewind *rewind)
{
    struct formatter *errors = rewind->job->errors;
    format_add(errors, STYLE_PLAIN, "cordon: nothing of ");
    change_runs_print(rewind->history, errors);
    format_line(errors, " was %s; %s",
                rewind->job->request->verb == VERB_REDO ? "redone" : "undone",
                rewind->denied ? "the user can do it in a terminal outside"
                : rewind->job->request->verb == VERB_REDO
                    ? "`cordon redo --force` goes on, and `cordon undo` takes that back"
                    : "`cordon undo --force` goes on, and `cordon redo` takes that back");
}

static bool is_incomplete(const struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->entries[i].selected && history->entries[i].label.kind == LABEL_RUN &&
            history->entries[i].summary.incomplete)
            return true;
    return false;
}

static void print_json(const struct rewind *rewind, const char *result,
                       const struct change_list *list)
{
    json_auto_t *object =
        json_pack("{ss sb so so sO sb}", "result", result, "dry_run", rewind->job->request->dry_run,
                  "runs", list ? change_runs_to_json(rewind->history) : json_array(), "changes",
                  list ? change_list_to_json(list) : json_array(), "obstacles", rewind->obstacles,
                  "incomplete", list && is_incomplete(rewind->history));
    json_dumpf(object, rewind->job->output->out, JSON_COMPACT | JSON_ENSURE_ASCII);
    format_end_line(rewind->job->output);
}

static int conclude(const struct rewind *rewind, int result, const struct change_list *list,
                    const struct problem *problem)
{
    const struct undo_job *job = rewind->job;
    if (job->request->json)
        print_json(rewind, result < 0 ? "failed" : result > 0 ? "refused" : "done", list);
    else if (result == 0)
        print_done(rewind, list);
    fflush(job->output->out);
    if (result < 0)
        return job_fail(job, problem, EXIT_ERROR);
    if (result > 0) {
        print_refusal(rewind);
        return EXIT_UNTOUCHED;
    }
    if (!list->lost && !is_incomplete(rewind->history))
        return 0;
    format_line(job->errors, "cordon: the journal is incomplete, so not all can be put back");
    return EXIT_ERROR;
}

int rewind_history(const struct undo_job *job, struct history *history)
{
    json_auto_t *obstacles = job->request->json ? json_array() : NULL;
    struct rewind rewind = {job, history, obstacles,
                            .next_progress = clock_monotonic_ms() + PROGRESS_DELAY_MS};
    struct problem problem;
    struct effect *effect = NULL;
    int result = select_journals(job, history, &problem);
    bool nothing = result == -ENOENT || result == -ESTALE;
    if (result == 0)
        result = select_effect(history, true, &effect, &problem);
    scoped_change_list struct change_list list =
        result == 0 ? change_list_make(job, effect) : (struct change_list){0};
    if (result == 0 && job->request->selection.count && list.count + list.hidden == 0) {
        nothing = true;
        problem_set(&problem, ENOENT, "nothing is left to undo at those paths");
    } else if (result == 0) {
        result = revert_selected(&rewind, effect, &problem);
    }
    if (effect)
        effect_free(effect);
    if (nothing && job->request->json)
        print_json(&rewind, "nothing", NULL);
    return nothing ? job_fail(job, &problem, EXIT_UNTOUCHED)
                   : conclude(&rewind, result, &list, &problem);
}
