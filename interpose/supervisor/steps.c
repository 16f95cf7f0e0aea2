/* Closes the journal's segments where steps begin and end, and tells the observer of each. */
#include "interpose/supervisor/steps.h"

#include "interpose/protocol.h"
#include "interpose/steps.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/journalling.h"
#include "interpose/supervisor/files/open_files.h"
#include "interpose/supervisor/files/step_table.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/proc.h"
#include "interpose/system/thread.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#define TICK_MS 250

static int tell(const char *verb, int owner, long number, const char *text)
{
    char question[QUERY_LIMIT + 64];
    snprintf(question, sizeof question, "%c" QUERY_STEP "%s %d %ld %s", QUERY_PRIVATE, verb, owner,
             number, text);
    return events_query(question);
}

static char *label_segment(int owner, unsigned segment)
{
    scoped_fd int answer = tell("label", owner, segment, "");
    off_t size = lseek(answer, 0, SEEK_END);
    char *label = size > 0 ? calloc((size_t)size + 1, 1) : NULL;
    if (!label || pread(answer, label, (size_t)size, 0) == size)
        return label;
    free(label);
    return NULL;
}

static void seal_segment(int owner, unsigned segment, bool incomplete)
{
    scoped_close(&(int){tell("seal", owner, segment, incomplete ? "incomplete" : "")});
    open_files_note_sealed(owner);
}

static void tell_unseen(const char *path)
{
    scoped_close(&(int){tell("unseen", 0, 0, path)});
}

static int end_step(struct journal *journal, pid_t pid, long status)
{
    if (journal)
        journal_close_part(journal, pid, 0);
    return tell("end", pid, status, "");
}

static void end_killed_steps(struct journal *journal)
{
    for (pid_t pid; (pid = step_table_sweep());)
        scoped_close(&(int){end_step(journal, pid, SIGKILL)});
}

/* Changes outside a step have no end, so a pause stands for one: then they can be undone while the
 * agent waits. It does so only so often, to leave segments for the steps. */
static void *watch_steps(void *unused)
{
    for (int program_pauses = 500, background_pauses = 100;;) {
        poll(NULL, 0, TICK_MS);
        struct journal *journal = journalling_lock();
        end_killed_steps(journal);
        if (journal && program_pauses)
            program_pauses -= journal_close_part(journal, STEP_PROGRAM, 500);
        if (journal && background_pauses)
            background_pauses -= journal_close_part(journal, STEP_BACKGROUND, 2000);
        journalling_unlock();
    }
    return unused;
}

int steps_start(void)
{
    static const struct journal_splitter splitter = {label_segment, seal_segment, tell_unseen};
    struct journal *journal = journalling_lock();
    if (journal)
        journal_split(journal, &splitter);
    journalling_unlock();
    return thread_start(watch_steps, NULL);
}

static int begin_step(struct journal *journal, pid_t pid, const char *record)
{
    int error = step_table_add(pid);
    if (error)
        return error;
    if (journal)
        journal_close_part(journal, STEP_PROGRAM, 0);
    int answer = tell("begin", pid, 0, record);
    if (answer < 0)
        step_table_end(pid);
    return answer;
}

int steps_answer(const struct call *call, const char *question)
{
    if (!call->sandbox->journal.steps)
        return -ENOTSUP;
    pid_t pid = proc_thread_group(call->tid);
    struct journal *journal = journalling_lock();
    end_killed_steps(journal);
    int answer = -EINVAL;
    if (strncmp(question, "begin ", strlen("begin ")) == 0) {
        if (step_table_owner(call->tid, call->supervisor->program) <= 0)
            answer = begin_step(journal, pid, question + strlen("begin "));
    } else if (strncmp(question, "end ", strlen("end ")) == 0) {
        if (step_table_end(pid))
            answer = end_step(journal, pid, strtol(question + strlen("end "), NULL, 10) & 0xffff);
    } else if (strcmp(question, "turn") == 0) {
        for (int owner = STEP_OPEN_FILES; journal && owner <= STEP_PROGRAM; owner++)
            journal_close_part(journal, owner, 0);
        answer = tell("turn", 0, 0, "");
    }
    journalling_unlock();
    return answer;
}
