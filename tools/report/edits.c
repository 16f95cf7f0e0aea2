/*
 * Keeps pending edits in the store, as undo/WORKSPACE/.edits/MICROSECONDS-RUN: a journal, and
 * beside it a JSON file that says how the files were and what the edit would put in them.
 */
#include "tools/report/edits.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"
#include "tools/project/turn.h"
#include "tools/report/changes.h"
#include "tools/undo/cursor.h"
#include "tools/undo/effect.h"
#include "tools/undo/history.h"
#include "tools/undo/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>

#define INTENT_FILE "intent"
#define ABANDONED_AFTER (24L * 60 * 60) /* seconds */
#define COMPARED_LIMIT (64 << 20)
#define BLANKS " \t\r\n"

/* Paths were resolved when they were judged. A symlink on one now was put there since, perhaps by a
 * sandboxed process, so none is followed. */
#define scoped_cursor __attribute__((cleanup(cursor_release)))

/* What has become of a file. An edit has the greatest of its files' fates. */
enum fate {
    FATE_UNCHANGED,
    FATE_OVERTAKEN, /* changed by a later run, which saved the same content */
    FATE_EDITED,
    FATE_UNCLEAR, /* changed, but not as the edit would have */
};

struct version {
    char text[80];
};

static struct version version_of(struct file_version file)
{
    struct version version = {""};
    if (file.mode)
        snprintf(version.text, sizeof version.text, "%llu %lld.%lld", (unsigned long long)file.size,
                 (long long)file.modified.seconds, (long long)file.modified.nanoseconds);
    return version;
}

static struct version version_now(const char *path)
{
    scoped_cursor struct cursor cursor = {0};
    struct stat status;
    if (cursor_lstat(&cursor, path, &status) < 0)
        status = (struct stat){0};
    return version_of(
        (struct file_version){.mode = status.st_mode,
                              .size = (uint64_t)status.st_size,
                              .modified = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
}

static char *pending_directory(const struct project *project)
{
    scoped_free char *store = undo_store_directory(project, project->dirs.workspace);
    return file_join(store, ".edits");
}

/* Returns why it could not be saved, or 0. A file is copied even for a removal: a link would
 * follow later changes if the agent left the file in place. */
static int save_path(struct journal *journal, const char *path, bool removes)
{
    scoped_cursor struct cursor cursor = {0};
    struct journal_change change = {.action = ACTION_WRITE};
    struct stat status;
    int error = cursor_reach(&cursor, path, 0, &change.file);
    if (error == -ENOENT) {
        scoped_free char *parent = file_parent(path);
        if (!removes)
            save_path(journal, parent, false);
        /* The empty name never exists, and has no parent whose time could be noted. */
        change.file = (struct file_ref){AT_FDCWD, "", .follow = true, .path = path};
    } else if (error) {
        return -error;
    } else if (removes && cursor_lstat(&cursor, path, &status) == 0 && !S_ISREG(status.st_mode)) {
        change.action = ACTION_REMOVE;
    }
    int unsaved;
    if (journal_prepare(journal, &change, &unsaved) == 0)
        journal_commit(journal, &change);
    return unsaved;
}

/* Whether the lines are all in the content, in their order. An agent may change line ends and
 * indentation. */
static bool has_lines(const char *content, size_t size, const char *lines)
{
    const char *end = content + size;
    for (size_t length; content && *(lines += strspn(lines, BLANKS)); lines += length) {
        length = strcspn(lines, "\n");
        while (strchr(BLANKS, lines[length - 1]))
            length--;
        content = memmem(content, (size_t)(end - content), lines, length);
        content = content ? content + length : NULL;
    }
    return content;
}

static int read_content(const char *path, char **content, size_t *size)
{
    scoped_cursor struct cursor cursor = {0};
    scoped_fd int fd = cursor_open(&cursor, path);
    return fd < 0 ? fd : file_read_fd(fd, COMPARED_LIMIT, content, size);
}

/* With `whole`, the file must have no other lines. */
static bool shows_edit(const char *path, const char *new, const char *old, bool whole)
{
    scoped_free char *content = NULL;
    size_t size;
    if (read_content(path, &content, &size) < 0)
        return false;
    return has_lines(content, size, new) && (!whole || has_lines(new, strlen(new), content)) &&
           (has_lines(new, strlen(new), old) || !has_lines(content, size, old));
}

/* As a write to a FIFO, a device or a directory. */
static bool has_no_content(const struct edit_file *file)
{
    struct stat status;
    return !file->removes && lstat(file->path, &status) == 0 && !S_ISREG(status.st_mode) &&
           !S_ISLNK(status.st_mode);
}

/* Adds to `files` those that are journalled. Returns a warning or NULL. */
static char *save_files(const struct project *project, const struct edit *edit,
                        const struct journal_settings *settings, json_t *files)
{
    struct journal *journal = journal_new(settings, project->policy);
    char *warning = NULL;
    for (const struct edit_file *file = edit->files; file < edit->files + edit->count; file++) {
        if ((journal && !journal_covers(journal, file->path)) || has_no_content(file))
            continue;
        /* Lines that are there already would not tell the edit from the user's own change. */
        bool whole = edit->is_reported && !file->removes &&
                     shows_edit(file->path, file->new_text ?: "", file->old_text ?: "", false);
        json_array_append_new(
            files, json_pack("{so ss sb sb ss* ss*}", "path", record_string(file->path), "was",
                             version_now(file->path).text, "removes", file->removes, "whole", whole,
                             "new", file->new_text, "old", file->old_text));
        int unsaved = journal ? save_path(journal, file->path, file->removes) : ENOMEM;
        if (unsaved && !warning)
            warning = changes_note_unsaved(&(struct changes){0}, file->path, unsaved);
    }
    journal_free(journal);
    return warning;
}

static char *save_edit(const struct project *project, const struct label *label,
                       const struct edit *edit)
{
    scoped_free char *pending = pending_directory(project);
    __attribute__((cleanup(undo_store_release))) struct journal_settings settings;
    undo_store_name(project, label, &settings);
    scoped_free char *final = (char *)settings.directory;
    settings.directory = file_join(pending, path_last_name(final));

    json_auto_t *files = json_array();
    char *warning = save_files(project, edit, &settings, files);
    if (json_array_size(files) == 0)
        return warning;
    json_auto_t *intent = json_pack("{ss ss sb sO}", "key", edit->key, "label", settings.label,
                                    "reported", edit->is_reported, "files", files);
    scoped_free char *text = json_dumps(intent, JSON_COMPACT);
    scoped_free char *path = file_join(settings.directory, INTENT_FILE);
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int error = fd < 0 ? -errno : text ? file_write_fd(fd, text, strlen(text)) : -ENOMEM;
    if (error && !warning)
        warning = changes_note_unsaved(&(struct changes){0}, edit->files[0].path, -error);
    return warning;
}

char *edits_begin(const struct project *project, const struct edit *edit)
{
    edits_settle(project, NULL, false);
    char run[9];
    store_choose_id(run);
    scoped_free char *turn = turn_current(project);
    struct label label = {.run = run,
                          .time = time(NULL),
                          .workspace = project->dirs.workspace,
                          .cwd = project->dirs.cwd,
                          .session = project->session,
                          .turn = turn,
                          .argv = edit->argv};
    return save_edit(project, &label, edit);
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static char *path_of(const json_t *file)
{
    char *path = string_format("%s", text_of(file, "path"));
    record_restore_bytes(path);
    return path;
}

static bool looks_edited(const json_t *file, const char *path)
{
    if (json_is_true(json_object_get(file, "removes")))
        return !version_now(path).text[0];
    return shows_edit(path, text_of(file, "new"), text_of(file, "old"),
                      json_is_true(json_object_get(file, "whole")));
}

struct first_change {
    const char *path;
    bool found;
    struct version before;
};

static void note_change(const struct net_change *change, void *context)
{
    struct first_change *first = context;
    if (first->found || strcmp(change->path, first->path) != 0)
        return;
    first->found = true;
    first->before = version_of(change->before);
}

static int is_journal(const struct dirent *entry)
{
    return entry->d_name[0] >= '0' && entry->d_name[0] <= '9';
}

/* How the first journal after the pending one to change the path found it. */
static struct first_change find_later_change(const char *pending, const char *path)
{
    scoped_free char *parent = file_parent(pending), *store = file_parent(parent);
    struct first_change first = {.path = path};
    scoped_free struct dirent **names = NULL;
    int count = scandir(store, &names, is_journal, alphasort);
    for (int i = 0; i < count; free(names[i++])) {
        if (first.found || strcmp(names[i]->d_name, path_last_name(pending)) < 0)
            continue;
        scoped_free char *directory = file_join(store, names[i]->d_name);
        struct effect *effect;
        struct problem ignored;
        if (effect_load(&(const char *){directory}, 1, &effect, &ignored) < 0)
            continue;
        effect_visit(effect, (struct selection){&path, 1}, true, note_change, &first);
        effect_free(effect);
    }
    return first;
}

static enum fate fate_of(const char *pending, const json_t *file, bool ended)
{
    scoped_free char *path = path_of(file);
    if (!strcmp(version_now(path).text, text_of(file, "was")))
        return FATE_UNCHANGED;
    if (ended)
        return FATE_EDITED;
    struct first_change later = find_later_change(pending, path);
    if (later.found)
        return strcmp(later.before.text, text_of(file, "was")) != 0 ? FATE_UNCLEAR : FATE_OVERTAKEN;
    return looks_edited(file, path) ? FATE_EDITED : FATE_UNCLEAR;
}

/* Someone else may have made the change, so it is no step to undo; but what was saved is kept. */
static void set_aside(const char *pending, const char *run, const struct observer *observer)
{
    scoped_free char *parent = file_parent(pending), *store = file_parent(parent);
    scoped_free char *kept = file_join(store, path_last_name(pending));
    struct problem ignored;
    seal_write(pending, false, &(struct seal_summary){0}, &ignored);
    if (history_set_reverted(&(struct history_entry){.directory = (char *)pending}, true) < 0 ||
        rename(pending, kept) < 0)
        return;
    scoped_free char *text = string_format(
        "a file changed, but the agent never reported this edit, so `cordon undo` leaves it; "
        "`cordon diff %s` shows what it held before",
        run);
    observer->notice(observer->context, text);
}

/* The edit is reported as a run, which seals the journal. Returns whether it left its place. */
static bool publish(const struct project *project, const char *pending, const struct label *label,
                    enum fate fate)
{
    struct project then = *project;
    then.session = (char *)label->session;
    then.session_dir = NULL;
    struct report_settings settings = {.options = &(struct options){.messages = "none"},
                                       .project = &then,
                                       .argv = (char *const *)label->argv,
                                       .run = label->run};
    struct report *report;
    struct problem problem;
    if (report_new(&settings, &report, &problem) < 0)
        return false;
    struct observer observer = report_observer(report);
    scoped_fd int directory = open(pending, O_DIRECTORY | O_CLOEXEC);
    if (fate == FATE_UNCLEAR)
        set_aside(pending, label->run, &observer);
    else if (rename(pending, report_journal(report)->directory) < 0)
        observer.journal_off(report);
    bool moved = access(pending, F_OK) < 0;
    if (moved)
        unlinkat(directory, INTENT_FILE, 0);
    observer.finished(report, 0, false);
    observer.closed(report);
    report_free(report);
    return moved;
}

/* An edit that may still be made must be undone to what the later run left. */
static void save_again(const struct project *project, const struct label *label,
                       const json_t *intent)
{
    const json_t *list = json_object_get(intent, "files");
    scoped_free struct edit_file *files = memory_allocate(json_array_size(list), sizeof *files);
    struct edit edit = {text_of(intent, "key"), label->argv, files, json_array_size(list),
                        json_is_true(json_object_get(intent, "reported"))};
    for (size_t i = 0; i < edit.count; i++) {
        const json_t *file = json_array_get(list, i);
        files[i] = (struct edit_file){path_of(file), json_is_true(json_object_get(file, "removes")),
                                      text_of(file, "new"), text_of(file, "old")};
    }
    free(save_edit(project, label, &edit));
    for (size_t i = 0; i < edit.count; i++)
        free((char *)files[i].path);
}

/* With `ended`, passes over all but that call. Returns whether the edit is no longer pending. */
static bool settle_one(const struct project *project, const char *pending, const char *ended,
                       bool turn_over)
{
    scoped_free char *path = file_join(pending, INTENT_FILE);
    json_auto_t *intent = json_load_file(path, 0, NULL);
    __attribute__((cleanup(label_release))) struct label label;
    struct stat status;
    bool abandoned = lstat(pending, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_AFTER;
    bool readable = label_decode(text_of(intent, "label"), &label) == 0;
    bool ours = readable && !strcmp(label.session ?: "", project->session ?: "");
    if (ended && (!ours || strcmp(ended, text_of(intent, "key")) != 0))
        return false;
    bool final = ended || abandoned || (ours && turn_over);

    enum fate fate = FATE_UNCHANGED;
    const json_t *files = json_object_get(intent, "files");
    for (size_t i = 0; readable && i < json_array_size(files); i++) {
        enum fate each = fate_of(pending, json_array_get(files, i), ended);
        fate = each > fate ? each : fate;
    }
    if (fate == FATE_EDITED || (fate == FATE_UNCLEAR && final))
        return publish(project, pending, &label, fate);
    if (fate == FATE_OVERTAKEN && !final)
        save_again(project, &label, intent);
    if (fate == FATE_OVERTAKEN || final)
        file_remove_tree(pending);
    return final && access(pending, F_OK) < 0;
}

/* Stops at the first that is settled. The latest comes first: of two tries at one edit, it is the
 * one that was made. */
static bool settle_next(const struct project *project, const char *directory, const char *ended,
                        bool turn_over)
{
    scoped_free struct dirent **names = NULL;
    bool settled = false;
    for (int i = scandir(directory, &names, is_journal, alphasort); i-- > 0; free(names[i])) {
        scoped_free char *pending = file_join(directory, names[i]->d_name);
        settled = settled || settle_one(project, pending, ended, turn_over);
    }
    return settled;
}

bool edits_are_pending(const struct project *project)
{
    scoped_free char *directory = pending_directory(project);
    scoped_dir DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_journal(entry))
            return true;
    return false;
}

/* The lock keeps a run from starting until an edit that another process is settling is sealed. */
void edits_settle(const struct project *project, const char *ended, bool turn_over)
{
    scoped_free char *directory = pending_directory(project);
    scoped_fd int lock = project->outer ? -1 : history_lock(directory, LOCK_EX);
    if (lock >= 0 && ended)
        settle_next(project, directory, ended, false);
    while (lock >= 0 && settle_next(project, directory, NULL, turn_over))
        continue;
}
