/* Keeps the open questions, each on its own thread, so that a caller's signal cannot restart one.
 */
#include "interpose/system/process.h"
#include "policy/base/clock.h"
#include "policy/base/scoped.h"
#include "tools/approval/offer.h"
#include "tools/formats/formatter.h"
#include "tools/report/ask/question.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#define OPEN_QUESTIONS 64
#define WRONG_CODES 3
#define GRACE_MS 3000 /* for a caller to take its signal and come back */
#define WAIT_STEP_MS 2

struct asker {
    const char *command;
    struct job job;
    pthread_mutex_t lock; /* of all that follows but wrong_codes */
    bool has_terminal;
    struct question *questions;
    struct answers answers;
    struct live_grants *grants;
    pthread_mutex_t terminal;
    int wrong_codes;
};

const char *answer_reason(enum answer answer)
{
    static const char *const reasons[] = {
        [ANSWER_ONCE] = "asked, and allowed once",
        [ANSWER_SESSION] = "asked, and allowed for the session",
        [ANSWER_ALWAYS] = "asked, and allowed always",
        [ANSWER_GRANTED] = "allowed by a grant",
        [ANSWER_UNANSWERED] = "asked in `cordon watch`, and no answer came",
        [ANSWER_NO] = "asked, and the answer was no",
        [ANSWER_LATE] = "asked, and no answer came within 60 seconds",
        [ANSWER_NOBODY] =
            "there is nobody to ask: run `cordon watch`, use a terminal, or give --ask-command",
        [ANSWER_BACKGROUND] = "there is nobody to ask while another job has the terminal",
        [ANSWER_GARBLED] = "the terminal gave a wrong code; after three it is not asked again",
        [ANSWER_FAILED] = "the question could not be put, or --ask-command could not be run",
    };
    return reasons[answer];
}

struct asker *asker_new(const struct project *project, const char *command)
{
    struct asker *asker = calloc(1, sizeof *asker);
    if (!asker)
        return NULL;
    asker->command = command;
    asker->answers.project = project;
    asker->grants = live_grants_new(project);
    asker->job.group = getpgrp();
    /* An agent that runs Cordon through pipes is using the terminal for itself. */
    asker->has_terminal = !command && (isatty(STDERR_FILENO) || isatty(STDIN_FILENO));
    pthread_mutex_init(&asker->lock, NULL);
    pthread_mutex_init(&asker->terminal, NULL);
    return asker;
}

void asker_set_root(struct asker *asker, pid_t root)
{
    asker->job.root = root;
}

void asker_free(struct asker *asker)
{
    if (!asker || asker->questions)
        return;
    live_grants_free(asker->grants);
    free(asker);
}

struct live_grants *asker_grants(struct asker *asker)
{
    return asker->grants;
}

static void question_free(struct question *question)
{
    free(question->record);
    free(question->facts);
    free(question->scope);
    free(question);
}

static void settle(struct question *question, enum answer answer)
{
    struct asker *asker = question->asker;
    const struct record *record = question->record;
    bool of_name = op_parse(record->op) == OP_CONNECT && !record->address;
    if (answer == ANSWER_SESSION && !question->of_denial)
        answers_add(&asker->answers, record);
    else if (answer == ANSWER_SESSION || answer == ANSWER_ALWAYS)
        live_grants_add(asker->grants, record->fix_rules);
    else if (answer == ANSWER_ONCE && question->of_denial && of_name)
        live_grants_follow_name(asker->grants, record->fix_rules);
    pthread_mutex_lock(&asker->lock);
    question->answered = clock_monotonic_ms();
    question->answer = answer;
    pthread_mutex_unlock(&asker->lock);
}

static enum answer take_turn_at_terminal(struct asker *asker, const struct question *question)
{
    if (answers_cover(&asker->answers, question->record))
        return ANSWER_SESSION;
    if (asker->wrong_codes >= WRONG_CODES)
        return ANSWER_GARBLED;
    enum answer answer =
        question_stands(question) ? terminal_ask(question, asker->job) : ANSWER_LATE;
    asker->wrong_codes += answer == ANSWER_GARBLED;
    return answer;
}

static void *pose(void *argument)
{
    struct question *question = argument;
    struct asker *asker = question->asker;
    if (question->watch_seconds) {
        settle(question,
               watcher_ask(question, asker->answers.project, asker->grants, &asker->answers));
        return NULL;
    }
    if (asker->command) {
        settle(question,
               program_ask(question, asker->command, asker->job.group, asker->answers.project));
        return NULL;
    }
    pthread_mutex_lock(&asker->terminal);
    settle(question, take_turn_at_terminal(asker, question));
    pthread_mutex_unlock(&asker->terminal);
    return NULL;
}

static bool start_posing(struct question *question)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, pose, question) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

/* Drops the answers that nobody will come for, and returns how many questions are left. */
static size_t sweep(struct asker *asker)
{
    size_t count = 0;
    long long now = clock_monotonic_ms();
    for (struct question **link = &asker->questions, *question; (question = *link);) {
        if (question->answer && !question->waiters && now > question->answered + GRACE_MS) {
            *link = question->next;
            question_free(question);
        } else {
            link = &question->next;
            count += !question->answer;
        }
    }
    return count;
}

static bool is_for_person(const struct question *question)
{
    return question->watch_seconds || !question->asker->command;
}

/* Making a file takes several calls, as `touch` opens it and then sets its times. So "once" for a
 * write that lacks an allow stays a moment too, for the thread that asked. */
static bool finishes_file(const struct question *question)
{
    return question->of_denial && question->answer == ANSWER_ONCE &&
           op_parse(question->record->op) == OP_WRITE;
}

/* Called with the lock, which it releases. */
static enum answer await(struct asker *asker, struct question *question, int cancel_fd)
{
    question->waiters++;
    pthread_mutex_unlock(&asker->lock);
    while (!question->answer && poll(&(struct pollfd){cancel_fd, POLLIN, 0}, 1, WAIT_STEP_MS) == 0)
        continue;

    pthread_mutex_lock(&asker->lock);
    enum answer answer = question->answer;
    question->waiters--;
    /* A person's no stays a moment, so that a program which retries does not nag. */
    if (answer && (!is_for_person(question) || answer_allows(answer)) && !finishes_file(question))
        question->answered = -GRACE_MS;
    pthread_mutex_unlock(&asker->lock);
    return answer;
}

static bool is_same(const struct question *question, pid_t thread, const struct record *record)
{
    bool refused = question->answer && !answer_allows(question->answer);
    bool shared =
        (refused && is_for_person(question)) || (question->watch_seconds && !question->answer);
    /* Callers of unknown id would otherwise share one "once". */
    bool own = question->thread == thread && (thread != 0 || !question->waiters);
    return (own || shared) && question->record->symlink == record->symlink &&
           (!question->watch_seconds ||
            strcmp(question->record->address ?: "", record->address ?: "") == 0) &&
           strcmp(question->record->op, record->op) == 0 &&
           strcmp(question->record->target, record->target) == 0 &&
           strcmp(question->record->program ? question->record->program : "",
                  record->program ? record->program : "") == 0;
}

bool asker_resume(struct asker *asker, const struct inquiry *inquiry, enum answer *answer)
{
    pthread_mutex_lock(&asker->lock);
    sweep(asker);
    for (struct question *question = asker->questions; question; question = question->next) {
        if (is_same(question, inquiry->thread, inquiry->record)) {
            *answer = await(asker, question, inquiry->cancel_fd);
            return true;
        }
    }
    bool reachable = inquiry->watch_seconds || asker->command || asker->has_terminal;
    pthread_mutex_unlock(&asker->lock);
    if (!inquiry->of_denial && answers_cover(&asker->answers, inquiry->record))
        *answer = ANSWER_SESSION;
    else
        *answer = reachable ? ANSWER_NONE : ANSWER_NOBODY;
    return *answer != ANSWER_NONE;
}

static char *format_scope(const struct asker *asker, const struct record *record, bool of_denial)
{
    const struct project *project = asker->answers.project;
    const char *span = project->session_dir ? "session" : "run";
    if (of_denial)
        return record->fix ? string_format("as %s, for this %s", record->fix, span) : strdup("");
    scoped_free char *directory = answers_directory(&asker->answers, record);
    struct formatter output;
    if (!format_in_memory(&output, &project->dirs, false))
        return NULL;
    format_add(&output, STYLE_PLAIN, "allow it for this %s", span);
    if (directory) {
        format_add(&output, STYLE_PLAIN, ", and all else of this rule in ");
        format_path(&output, STYLE_PLAIN, directory);
    }
    return format_take(&output);
}

enum answer asker_ask(struct asker *asker, const struct inquiry *inquiry, const char *facts)
{
    pid_t thread = inquiry->thread;
    struct question *question = calloc(1, sizeof *question);
    if (!question)
        return ANSWER_FAILED;
    question->asker = asker;
    question->thread = thread;
    struct record record = *inquiry->record;
    if (inquiry->watch_seconds && record.fix_rules &&
        !offer_permits_fix(asker->answers.project, record.fix_rules)) {
        record.fix = NULL;
        record.fix_rules = NULL;
    }
    question->record = record_copy(&record);
    question->facts = strdup(facts);
    question->scope = format_scope(asker, &record, inquiry->of_denial);
    question->watch_seconds = inquiry->watch_seconds;
    question->of_denial = inquiry->of_denial;
    question->caller_is_visible = thread > 0 && process_find(thread, &(struct process){0}) == 0;
    question->deadline = clock_monotonic_ms() + (inquiry->watch_seconds ?: ASK_SECONDS) * 1000LL;

    pthread_mutex_lock(&asker->lock);
    question->withdrawn = !asker->has_terminal && !question->watch_seconds;
    if (!question->record || !question->facts || !question->scope ||
        sweep(asker) >= OPEN_QUESTIONS || !start_posing(question)) {
        pthread_mutex_unlock(&asker->lock);
        question_free(question);
        return ANSWER_FAILED;
    }
    question->next = asker->questions;
    asker->questions = question;
    return await(asker, question, inquiry->cancel_fd);
}

void asker_leave_terminal(struct asker *asker)
{
    pthread_mutex_lock(&asker->lock);
    asker->has_terminal = false;
    for (struct question *question = asker->questions; question; question = question->next)
        question->withdrawn = !question->watch_seconds;
    pthread_mutex_unlock(&asker->lock);
    /* The shell must get the terminal back as it was. */
    pthread_mutex_lock(&asker->terminal);
    pthread_mutex_unlock(&asker->terminal);
}
