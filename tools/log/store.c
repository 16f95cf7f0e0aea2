/* Names, finds and prunes the logs of runs. */
#include "tools/log/store.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#define RUNS_KEPT 200 /* with a denial, and as many again without */
#define BYTES_KEPT (256 << 20)
#define PRUNE_ONE_IN 16
#define PRUNE_AFTER_BYTES (1 << 20)
#define EDGE_LIMIT (64 << 10) /* longer than any start or end record */

#define STEP_MARK ".step" /* before the suffix */
#define QUIET_SUFFIX ".jsonl"
#define DENIED_SUFFIX ".denied.jsonl"

struct entry {
    char name[64]; /* MICROSECONDS-ID-WORKSPACE and a suffix */
    char id[9];
    uint64_t workspace;
    bool denied, step;
};

/* The stored runs, newest first. */
struct listing {
    DIR *dir;
    struct entry *entries;
    size_t count;
};

static int runs_directory(const struct project *project, char path[PATH_MAX])
{
    int length = snprintf(path, PATH_MAX, "%s/" STORE_DIRECTORY, project->state_dir);
    return length + sizeof(struct entry) < PATH_MAX ? length : -ENAMETOOLONG;
}

static int create_file(const char *path)
{
    return or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
}

void store_choose_id(char id[9])
{
    struct timespec now;
    uint32_t number;
    clock_gettime(CLOCK_REALTIME, &now);
    if (getentropy(&number, sizeof number) < 0)
        number = now.tv_nsec;
    snprintf(id, 9, "%08" PRIx32, number);
}

int store_create(const struct project *project, struct stored_run *run)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    run->fd = -1;
    run->denied = false;

    int length = runs_directory(project, run->path);
    if (length < 0)
        return length;
    snprintf(run->path + length, sizeof run->path - length,
             "/%011lld%06ld-%s-%016" PRIx64 "%s" QUIET_SUFFIX, (long long)now.tv_sec,
             now.tv_nsec / 1000, run->id, hash_string(project->dirs.workspace),
             run->step ? STEP_MARK : "");
    int fd = create_file(run->path);
    if (fd == -ENOENT) {
        run->path[length] = '\0';
        int error = file_make_directories(run->path, 0700);
        run->path[length] = '/';
        fd = error < 0 ? error : create_file(run->path);
    }
    if (fd < 0)
        return fd;
    flock(fd, LOCK_EX | LOCK_NB);
    run->fd = fd;
    /* Now, since the command is running and nobody waits. The id serves as the dice. */
    if (strtoul(run->id, NULL, 16) % PRUNE_ONE_IN == 0)
        store_prune(project);
    return 0;
}

void store_mark_denied(struct stored_run *run)
{
    if (run->denied || run->fd < 0)
        return;
    char path[PATH_MAX + sizeof DENIED_SUFFIX];
    int stem = strlen(run->path) - strlen(QUIET_SUFFIX);
    snprintf(path, sizeof path, "%.*s" DENIED_SUFFIX, stem, run->path);
    run->denied = rename(run->path, path) == 0;
}

static bool parse_name(const char *name, struct entry *entry)
{
    int stem = 0;
    if (strlen(name) >= sizeof entry->name ||
        sscanf(name, "%*[0-9]-%8[0-9a-f]-%16" SCNx64 "%n", entry->id, &entry->workspace, &stem) < 2)
        return false;
    strcpy(entry->name, name);
    entry->step = strncmp(name + stem, STEP_MARK, strlen(STEP_MARK)) == 0;
    stem += entry->step ? (int)strlen(STEP_MARK) : 0;
    entry->denied = strcmp(name + stem, DENIED_SUFFIX) == 0;
    return entry->denied || strcmp(name + stem, QUIET_SUFFIX) == 0;
}

static int newest_first(const void *left, const void *right)
{
    return strcmp(((const struct entry *)right)->name, ((const struct entry *)left)->name);
}

static void listing_release(struct listing *listing)
{
    scoped_closedir(&listing->dir);
    free(listing->entries);
}
#define scoped_listing __attribute__((cleanup(listing_release)))

static int list_runs(const struct project *project, struct listing *listing)
{
    char path[PATH_MAX];
    if (runs_directory(project, path) < 0)
        return -ENAMETOOLONG;
    listing->dir = opendir(path);
    if (!listing->dir)
        return errno == ENOENT ? 0 : -errno;
    size_t room = 0;
    for (const struct dirent *file; (file = readdir(listing->dir));) {
        if (listing->count == room) {
            room = 2 * room + 64;
            struct entry *grown = realloc(listing->entries, room * sizeof *grown);
            if (!grown)
                return -ENOMEM;
            listing->entries = grown;
        }
        listing->count += parse_name(file->d_name, &listing->entries[listing->count]);
    }
    if (listing->count > 0)
        qsort(listing->entries, listing->count, sizeof *listing->entries, newest_first);
    return 0;
}

static int open_entry(const struct listing *listing, const struct entry *entry)
{
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    return or_errno(openat(dirfd(listing->dir), entry->name, flags));
}

void store_each(const struct project *project,
                void (*visit)(const char *id, int directory, const char *name, void *context),
                void *context)
{
    scoped_listing struct listing listing = {0};
    uint64_t workspace = hash_string(project->dirs.workspace);
    for (size_t i = list_runs(project, &listing) < 0 ? 0 : listing.count; i-- > 0;)
        if (listing.entries[i].workspace == workspace)
            visit(listing.entries[i].id, dirfd(listing.dir), listing.entries[i].name, context);
}

/* Whether `cordon why` in some workspace would show this run. */
static bool is_latest_denial(const struct listing *listing, const struct entry *entry)
{
    for (const struct entry *newer = listing->entries; newer < entry; newer++)
        if (newer->denied && !newer->step && newer->workspace == entry->workspace)
            return false;
    return entry->denied;
}

enum kind { KIND_QUIET, KIND_DENIED, KIND_STEP, KIND_COUNT };
enum claim { CLAIM_LATEST_DENIAL, CLAIM_RUN, CLAIM_STEP, CLAIM_COUNT }; /* on the room, in order */

static enum claim claim_of(const struct listing *listing, const struct entry *entry)
{
    return entry->step                        ? CLAIM_STEP
           : is_latest_denial(listing, entry) ? CLAIM_LATEST_DENIAL
                                              : CLAIM_RUN;
}

static void remove_unless_running(const struct listing *listing, const struct entry *entry)
{
    scoped_fd int fd = open_entry(listing, entry);
    if (fd >= 0 && (flock(fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK))
        unlinkat(dirfd(listing->dir), entry->name, 0);
}

void store_prune(const struct project *project)
{
    scoped_listing struct listing listing = {0};
    if (list_runs(project, &listing) < 0)
        return;
    size_t kept[KIND_COUNT] = {0}, bytes = 0;
    for (enum claim claim = 0; claim < CLAIM_COUNT; claim++) {
        for (size_t i = 0; i < listing.count; i++) {
            const struct entry *entry = &listing.entries[i];
            struct stat status;
            if (claim_of(&listing, entry) != claim ||
                fstatat(dirfd(listing.dir), entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
                continue;
            enum kind kind = entry->step ? KIND_STEP : entry->denied ? KIND_DENIED : KIND_QUIET;
            if (kept[kind] < (entry->step ? STORE_STEP_LIMIT : RUNS_KEPT) &&
                bytes + status.st_size <= BYTES_KEPT) {
                kept[kind]++;
                bytes += status.st_size;
            } else {
                remove_unless_running(&listing, entry);
            }
        }
    }
}

void store_close(const struct project *project, struct stored_run *run, size_t size)
{
    if (size > PRUNE_AFTER_BYTES)
        store_prune(project);
    scoped_close(&run->fd);
    run->fd = -1;
}

int store_nameless_file(void)
{
#ifdef MFD_CLOEXEC
    return or_errno(memfd_create("cordon-log", MFD_CLOEXEC));
#else
    scoped_file FILE *file = tmpfile();
    return file ? or_errno(fcntl(fileno(file), F_DUPFD_CLOEXEC, 0)) : -errno;
#endif
}

int store_copy(int fd)
{
    scoped_fd int copy = store_nameless_file();
    if (copy < 0)
        return copy;
    char buffer[16384];
    for (ssize_t length; (length = or_errno(read(fd, buffer, sizeof buffer))) != 0;) {
        int error = length < 0 ? length : file_write_fd(copy, buffer, length);
        if (error < 0)
            return error;
    }
    lseek(copy, 0, SEEK_SET);
    return scoped_take(&copy);
}

/* Copies a log's first line, and its last if that is another and is whole. */
static void copy_edges(int fd, int to, char *buffer)
{
    ssize_t length = pread(fd, buffer, EDGE_LIMIT, 0);
    const char *newline = length > 0 ? memchr(buffer, '\n', length) : NULL;
    if (!newline || file_write_fd(to, buffer, newline + 1 - buffer) < 0)
        return;
    off_t size = lseek(fd, 0, SEEK_END);
    length = pread(fd, buffer, EDGE_LIMIT, size > EDGE_LIMIT ? size - EDGE_LIMIT : 0);
    if (length < 1 || buffer[length - 1] != '\n')
        return;
    ssize_t start = length - 1;
    while (start > 0 && buffer[start - 1] != '\n')
        start--;
    if (start > 0)
        file_write_fd(to, buffer + start, length - start);
}

static int answer_list(const struct listing *listing, uint64_t workspace)
{
    scoped_free char *buffer = malloc(EDGE_LIMIT);
    int answer = buffer ? store_nameless_file() : -ENOMEM;
    if (answer < 0)
        return answer;
    for (size_t i = listing->count; i-- > 0;) {
        const struct entry *entry = &listing->entries[i];
        scoped_fd int fd = entry->workspace == workspace ? open_entry(listing, entry) : -1;
        if (fd >= 0)
            copy_edges(fd, answer, buffer);
    }
    lseek(answer, 0, SEEK_SET);
    return answer;
}

static bool answers(const struct entry *entry, const char *question, bool ours, bool for_sandbox)
{
    if (strcmp(question, STORE_LAST) == 0)
        return ours;
    if (strcmp(question, STORE_LAST_DENIED) == 0)
        return ours && entry->denied;
    return (ours || !for_sandbox) && strncmp(question, "run ", 4) == 0 &&
           strcmp(question + 4, entry->id) == 0;
}

int store_answer(const struct project *project, const char *question, bool for_sandbox)
{
    scoped_listing struct listing listing = {0};
    uint64_t workspace = hash_string(project->dirs.workspace);
    int error = list_runs(project, &listing);
    if (error < 0)
        return error;
    if (strcmp(question, STORE_LIST) == 0)
        return answer_list(&listing, workspace);
    for (size_t i = 0; i < listing.count; i++) {
        const struct entry *entry = &listing.entries[i];
        if (!answers(entry, question, entry->workspace == workspace, for_sandbox))
            continue;
        /* The file itself could be reopened for writing through /proc. */
        scoped_fd int fd = open_entry(&listing, entry);
        /* A full disk leaves an empty log. */
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size == 0)
            continue;
        return for_sandbox && fd >= 0 ? store_copy(fd) : scoped_take(&fd);
    }
    return -ENOENT;
}
