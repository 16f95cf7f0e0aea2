/*
 * Splits a run's journal into segments, so that each owner's changes can be reverted by themselves.
 *
 * Each owner has at most one open segment: its part. Open parts never touch the same file, or a
 * path beneath the other's, since the earlier is closed first. So whoever the owners are said to
 * be, the segments in the order of their last changes revert to what one journal would. All share
 * one limit on size.
 */
#include "interpose/journal/state.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

#define FIRST_SEGMENT 2         /* those before it are the whole journal's */
#define TOUCHED_BYTES (2 << 20) /* past this a part counts as touching every path */

struct part {
    struct part *next;
    int owner;
    unsigned serial;
    struct journal_settings settings;
    char *label;
    bool named, incomplete;
    struct timespec changed;
    struct path_set
        touched; /* recorded paths, the directories above with a final slash, and inodes */
    /* While the part is selected, these are in the journal. */
    struct journal_writer writer;
    struct saved_paths outside, inside;
    uint32_t latest;
};

#define SWAP(one, other)              \
    do {                              \
        __typeof__(one) kept = (one); \
        (one) = (other);              \
        (other) = kept;               \
    } while (0)

static void swap_state(struct journal *journal, struct part *part)
{
    part->writer.used = part->writer.change_used = journal->writer.used;
    SWAP(journal->writer, part->writer);
    SWAP(journal->outside, part->outside);
    SWAP(journal->inside, part->inside);
    SWAP(journal->latest, part->latest);
}

static void deselect(struct journal *journal)
{
    if (journal->part)
        swap_state(journal, journal->part);
    journal->part = NULL;
}

/* Readers order journals by this time, which the kernel keeps too coarsely. */
static void stamp(const struct journal_writer *writer, const struct part *part)
{
    futimens(writer->file, (struct timespec[]){part->changed, part->changed});
}

static void close_part(struct journal *journal, struct part *part)
{
    if (part == journal->part)
        deselect(journal);
    unsigned segment = part->writer.segment;
    stamp(&part->writer, part);
    writer_close(&part->writer);
    if (part->named)
        journal->splitter->closed(part->owner, segment, part->incomplete);
    path_set_clear(&journal->linked);
    path_set_clear(&part->touched);
    saved_clear(&part->outside);
    saved_clear(&part->inside);
    LL_DELETE(journal->parts, part);
    free(part->label);
    free(part);
}

void parts_close(struct journal *journal)
{
    while (journal->parts)
        close_part(journal, journal->parts);
}

void journal_split(struct journal *journal, const struct journal_splitter *splitter)
{
    journal->splitter = splitter;
    journal->next_segment = FIRST_SEGMENT;
}

void journal_select(struct journal *journal, int owner)
{
    bool splits = journal->next_segment <= JOURNAL_LAST_SEGMENT;
    if (splits && journal->part && journal->part->owner == owner)
        return;
    deselect(journal);
    struct part *part;
    LL_SEARCH_SCALAR(journal->parts, part, owner, owner);
    if (splits && !part && (part = calloc(1, sizeof *part))) {
        part->owner = owner;
        part->serial = ++journal->serials;
        part->settings = *journal->writer.settings;
        part->writer = (struct journal_writer){&part->settings, .directory = -1, .file = -1};
        LL_PREPEND(journal->parts, part);
    }
    if (splits && part) {
        swap_state(journal, journal->part = part);
        journal->serial = part->serial;
        return;
    }
    journal->serial = UINT_MAX;
    journal->next_segment = JOURNAL_LAST_SEGMENT + 1; /* the rest is one journal */
    parts_close(journal);
}

bool journal_close_part(struct journal *journal, int owner, int idle_ms)
{
    struct timespec now;
    struct part *part;
    clock_gettime(CLOCK_REALTIME, &now);
    LL_SEARCH_SCALAR(journal->parts, part, owner, owner);
    if (!part)
        return false;
    int64_t idle = (now.tv_sec - part->changed.tv_sec) * 1000 +
                   (now.tv_nsec - part->changed.tv_nsec) / 1000000;
    if (idle_ms && (!part->named || llabs(idle) < idle_ms))
        return false;
    close_part(journal, part);
    return true;
}

static bool overlaps(const struct part *part, const char *path)
{
    char name[PATH_MAX + 1];
    snprintf(name, sizeof name, "%s/", path);
    if (part->touched.bytes > TOUCHED_BYTES || path_set_has(&part->touched, name))
        return true;
    for (char *slash; (slash = strrchr(name, '/'));) {
        *slash = '\0';
        if (path_set_has(&part->touched, name))
            return true;
    }
    return false;
}

/* `path` may also be an inode's name, which has no slash. */
static void touch(struct journal *journal, const char *path)
{
    struct part *part, *next;
    LL_FOREACH_SAFE(journal->parts, part, next)
    {
        if (part != journal->part && overlaps(part, path))
            close_part(journal, part);
    }
    struct path_set *touched = &journal->part->touched;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", path);
    for (size_t end = strlen(name);
         end > 1 && touched->bytes <= TOUCHED_BYTES && !path_set_has(touched, name);) {
        if (!path_set_add(touched, name))
            abort(); /* two segments could then not be put in order */
        while (--end > 0 && name[end - 1] != '/')
            continue;
        name[end] = '\0';
    }
}

/* A file with one name may have had more when another part recorded it. */
static void touch_inode(struct journal *journal, const struct stat *status)
{
    struct inode_name name = inode_name(status);
    bool shared = status->st_nlink > 1;
    for (struct part *part = journal->parts; part; part = part->next)
        shared |= path_set_has(&part->touched, name.text);
    if (shared)
        touch(journal, name.text);
}

void parts_before_record(struct journal *journal, const struct record_source *source)
{
    struct part *part = journal->part;
    if (!part)
        return;
    touch(journal, source->file->path);
    if (source->other)
        touch(journal, source->other);
    if (source->status && !S_ISDIR(source->status->st_mode))
        touch_inode(journal, source->status);
    if (!part->named) {
        journal->writer.segment = journal->next_segment++;
        part->label = journal->splitter->label(part->owner, journal->writer.segment);
        part->settings.label = part->label ?: part->settings.label;
        part->named = true;
    }
    clock_gettime(CLOCK_REALTIME, &part->changed);
}

void parts_note_change(struct journal *journal)
{
    struct part *part = journal->part;
    if (!part)
        return;
    part->incomplete |= journal->unsaved != 0;
    clock_gettime(CLOCK_REALTIME, &part->changed);
    stamp(&journal->writer, part); /* the supervisor may be killed before the part is closed */
}

void parts_forget_saved(struct journal *journal)
{
    for (struct part *part = journal->parts; part; part = part->next) {
        saved_clear(&part->outside);
        saved_clear(&part->inside);
    }
}

int parts_unshare(struct journal *journal, const struct stat *status)
{
    int error = writer_unshare(&journal->writer, status);
    for (unsigned segment = journal->next_segment; error == -EMLINK && segment-- > FIRST_SEGMENT;) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.%u", journal->writer.settings->directory, segment);
        scoped_fd int directory = open(path, O_DIRECTORY | O_CLOEXEC);
        struct journal_writer other = journal->writer;
        other.directory = other.file = directory;
        error = writer_unshare(&other, status);
        journal->writer.used = other.used;
    }
    return error;
}
