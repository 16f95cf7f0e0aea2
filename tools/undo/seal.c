/* Makes a journal's seal: looks at each path that its run touched, and counts the changes. */
#include "tools/undo/seal.h"

#include "policy/base/scoped.h"
#include "tools/undo/model.h"

#include <fcntl.h>
#include <time.h>

/* Whether the file that a record describes still has its name, and its saved file is there. */
static bool was_not_made(struct effect *effect, const struct stored_record *stored)
{
    struct parsed_record record = journal_parse(stored);
    const struct file_state *state = &record.head.state;
    enum journal_record_kind kind = record.head.kind;
    struct stat status;
    if (kind == JOURNAL_SAVED && S_ISREG(state->mode)) {
        /* The writer takes a failed change back by deleting its saved files first. */
        scoped_free char *saved = effect_saved_path(effect, stored);
        if (lstat(saved, &status) < 0 && errno == ENOENT)
            return true;
    }
    bool moves = kind == JOURNAL_MOVED || kind == JOURNAL_EXCHANGED;
    if (!moves && !(kind == JOURNAL_SAVED && record.head.flags & RECORD_REMOVED))
        return false;
    return cursor_lstat(&effect->cursor, record.path, &status) == 0 &&
           status.st_ino == state->inode && status.st_mode == state->mode &&
           (moves || same_time(version_of_status(&status).modified, state->modified));
}

/* Only the last change of a writer that was killed is in doubt. */
static size_t count_records_made(struct effect *effect)
{
    const struct journal_reader *reader = &effect->journals[0].reader;
    for (size_t i = reader->count; i--;) {
        bool doubted = was_not_made(effect, reader->records[i]);
        while (doubted && i && journal_parse(reader->records[i]).head.flags & RECORD_CONTINUES)
            i--;
        if (doubted)
            return i;
        if (!(journal_parse(reader->records[i]).head.flags & RECORD_CONTINUES))
            break;
    }
    return reader->count;
}

static void record_tree(struct effect *effect, struct node *node, const char *path,
                        bool in_new_tree, FILE *entries)
{
    if (strlen(path) >= PATH_MAX)
        return;
    in_new_tree = !node->earlier_name && (in_new_tree || node->whole_tree);
    if (node->earlier_name != node || node->metadata || node->lost) {
        (in_new_tree ? node_expand : node_observe)(effect, node, path);
        seal_put(entries, path, node->left);
    }
    for (struct node *child = node->children; child; child = child->hh.next) {
        scoped_free char *child_path = path_child(path, child->name);
        record_tree(effect, child, child_path, in_new_tree, entries);
    }
}

static void count_change(const struct net_change *change, void *context)
{
    struct seal_head *head = context;
    uint32_t before = change->before.mode, after = change->after.mode;
    bool was_file = before && !S_ISDIR(before), is_file = after && !S_ISDIR(after);
    head->directories += S_ISDIR(before) || S_ISDIR(after);
    head->created += is_file && !was_file;
    head->modified += was_file && is_file;
    head->deleted += was_file && !is_file;
    if (S_ISDIR(before) && !change->earlier->on_disk && is_git_objects(change->path))
        head->flags |= SEAL_DELETED_HISTORY;
}

/* By the records: to look at each saved file would double the cost of sealing an `rm -rf`. */
static void sum_records(const struct journal_reader *reader, struct seal_head *head)
{
    head->bytes = reader->size;
    for (size_t i = 0; i < reader->count; i++) {
        struct journal_record record = journal_parse(reader->records[i]).head;
        if (record.kind == JOURNAL_LOST)
            head->flags |= SEAL_INCOMPLETE;
        if (record.kind != JOURNAL_SAVED || !S_ISREG(record.state.mode))
            continue;
        uint64_t size = (record.state.size + 4095) / 4096 * 4096;
        if (size > 1 << 20) { /* it may be sparse */
            scoped_free char *path = journal_saved_path(reader, reader->records[i]);
            struct stat status;
            size = lstat(path, &status) == 0 ? (uint64_t)status.st_blocks * 512 : 0;
        }
        head->bytes += size;
    }
}

int seal_effect(struct effect *effect, uint64_t flags, struct seal *seal, struct problem *problem)
{
    struct journal_reader *reader = &effect->journals[0].reader;
    *seal = (struct seal){.head.flags = flags};
    FILE *entries = open_memstream(&seal->entries, &seal->size);
    if (entries) {
        seal->head.journal_size = reader->size;
        seal->head.records = effect->journals[0].seal.head.records =
            flags & SEAL_LATE ? count_records_made(effect) : reader->count;
        effect_replay(effect);
        record_tree(effect, effect->root, "", false, entries);
        sum_records(reader, &seal->head);
        effect_visit(effect, (struct selection){0}, false, count_change, &seal->head);
    }
    if (!entries || ferror(entries) | fclose(entries))
        return problem_set(problem, ENOMEM, "cannot seal %s: %s", reader->directory,
                           strerror(ENOMEM));
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    seal->head.time = (struct journal_time){now.tv_sec, now.tv_nsec};
    seal->head.bytes += sizeof seal->head + seal->size;
    return 0;
}

static int make_seal(const char *directory, uint64_t flags, struct seal *seal,
                     struct problem *problem)
{
    struct effect *effect = effect_new(1);
    *seal = (struct seal){0};
    int error = journal_reader_open(&effect->journals[0].reader, directory, problem)
                    ?: seal_effect(effect, flags, seal, problem);
    effect_free(effect);
    return error;
}

static struct seal_summary summary_of(const struct seal_head *head)
{
    return (struct seal_summary){.created = head->created,
                                 .modified = head->modified,
                                 .deleted = head->deleted,
                                 .directories = head->directories,
                                 .bytes = head->bytes,
                                 .incomplete = head->flags & SEAL_INCOMPLETE,
                                 .deleted_history = head->flags & SEAL_DELETED_HISTORY,
                                 .late = head->flags & SEAL_LATE};
}

int seal_write(const char *directory, bool incomplete, struct seal_summary *summary,
               struct problem *problem)
{
    struct seal seal;
    int error = make_seal(directory, incomplete ? SEAL_INCOMPLETE : 0, &seal, problem)
                    ?: seal_store(directory, &seal, problem);
    *summary = summary_of(&seal.head);
    free(seal.entries);
    return error;
}

int seal_late(const char *directory, struct seal *seal, struct problem *problem)
{
    int error = make_seal(directory, SEAL_LATE, seal, problem);
    if (!error)
        seal_store(directory, seal, problem); /* a full disk must not stop an undo */
    return error;
}

int seal_summarize(const char *directory, struct seal_summary *summary, struct problem *problem)
{
    struct seal seal = {0};
    int error = seal_read_head(directory, &seal.head, problem);
    if (error == -ENOENT)
        error = seal_late(directory, &seal, problem);
    *summary = summary_of(&seal.head);
    free(seal.entries);
    return error;
}
