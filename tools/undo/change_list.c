/* Lists changes to files, and the runs that made them, for a person or as JSON. */
#include "tools/undo/change_list.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/formats/log/record.h"
#include "tools/undo/model.h"

#include <string.h>
#include <sys/stat.h>

#define SMALL_TREE 10 /* entries, which are each listed */
#define PATH_COLUMN 14
#define COMMAND_WIDTH 60

static const struct {
    const char *change, *revert;
    enum style style;
} words[] = {
    [CHANGE_CREATED] = {"created", "removed", STYLE_GREEN},
    [CHANGE_MODIFIED] = {"modified", "restored", STYLE_YELLOW},
    [CHANGE_DELETED] = {"deleted", "restored", STYLE_RED},
    [CHANGE_MOVED] = {"moved", "moved back", STYLE_YELLOW},
};

struct collector {
    const struct undo_job *job;
    struct change_list list;
    size_t room;
};

static void collect(const struct net_change *change, void *context)
{
    struct collector *collector = context;
    struct change_list *list = &collector->list;
    list->lost += change->lost;
    if (!job_may_read(collector->job, change->path) ||
        (change->moved_to && !job_may_read(collector->job, change->moved_to))) {
        list->hidden++;
        return;
    }
    if (list->count == collector->room) {
        collector->room = 2 * collector->room + 64;
        struct listed_change *grown = memory_allocate(collector->room, sizeof *grown);
        for (size_t i = 0; i < list->count; i++)
            grown[i] = list->changes[i];
        free(list->changes);
        list->changes = grown;
    }
    /* With only one of its names selected, a move is the deletion or the creation of that name. */
    struct selection selection = collector->job->request->selection;
    bool from = selection_has(selection, change->path);
    bool to = change->moved_to && selection_has(selection, change->moved_to);
    list->changes[list->count++] = (struct listed_change){
        .path = string_format("%s", to && !from ? change->moved_to : change->path),
        .moved_to = from && to ? string_format("%s", change->moved_to) : NULL,
        .kind = from && to                                ? CHANGE_MOVED
                : to || !change->before.mode              ? CHANGE_CREATED
                : change->moved_to || !change->after.mode ? CHANGE_DELETED
                                                          : CHANGE_MODIFIED,
        .directory = S_ISDIR(change->before.mode ? change->before.mode : change->after.mode),
        .lost = change->lost,
    };
}

struct change_list change_list_make(const struct undo_job *job, struct effect *effect)
{
    struct collector collector = {.job = job};
    effect_visit(effect, job->request->selection, false, collect, &collector);
    return collector.list;
}

void change_list_release(struct change_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->changes[i].path);
        free(list->changes[i].moved_to);
    }
    free(list->changes);
}

size_t change_git_length(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/.git"));) {
        at += strlen("/.git");
        if (*at == '/' || *at == '\0')
            return at - path;
    }
    return 0;
}

static void print_change(const struct listed_change *change, enum change_wording wording,
                         struct formatter *output)
{
    bool reverts = wording == WORDING_REVERTS;
    const char *first = reverts && change->moved_to ? change->moved_to : change->path;
    format_add(output, STYLE_PLAIN, "  ");
    if (reverts && change->lost)
        format_add(output, STYLE_RED, "lost");
    else if (reverts)
        format_add(output, STYLE_PLAIN, "%s", words[change->kind].revert);
    else
        format_add(output, words[change->kind].style, "%s", words[change->kind].change);
    format_tab(output, PATH_COLUMN);
    format_path(output, STYLE_PLAIN, first);
    format_add(output, STYLE_PLAIN, "%s", change->directory ? "/" : "");
    if (change->moved_to) {
        format_add(output, STYLE_PLAIN, " -> ");
        format_path(output, STYLE_PLAIN, reverts ? change->path : change->moved_to);
    }
    if (change->lost)
        format_add(output, STYLE_RED, "  (could not be saved)");
}

/* Prints one line for the change at `start`, or for the tree that it opens. Returns the next. */
static size_t print_line(const struct change_list *list, size_t start, enum change_wording wording,
                         struct formatter *output)
{
    struct listed_change line = list->changes[start];
    size_t git_length = line.lost || line.moved_to ? 0 : change_git_length(line.path);
    scoped_free char *tree =
        string_format("%.*s", (int)(git_length ?: strlen(line.path)), line.path);
    bool whole_tree =
        line.directory && (line.kind == CHANGE_CREATED || line.kind == CHANGE_DELETED);
    size_t end = start + 1, files = !line.directory;
    for (; (git_length || (whole_tree && wording != WORDING_EACH_CHANGE)) && end < list->count;
         end++) {
        const struct listed_change *next = &list->changes[end];
        if (!path_beneath(next->path, tree) || next->lost ||
            (!git_length && next->kind != line.kind))
            break;
        files += !next->directory;
    }
    bool is_inside_git = git_length && line.path[git_length];
    if (is_inside_git)
        line = (struct listed_change){tree, .kind = CHANGE_MODIFIED, .directory = true};
    if (!git_length && end - start <= SMALL_TREE)
        end = start + 1;
    print_change(&line, wording, output);
    if (is_inside_git || end > start + 1) {
        format_add(output, STYLE_FAINT, "  (");
        format_count(output, STYLE_FAINT, (long long)files, "file");
        format_add(output, STYLE_FAINT, ")");
    }
    format_end_line(output);
    return end;
}

void change_list_print(const struct change_list *list, enum change_wording wording,
                       struct formatter *output)
{
    for (size_t i = 0; i < list->count;)
        i = print_line(list, i, wording, output);
    if (list->hidden)
        format_line(output, "  and %zu that the policy does not let this sandbox read",
                    list->hidden);
}

json_t *change_list_to_json(const struct change_list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_change *change = &list->changes[i];
        json_array_append_new(
            array, json_pack("{ss so so* sb sb}", "change", words[change->kind].change, "path",
                             record_string(change->path), "to", record_string(change->moved_to),
                             "directory", change->directory, "lost", change->lost));
    }
    return array;
}

static bool is_meant(const struct history *history, const struct history_entry *run)
{
    for (size_t i = 0; i < history->count && !run->selected; i++)
        if (history->entries[i].selected && history_reverts(&history->entries[i], run))
            return true;
    return run->selected;
}

/* Returns the ids, once each, and sets `*last` to the latest of those runs. */
static json_t *list_runs(const struct history *history, const struct history_entry **last)
{
    json_auto_t *seen = json_object();
    json_t *ids = json_array();
    for (size_t i = 0; i < history->count; i++) {
        const struct history_entry *entry = &history->entries[i];
        if (entry->label.kind != LABEL_RUN || json_object_get(seen, entry->label.run) ||
            !is_meant(history, entry))
            continue;
        json_object_set_new(seen, entry->label.run, json_true());
        json_array_append_new(ids, record_string(entry->label.run));
        *last = entry;
    }
    return ids;
}

json_t *change_runs_to_json(const struct history *history)
{
    const struct history_entry *last;
    return list_runs(history, &last);
}

void change_runs_print(const struct history *history, struct formatter *output)
{
    const struct history_entry *last = NULL;
    json_auto_t *ids = list_runs(history, &last);
    if (!last) {
        format_add(output, STYLE_PLAIN, "a pruned run");
    } else if (json_array_size(ids) > 1) {
        format_count(output, STYLE_PLAIN, (long long)json_array_size(ids), "run");
        format_add(output, STYLE_PLAIN, ", from %s to %s",
                   json_string_value(json_array_get(ids, 0)), last->label.run);
    } else {
        format_add(output, STYLE_PLAIN, "run %s (", last->label.run);
        format_run_command(output, STYLE_BOLD, last->label.command, last->label.argv,
                           COMMAND_WIDTH);
        format_add(output, STYLE_PLAIN, ")");
    }
}
