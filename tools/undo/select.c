/* Chooses the journals that a request means. */
#include "tools/undo/select.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/log/reader.h"

#include <string.h>

static struct history_entry *end_of(const struct history *history)
{
    return history->entries ? history->entries + history->count : NULL;
}

static bool same_string(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

/* A whole agent's run that has no session stands for one itself. */
static bool is_of_session(const struct history_entry *entry, const char *session)
{
    return same_string(entry->label.session ?: entry->label.run, session);
}

bool select_may_see(const struct undo_job *job, const struct history_entry *entry)
{
    return !job->inside || same_string(entry->label.session, job->project->session);
}

/* A run of a whole agent takes in its steps. */
static bool is_of_run(const struct history_entry *entry, const char *run)
{
    return same_string(entry->label.run, run) || same_string(entry->label.parent, run);
}

static bool is_visible_run(const struct undo_job *job, const struct history_entry *entry)
{
    return entry->label.kind == LABEL_RUN && select_may_see(job, entry);
}

/* Whether an unfinished or partial revert has changed what a taken journal left; or whether this is
 * a later run that such a revert took back too. */
static bool belongs_with(const struct history *history, const bool *taken,
                         const struct history_entry *entry)
{
    bool is_run = entry->label.kind == LABEL_RUN;
    for (size_t i = 0; i < history->count && entry->reverted == is_run && !entry->running; i++) {
        const struct history_entry *other = &history->entries[i];
        if (taken[i] && (is_run ? history_reverts(other, entry) : history_reverts(entry, other)))
            return true;
    }
    return false;
}

int select_effect(const struct history *history, bool remaining, struct effect **effect,
                  struct problem *problem)
{
    scoped_free bool *taken = memory_allocate(history->count, sizeof *taken);
    size_t first = history->count, count = 0;
    for (size_t i = history->count; i-- > 0;)
        first = (taken[i] = history->entries[i].selected) ? i : first;
    for (bool grew = remaining; grew;) {
        grew = false;
        for (size_t i = first; i < history->count; i++)
            if (!taken[i] && belongs_with(history, taken, &history->entries[i]))
                grew = taken[i] = true;
    }
    scoped_free const char **directories = memory_allocate(history->count, sizeof *directories);
    for (size_t i = first; i < history->count; i++)
        if (taken[i])
            directories[count++] = history->entries[i].directory;
    return effect_load(directories, count, effect, problem);
}

static size_t select_run(const struct undo_job *job, struct history *history, const char *run,
                         bool undone_too)
{
    size_t count = 0;
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++) {
        entry->selected = is_visible_run(job, entry) && is_of_run(entry, run) &&
                          (history_is_pending(entry) || (undone_too && entry->reverted));
        count += entry->selected;
    }
    return count;
}

static void note_change(const struct net_change *change, void *found)
{
    (void)change;
    *(bool *)found = true;
}

static bool is_undone_at(const struct history *history, const struct history_entry *run,
                         const char *path)
{
    for (struct history_entry *undo = history->entries; undo < end_of(history); undo++) {
        if (undo->reverted || undo->summary.late || undo->summary.incomplete ||
            !history_reverts(undo, run))
            continue;
        for (const char *const *done = undo->label.paths; done && *done; done++)
            if (path_beneath(path, *done))
                return true;
    }
    return false;
}

/* Whether the selected run has changes left at the request's paths: 1, 0 or -errno. */
static int changes_paths(const struct undo_job *job, const struct history *history,
                         const struct history_entry *run, struct problem *problem)
{
    struct selection selection = job->request->selection;
    scoped_free const char **paths = memory_allocate(selection.count, sizeof *paths);
    struct selection left = {paths, 0};
    for (size_t i = 0; i < selection.count; i++)
        if (!is_undone_at(history, run, selection.paths[i]))
            paths[left.count++] = selection.paths[i];
    if (left.count == 0)
        return selection.count == 0;
    struct effect *effect;
    bool found = false;
    int error = select_effect(history, false, &effect, problem);
    if (error)
        return error;
    effect_visit(effect, left, true, note_change, &found);
    effect_free(effect);
    return found;
}

static int select_latest(const struct undo_job *job, struct history *history,
                         struct problem *problem)
{
    for (size_t i = history->count; i-- > 0;) {
        const struct history_entry *entry = &history->entries[i];
        if (!is_visible_run(job, entry) || !history_is_pending(entry))
            continue;
        select_run(job, history, entry->label.run, false);
        int found = changes_paths(job, history, entry, problem);
        if (found)
            return found < 0 ? found : 0;
    }
    return problem_set(problem, ENOENT, "no run %s%s has changes%s that are not undone",
                       job->inside ? "of this session" : "in ",
                       job->inside ? "" : job->project->dirs.workspace,
                       job->request->selection.count ? " to those paths" : "");
}

static bool has_no_journal(const struct history *history, const struct record *end)
{
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++)
        if (is_of_run(entry, end->run))
            return false;
    return !end->undo || strcmp(end->undo, "complete") != 0 || end->created || end->modified ||
           end->deleted;
}

/* What the log knows of a run, and of those after it. */
struct logged_runs {
    bool found;
    char **ids; /* in order, from that run on */
    size_t count;
    char gap[9]; /* the first of them that may have changed files, but has no journal */
    char last_ended[9];
};

static void logged_runs_release(struct logged_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        free(runs->ids[i]);
    free(runs->ids);
}

/* Which runs to take. Each member may be NULL. */
struct range {
    const char *since;   /* that run and all later */
    const char *session; /* only its runs */
    const char *turn;    /* only those of this turn */
    const char *next_turn;
    const char *parent; /* only its steps that had a journal */
};

/* Turns are named by their times, which sort as text. */
static bool is_in_turn(struct range range, const char *time)
{
    return !range.turn || (time && strcmp(time, range.turn) >= 0 &&
                           (!range.next_turn || strcmp(time, range.next_turn) < 0));
}

static void read_log(const struct undo_job *job, const struct history *history, struct range range,
                     struct logged_runs *runs)
{
    struct problem ignored;
    scoped_reader struct reader reader = {0};
    if (reader_open_list(&reader, job->project, &ignored) < 0)
        return;
    bool taken = false;
    for (struct record record; reader_next(&reader, &record);) {
        if (record.type == RECORD_START && record.run) {
            runs->found |= !range.since || same_string(record.run, range.since);
            taken = runs->found && is_in_turn(range, record.time) &&
                    (!range.session || same_string(record.session, range.session)) &&
                    (!range.parent || same_string(record.parent, range.parent));
            char **grown = taken ? realloc(runs->ids, (runs->count + 1) * sizeof *grown) : NULL;
            if (grown)
                (runs->ids = grown)[runs->count++] = string_format("%s", record.run);
        } else if (record.type == RECORD_END && record.run && taken) {
            snprintf(runs->last_ended, sizeof runs->last_ended, "%s", record.run);
            if (!runs->gap[0] && !(range.parent && same_string(record.undo, "off")) &&
                has_no_journal(history, &record))
                snprintf(runs->gap, sizeof runs->gap, "%s", record.run);
        }
    }
}

static int refuse_unknown(const char *run, struct problem *problem)
{
    return problem_set(problem, EINVAL,
                       "%.80s: no such run in this workspace; `cordon log` lists the runs, and a "
                       "path goes after --",
                       run);
}

static const struct history_entry *find_run(const struct history *history, const char *run)
{
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++)
        if (entry->label.kind == LABEL_RUN && is_of_run(entry, run))
            return entry;
    return NULL;
}

static void mention_gap(const struct undo_job *job, const struct logged_runs *logged)
{
    if (logged->gap[0])
        format_line(job->errors,
                    "cordon: run %s is left out: it kept no journal, or that has been pruned",
                    logged->gap);
}

static bool has_steps(const struct history *history, const char *run)
{
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++)
        if (same_string(entry->label.parent, run))
            return true;
    return false;
}

static int select_named(const struct undo_job *job, struct history *history, const char *run,
                        struct problem *problem)
{
    __attribute__((cleanup(logged_runs_release))) struct logged_runs logged = {0}, steps = {0};
    if (select_run(job, history, run, job->request->verb == VERB_DIFF)) {
        if (has_steps(history, run))
            read_log(job, history, (struct range){.parent = run}, &steps);
        mention_gap(job, &steps);
        return 0;
    }
    const struct history_entry *entry = find_run(history, run);
    if (entry && !select_may_see(job, entry))
        return problem_set(problem, EPERM,
                           "run %s is not of this session; the user can show or undo it in a "
                           "terminal outside",
                           run);
    if (entry && entry->running)
        return problem_set(problem, ESTALE, "run %s has not ended", run);
    if (entry && entry->reverted)
        return problem_set(problem, ENOENT,
                           "run %s is undone already; `cordon redo` reverses the latest undo", run);
    if (!entry)
        read_log(job, history, (struct range){.since = run}, &logged);
    if (!entry && !logged.found)
        return refuse_unknown(run, problem);
    if (same_string(logged.gap, run))
        return problem_set(problem, ESTALE,
                           "run %s has no journal: none was kept, or it has been pruned", run);
    return problem_set(problem, ENOENT, "run %s changed no file", run);
}

static bool is_logged(const struct logged_runs *logged, const char *run)
{
    for (size_t i = 0; i < logged->count; i++)
        if (same_string(logged->ids[i], run))
            return true;
    return false;
}

/* The log is asked too, since a run that changed nothing has no journal to start from. */
static int select_range(const struct undo_job *job, struct history *history, struct range range,
                        struct problem *problem)
{
    const char *since = range.since, *session = range.session;
    __attribute__((cleanup(logged_runs_release))) struct logged_runs logged = {0};
    read_log(job, history, range, &logged);
    if (since && !logged.found && !find_run(history, since))
        return refuse_unknown(since, problem);
    bool started = !since, any = false;
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++) {
        started |= same_string(entry->label.run, since) || is_logged(&logged, entry->label.run);
        entry->selected = started && is_visible_run(job, entry) && history_is_pending(entry) &&
                          (!session || is_of_session(entry, session)) &&
                          (!range.turn || same_string(entry->label.turn, range.turn));
        any |= entry->selected;
    }
    mention_gap(job, &logged);
    return any ? 0 : problem_set(problem, ENOENT, "those runs have no changes that are not undone");
}

/* The session's latest turn that has changes left, so that repeating it steps further back. */
static int select_turn(const struct undo_job *job, struct history *history, const char *session,
                       struct problem *problem)
{
    struct range range = {.session = session};
    bool has_turns = false;
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++) {
        const char *turn = same_string(entry->label.session, session) ? entry->label.turn : NULL;
        has_turns |= turn != NULL;
        if (is_visible_run(job, entry) && is_of_session(entry, session) && !entry->label.parent &&
            (entry->running || history_is_pending(entry)) && has_steps(history, entry->label.run))
            return problem_set(
                problem, ESTALE,
                "run %s has changes that are in no step, so its turns cannot be told "
                "apart; once it has ended, `cordon undo %s` undoes it as a whole",
                entry->label.run, entry->label.run);
        if (turn && history_is_pending(entry) && (!range.turn || strcmp(turn, range.turn) > 0))
            range.turn = turn;
    }
    if (!range.turn)
        return problem_set(
            problem, ENOENT,
            has_turns ? "no turn of the latest session has changes that are not undone"
                      : "the latest session has no changes after a prompt that Cordon saw; try "
                        "--whole-session, and see `cordon doctor` for the agent's hooks");
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++) {
        const char *turn = same_string(entry->label.session, session) ? entry->label.turn : NULL;
        if (turn && is_in_turn(range, turn) && strcmp(turn, range.turn) != 0)
            range.next_turn = turn;
    }
    return select_range(job, history, range, problem);
}

static bool reverts_run(const struct history *history, const struct history_entry *undo,
                        const char *run)
{
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++)
        if (entry->label.kind == LABEL_RUN && is_of_run(entry, run) && history_reverts(undo, entry))
            return true;
    return false;
}

/* The latest undo; of `run`, unless that is NULL. One that was cut short goes with the one that
 * finished its work. One of a whole run was cut short if the run had to be undone again. */
static int select_undo(const struct undo_job *job, struct history *history, const char *run,
                       struct problem *problem)
{
    const struct history_entry *latest = NULL;
    for (size_t i = history->count; i-- > 0;) {
        struct history_entry *entry = &history->entries[i];
        const struct label *label = &entry->label;
        if (label->kind != LABEL_UNDO || !label->reverts || entry->reverted ||
            !select_may_see(job, entry) ||
            (run ? !reverts_run(history, entry, run) : label->dry_run))
            continue;
        entry->selected =
            !latest || ((!label->paths || entry->summary.late || entry->summary.incomplete) &&
                        same_string(label->reverts[0], latest->label.reverts[0]));
        latest = latest ? latest : entry;
    }
    if (!latest && run)
        return problem_set(problem, ENOENT,
                           "run %.80s has no undo to reverse; `cordon log` shows which are undone",
                           run);
    return latest ? 0 : problem_set(problem, ENOENT, "there is no undo to reverse");
}

static void mention_running(const struct undo_job *job, const struct history *history)
{
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++) {
        if (entry->running && is_visible_run(job, entry) &&
            (!job->request->run || same_string(job->request->run, entry->label.run)))
            format_line(job->errors,
                        "cordon: run %s is still changing files, and that is left out; wait for "
                        "it, or end its session with `cordon stop`",
                        entry->label.run);
    }
}

/* The latest run that is over, or NULL. A killed one has a journal but no end in the log. */
static const char *last_run(const struct undo_job *job, const struct history *history,
                            struct logged_runs *logged)
{
    struct range later = {.session = job->inside ? job->project->session : NULL};
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++)
        if (is_visible_run(job, entry) && !entry->running)
            later.since = entry->label.run;
    read_log(job, history, later, logged);
    return logged->last_ended[0] ? logged->last_ended : later.since;
}

int select_journals(const struct undo_job *job, struct history *history, struct problem *problem)
{
    const struct undo_request *request = job->request;
    __attribute__((cleanup(logged_runs_release))) struct logged_runs logged = {0};
    const char *named = request->since ? request->since : request->run;
    const char *run = same_string(named, "last") ? last_run(job, history, &logged) : named;
    if (request->verb == VERB_REDO)
        return select_undo(job, history, run, problem);
    mention_running(job, history);
    const char *session = job->project->session;
    for (struct history_entry *entry = history->entries; entry < end_of(history); entry++)
        if (!job->project->session && entry->label.kind == LABEL_RUN && entry->label.session)
            session = entry->label.session;
    if ((request->whole_session || request->turn) && !session)
        return problem_set(problem, ENOENT, "no session has changed a file in %s",
                           job->project->dirs.workspace);
    if (request->whole_session)
        return select_range(job, history, (struct range){.session = session}, problem);
    if (request->turn)
        return select_turn(job, history, session, problem);
    if (!run)
        return select_latest(job, history, problem);
    struct range later = {.since = run, .session = job->inside ? session : NULL};
    return request->since ? select_range(job, history, later, problem)
                          : select_named(job, history, run, problem);
}
