/* Keeps the run's journal, and the lock under which journalled changes are made. */
#include "interpose/supervisor/files/journalling.h"

#include "interpose/protocol.h"
#include "interpose/supervisor/caller.h"
#include "interpose/supervisor/credentials.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/git_command.h"
#include "interpose/supervisor/files/open_files.h"
#include "interpose/supervisor/files/step_table.h"
#include "interpose/supervisor/supervisor.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Each time that the journal grows by this much, older ones may be pruned to make room. */
#define GROWTH_STEP (32 << 20)
/* How long git may take to fill a file that it has opened. */
#define WRITING_MS 1000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct journal *journal;
static uint64_t reported_size;
static uint32_t last_denied; /* the git command that was last denied a file in the work tree */
static uint32_t last_reverted;
static bool has_steps;
static int owner; /* then: of the change being made */

/* When git changed files in the workspace, as a ring. What changed at another time is not git's. */
static struct period {
    int64_t start, end;
} periods[QUERY_REVERT_PERIODS];
static size_t latest_period;

int journalling_start(const struct sandbox *sandbox, const struct floor *floor)
{
    if (!sandbox->journal.directory)
        return 0;
    journal = journal_new(&sandbox->journal, sandbox->policy);
    /* A Landlock rule follows its directory, even to a journalled name. */
    for (size_t i = 0; journal && i < floor->writes.count; i++) {
        const struct floor_rule *rule = &floor->writes.list[i];
        if (rule->rights & RIGHT_WRITE && rule->path[1] && strncmp(rule->path, "/dev/", 5) != 0)
            journal_add_unseen(journal, rule->path);
    }
    return journal ? 0 : -ENOMEM;
}

void journalling_mark(void)
{
    pthread_mutex_lock(&lock);
    if (journal)
        journal_mark(journal);
    pthread_mutex_unlock(&lock);
}

void journalling_close(void)
{
    pthread_mutex_lock(&lock);
    if (journal)
        journal_close(journal);
    pthread_mutex_unlock(&lock);
}

struct journal *journalling_lock(void)
{
    pthread_mutex_lock(&lock);
    return journal;
}

void journalling_unlock(void)
{
    open_files_save(journal);
    pthread_mutex_unlock(&lock);
}

static void lock_for(const struct call *call)
{
    if (!journalling_lock() || !call->sandbox->journal.steps)
        return;
    has_steps = true;
    owner = step_table_owner(call->tid, call->supervisor->program);
    journal_select(journal, owner);
}

bool journalling_must_see(const struct call *call, const char *path)
{
    return journal && path_beneath(path, policy_workspace(call->sandbox->policy)) &&
           git_command_of(call->tid, &(bool){false});
}

/* By the coarse clock, which is never ahead of the time that a file is given. */
static void note_git_change(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME_COARSE, &time);
    int64_t now = (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (now > periods[latest_period].end) {
        latest_period = (latest_period + 1) % COUNT(periods);
        periods[latest_period].start = now;
    }
    periods[latest_period].end = now + WRITING_MS;
}

/* With the lock held, so nothing else changes. Sets `reason` if it fails. */
static bool revert_command(uint32_t id, char *reason, size_t size)
{
    char question[(COUNT(periods) + 1) * 48];
    int segment;
    if (!journal || !journal_can_revert(journal, id, &segment)) {
        snprintf(reason, size, "%s",
                 journal ? "not all of them are in the undo journal"
                         : "this run keeps no undo journal");
        return false;
    }
    int used = sprintf(question, QUERY_REVERT "%u %d", id, segment);
    for (size_t i = 0; i < COUNT(periods); i++)
        used += sprintf(question + used, " %" PRId64 " %" PRId64, periods[i].start, periods[i].end);
    scoped_fd int answer = events_query(question);
    ssize_t length = answer < 0 ? answer : or_errno(pread(answer, reason, size - 1, 0));
    if (length < 0)
        snprintf(reason, size, "%s", strerror((int)-length));
    else
        reason[length] = '\0';
    if (segment >= 0)
        journal_resume(journal, id, length == 0);
    return length == 0;
}

/* Git takes such a denial for a warning: it goes on, and leaves the file out of step with HEAD. It
 * is killed only after the revert, since whoever waits for it may read the files at once. */
void journalling_denied(const struct call *call, const struct request *request)
{
    const char *rest = request->op == OP_WRITE || request->op == OP_DELETE
                           ? path_beneath(request->path, policy_workspace(call->sandbox->policy))
                           : NULL;
    bool in_work_tree = rest && !strstr(rest, "/.git/");
    bool is_git = false;
    uint32_t id = in_work_tree ? git_command_of(call->tid, &is_git) : 0;
    if (!id || !is_git)
        return;
    char reason[PATH_MAX];
    lock_for(call);
    if (id != last_denied && revert_command(id, reason, sizeof reason)) {
        events_notice(
            "git was stopped, and the work tree, index and HEAD are as it found them; the "
            "user can repeat the command outside the sandbox, or with the protected files allowed");
        git_command_kill(id);
        last_reverted = id;
    } else if (id != last_denied) {
        events_notice("git goes on without that file, so check `git status` before you commit; its "
                      "other changes cannot be put back: %s",
                      reason);
    }
    last_denied = id;
    pthread_mutex_unlock(&lock);
}

/* The path is read again, since a directory may have been renamed before the lock was taken. */
static int describe(const struct resolved_path *resolved, bool on_entry, char *path, char *name,
                    struct file_ref *file)
{
    *file =
        (struct file_ref){on_entry ? resolved->parent : AT_FDCWD, name, !on_entry, .path = path};
    if (!on_entry) {
        strcpy(name, fd_proc_path(resolved->object).text);
        return fd_current_path(resolved->object, path, &file->unlinked);
    }
    snprintf(name, LONGEST_NAME + 2, "%.*s", (int)strcspn(resolved->name, "/"), resolved->name);
    return entry_current_path(resolved->parent, name, path);
}

static void unlock(const struct journalled *journalled)
{
    bool grew = journal_size(journal) >= reported_size + GROWTH_STEP;
    if (grew)
        reported_size = journal_size(journal);
    journalling_unlock();
    const struct journal_change *change = &journalled->change;
    if (journalled->unsaved)
        events_unsaved(change->to.path ? change->to.path : change->file.path, journalled->unsaved);
    if (grew)
        events_journal_grew();
}

int journalling_begin(const struct call *call, struct journalled *journalled,
                      enum journal_action action, const struct resolved_path *file, bool on_entry,
                      const struct resolved_path *to)
{
    struct journal_change *change = &journalled->change;
    *change = (struct journal_change){.action = action};
    journalled->locked = false;
    journalled->unsaved = 0;
    if (!journal)
        return 0;
    credentials_suspend();
    bool is_git;
    change->transaction = git_command_of(call->tid, &is_git);
    lock_for(call);
    /* A process of a reverted command may have been killed while its change waited for the lock. It
     * still seems to wait until it is next scheduled, and has no ancestry once it is gone. */
    int error =
        last_reverted && (change->transaction == last_reverted || !caller_is_waiting(call))
            ? -ESRCH
            : describe(file, on_entry, journalled->paths[0], journalled->names[0], &change->file);
    if (!error && to)
        error = describe(to, true, journalled->paths[1], journalled->names[1], &change->to);
    if (!error && is_git &&
        path_beneath(change->file.path, policy_workspace(call->sandbox->policy)))
        note_git_change();
    /* A rename or a removal may be of a directory with a Landlock rule, which the journal tracks.
     * A file in a tree that a step moved in may still be open in the next. */
    bool concerns_journal =
        !error && (to || change->transaction || action == ACTION_REMOVE ||
                   action == ACTION_CREATE_TREE || journal_covers(journal, change->file.path) ||
                   (has_steps && policy_journals(call->sandbox->policy, change->file.path)));
    if (concerns_journal)
        error = journal_prepare(journal, change, &journalled->unsaved);
    journalled->locked = concerns_journal && !error;
    if (!journalled->locked)
        unlock(journalled);
    return error;
}

void journalling_end(struct journalled *journalled, bool made)
{
    if (!journalled->locked)
        return;
    if (made) {
        journal_commit(journal, &journalled->change);
        if (has_steps)
            open_files_note_change(&journalled->change, owner);
    } else {
        credentials_suspend();
        journal_cancel(journal);
        journalled->unsaved = 0;
    }
    unlock(journalled);
}
