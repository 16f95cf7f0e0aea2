/*
 * Gives each step a report: an id, a log, a label for its journal, and messages for the model. The
 * messages go back as the answer to the step's end, and its own process prints them. The whole
 * run's report still gets every event, so a forged step hides nothing.
 */
#include "tools/report/steps.h"

#include "interpose/protocol.h"
#include "interpose/steps.h"
#include "interpose/system/process.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/report/state.h"
#include "tools/undo/label.h"
#include "tools/undo/request.h"

#include <signal.h>
#include <string.h>
#include <utlist.h>

#define ANCESTOR_LIMIT 256

struct step {
    struct step *next;
    int owner;
    struct record *start;
    struct options options;
    struct project project; /* borrows the whole run's */
    struct report *report;
    struct timestamp turn;
    int messages;
};

static struct {
    struct observer observer; /* the whole run's */
    struct report *whole;
    struct project project; /* the whole run's, with a session in any case */
    pthread_mutex_t lock;   /* of all that follows; taken before any report's */
    struct step *list;
    int logged;
    struct timestamp turn;
    bool merged; /* the journal has no more segments */
    bool closed;
} steps = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local pid_t caller; /* of the event that this thread reports, or 0 */

static void enter(void)
{
    pthread_mutex_lock(&steps.lock);
    audience_is_step = true;
}

static void leave(void)
{
    audience_is_step = false;
    pthread_mutex_unlock(&steps.lock);
}

static struct step *find(int owner)
{
    struct step *step;
    LL_SEARCH_SCALAR(steps.list, step, owner, owner);
    return step;
}

static struct step *step_of(pid_t thread)
{
    struct process process = {.parent = thread};
    for (int i = 0; i < ANCESTOR_LIMIT && steps.list && process.parent > 1 &&
                    process_find(process.parent, &process) == 0;
         i++)
        if (find(process.pid))
            return find(process.pid);
    return NULL;
}

static void tell(struct step *step, const char *text)
{
    scoped_report struct report *report = report_enter(step->report);
    report_add_notice(report, text);
}

/* The proxy does not know whose connection it serves, and a client may try again and again. */
static void tell_step(pid_t thread, const char *text)
{
    enter();
    const struct step *own = step_of(thread);
    for (struct step *step = steps.list; step; step = step->next)
        if (thread ? step == own : step->owner > 0 && report_is_news(step->report, text))
            tell(step, text);
    leave();
}

static time_t step_started(pid_t thread)
{
    enter();
    const struct step *step = step_of(thread);
    time_t started = step ? step->report->changes.started : 0;
    leave();
    return started;
}

static void discard(struct step *step)
{
    LL_DELETE(steps.list, step);
    report_free(step->report);
    scoped_close(&step->messages);
    free(step->start);
    free(step);
}

static struct step *add(int owner, const struct record *start)
{
    struct step *step = memory_allocate(1, sizeof *step);
    struct report_settings settings = steps.whole->settings;
    *step = (struct step){.owner = owner,
                          .start = record_copy(start),
                          .options.no_undo = settings.options->no_undo,
                          .options.trace = settings.options->trace,
                          .project = steps.project,
                          .turn = steps.turn,
                          .messages = store_nameless_file()};
    LL_PREPEND(steps.list, step);
    if (step->start) {
        step->project.dirs.cwd = step->start->cwd ?: step->project.dirs.cwd;
        settings.options = &step->options;
        settings.project = &step->project;
        settings.argv = (char *const *)step->start->argv;
        settings.command = step->start->command;
        settings.parent = steps.whole->log.run.id;
    }
    if (!step->start || step->messages < 0 ||
        report_new(&settings, &step->report, &(struct problem){0}) < 0) {
        discard(step);
        return NULL;
    }
    step->report->printer.errors.fd = step->messages;
    step->report->callers.root = step->report->callers.program = owner;
    step->report->log.run.step = true;
    return step;
}

static void begin_log(struct step *step)
{
    step->report->begun = ++steps.logged > STORE_STEP_LIMIT;
    __attribute__((unused)) scoped_report struct report *own = report_enter(step->report);
    if (steps.logged == STORE_STEP_LIMIT + 1) {
        scoped_free char *text = string_format(
            "this run has had %d steps, and later ones get no log of their own", STORE_STEP_LIMIT);
        steps.observer.notice(steps.whole, text);
    }
}

/* Returns the step's messages. */
static int finish(struct step *step, int status)
{
    step->report->changes.off = steps.merged;
    report_on_finished(step->report, status, false);
    report_on_closed(step->report);
    int messages = scoped_take(&step->messages);
    lseek(messages, 0, SEEK_SET);
    discard(step);
    return messages;
}

static int begin(int owner, const char *text)
{
    scoped_free struct record_space *space = malloc(sizeof *space);
    struct record start;
    if (!space || record_decode(text, strlen(text), space, &start) < 0 || !start.argv ||
        !start.argv[0] || find(owner))
        return -EINVAL;
    scoped_fd int answer = store_nameless_file();
    struct step *step = answer < 0 ? NULL : add(owner, &start);
    if (!step)
        return -ENOMEM;
    begin_log(step);
    return scoped_take(&answer);
}

/* Each segment of changes that no command made is a step, which is logged when it is sealed. */
static struct step *add_own_changes(int owner)
{
    char *const *argv = steps.whole->settings.argv;
    scoped_free char *name = owner == STEP_PROGRAM
                                 ? string_format("[%s itself]", path_last_name(argv[0]))
                                 : string_format(owner == STEP_BACKGROUND ? "[background processes]"
                                                                          : "[files left open]");
    return add(owner, &(struct record){.argv = (const char *const *)argv, .command = name});
}

static void note_last_segment(void)
{
    steps.merged = true;
    scoped_free char *text = string_format("this run has too many steps to keep apart; once it has "
                                           "ended, `cordon undo %s` undoes it as a whole",
                                           steps.whole->log.run.id);
    steps.observer.notice(steps.whole, text);
}

static int label_segment(int owner, long segment)
{
    if (segment == JOURNAL_LAST_SEGMENT)
        note_last_segment();
    struct step *step = owner > 0 ? find(owner) : add_own_changes(owner);
    if (!step)
        return -ENOENT;
    struct label label;
    label_decode(report_journal(step->report)->label, &label);
    struct label with_turn = label;
    with_turn.turn = step->turn.text[0] ? step->turn.text : NULL;
    scoped_free char *text = label_encode(&with_turn);
    label_release(&label);
    scoped_fd int answer = store_nameless_file();
    return answer < 0 ? answer : file_write_fd(answer, text, strlen(text)) ?: scoped_take(&answer);
}

static int seal_segment(int owner, long segment, bool incomplete)
{
    struct step *step = find(owner);
    scoped_free char *directory =
        string_format("%s.%ld", report_journal(steps.whole)->directory, segment);
    struct formatter output;
    if (!format_in_memory(&output, &steps.project.dirs, false))
        return -ENOMEM;
    struct changes nobodys = {.settings = &steps.whole->settings};
    struct changes *changes = step ? &step->report->changes : &nobodys;
    changes->total.incomplete |= incomplete;
    bool changed = changes_seal(changes, directory, incomplete, &output);
    scoped_free char *failure = format_take(&output);
    if (step && failure)
        nonblocking_writer_queue(&step->report->printer.errors, failure);
    if (step && owner <= 0 && (changed || incomplete)) {
        begin_log(step);
        close(finish(step, 0));
    } else if (step && owner <= 0) {
        discard(step);
    }
    return store_nameless_file();
}

static int note_unseen(const char *path)
{
    scoped_free char *text = string_format(
        "later commands' changes in %s are not seen, so they cannot be undone one by one", path);
    struct step *step = step_of(caller);
    if (step)
        tell(step, text);
    scoped_report struct report *whole = report_enter(steps.whole);
    whole->changes.total.incomplete = true;
    report_add_notice(whole, text);
    return store_nameless_file();
}

static int answer_supervisor(const char *question)
{
    char verb[8];
    int owner, end = 0;
    long number;
    if (steps.closed || sscanf(question, "%7s %d %ld %n", verb, &owner, &number, &end) < 3)
        return -EINVAL;
    if (strcmp(verb, "begin") == 0)
        return begin(owner, question + end);
    if (strcmp(verb, "label") == 0)
        return label_segment(owner, number);
    if (strcmp(verb, "seal") == 0)
        return seal_segment(owner, number, question[end]);
    if (strcmp(verb, "unseen") == 0)
        return note_unseen(question + end);
    if (strcmp(verb, "end") == 0)
        return find(owner) ? finish(find(owner), (int)number) : -ENOENT;
    steps.turn = record_now();
    return store_nameless_file();
}

static int on_query(void *context, const char *question)
{
    if (strncmp(question, REQUEST_QUESTION_PREFIX, strlen(REQUEST_QUESTION_PREFIX)) == 0)
        return request_answer(&steps.project, question, false);
    bool is_step =
        question[0] == QUERY_PRIVATE && strncmp(question + 1, QUERY_STEP, strlen(QUERY_STEP)) == 0;
    if (!is_step)
        return steps.observer.query(context, question);
    enter();
    int answer = answer_supervisor(question + 1 + strlen(QUERY_STEP));
    leave();
    return answer;
}

static void on_decided(void *context, const struct event *event)
{
    char id[9] = "";
    enter();
    struct step *step = step_of(event->pid);
    if (step) {
        memcpy(id, step->report->log.run.id, sizeof id);
        report_on_decided(step->report, event);
    }
    leave();
    report_decide(context, event, id[0] ? id : NULL);
}

static void on_concerns(void *context, pid_t thread)
{
    (void)context;
    caller = thread;
}

static void on_notice(void *context, const char *text)
{
    tell_step(caller, text);
    steps.observer.notice(context, text);
}

static void on_unsaved(void *context, const char *path, int error)
{
    enter();
    struct step *step = step_of(caller);
    scoped_free char *text =
        step ? changes_note_unsaved(&step->report->changes, path, error) : NULL;
    if (text)
        tell(step, text);
    leave();
    steps.observer.unsaved(context, path, error);
}

static void on_made_git_file(void *context, const char *path)
{
    enter();
    struct step *step = step_of(caller);
    if (step)
        repositories_note(&step->report->repositories, path);
    leave();
    steps.observer.made_git_file(context, path);
}

static void on_closed(void *context)
{
    enter();
    steps.closed = true;
    while (steps.list)
        close(finish(steps.list, SIGKILL));
    leave();
    steps.observer.closed(context);
}

void steps_observe(struct observer *observer)
{
    steps.observer = *observer;
    steps.whole = observer->context;
    steps.project = *steps.whole->settings.project;
    steps.project.session = steps.project.session ?: steps.whole->log.run.id;
    steps.whole->tell_step = tell_step;
    steps.whole->step_started = step_started;
    observer->concerns = on_concerns;
    observer->query = on_query;
    observer->decided = on_decided;
    observer->notice = on_notice;
    observer->unsaved = on_unsaved;
    observer->made_git_file = on_made_git_file;
    observer->closed = on_closed;
}
