/* Keeps the open questions, each on its own thread, so that a caller's signal cannot restart one.
 */
#include "interpose/system/process.h"
#include "policy/base/scoped.h"
#include "tools/formats/formatter.h"
#include "tools/report/ask/question.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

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
    struct grants grants;
    pthread_mutex_t terminal;
    int wrong_codes;
};

const char *answer_reason(enum answer answer)
{
    static const char *const reasons[] = {
        [ANSWER_ONCE] = "asked, and allowed once",
        [ANSWER_SESSION] = "asked, and allowed for the session",
        [ANSWER_NO] = "asked, and the answer was no",
        [ANSWER_LATE] = "asked, and no answer came within 60 seconds",
        [ANSWER_NOBODY] = "there is nobody to ask: use a terminal, or give --ask-command",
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
    asker->grants.project = project;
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
    if (asker && !asker->questions)
        free(asker);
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
    pthread_mutex_lock(&asker->lock);
    if (answer == ANSWER_SESSION)
        grants_add(&asker->grants, question->record);
    question->answered = question_clock();
    question->answer = answer;
    pthread_mutex_unlock(&asker->lock);
}

static enum answer take_turn_at_terminal(struct asker *asker, const struct question *question)
{
    pthread_mutex_lock(&asker->lock);
    bool granted = grants_cover(&asker->grants, question->record);
    pthread_mutex_unlock(&asker->lock);
    if (granted)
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
    if (asker->command) {
        settle(question,
               program_ask(question, asker->command, asker->job.group, asker->grants.project));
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
    long long now = question_clock();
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
    if (answer && (asker->command || answer_allows(answer)))
        question->answered = -GRACE_MS;
    pthread_mutex_unlock(&asker->lock);
    return answer;
}

static bool is_same(const struct question *question, pid_t thread, const struct record *record)
{
    bool refused = question->answer && !answer_allows(question->answer);
    bool shared = refused && !question->asker->command;
    return (question->thread == thread || shared) &&
           strcmp(question->record->op, record->op) == 0 &&
           strcmp(question->record->target, record->target) == 0 &&
           strcmp(question->record->program ? question->record->program : "",
                  record->program ? record->program : "") == 0;
}

bool asker_resume(struct asker *asker, pid_t thread, const struct record *record, int cancel_fd,
                  enum answer *answer)
{
    pthread_mutex_lock(&asker->lock);
    sweep(asker);
    for (struct question *question = asker->questions; question; question = question->next) {
        /* Callers of unknown id would otherwise share one "once". */
        if (is_same(question, thread, record) && (thread != 0 || !question->waiters)) {
            *answer = await(asker, question, cancel_fd);
            return true;
        }
    }
    *answer = grants_cover(&asker->grants, record)    ? ANSWER_SESSION
              : asker->command || asker->has_terminal ? ANSWER_NONE
                                                      : ANSWER_NOBODY;
    pthread_mutex_unlock(&asker->lock);
    return *answer != ANSWER_NONE;
}

static char *format_scope(const struct asker *asker, const struct record *record)
{
    scoped_free char *directory = grants_directory(&asker->grants, record);
    struct formatter output;
    if (!format_in_memory(&output, &asker->grants.project->dirs, false))
        return NULL;
    format_add(&output, STYLE_PLAIN, "allow it for this %s",
               asker->grants.project->session_dir ? "session" : "run");
    if (directory) {
        format_add(&output, STYLE_PLAIN, ", and all else of this rule in ");
        format_path(&output, STYLE_PLAIN, directory);
    }
    return format_take(&output);
}

enum answer asker_ask(struct asker *asker, pid_t thread, const struct record *record,
                      const char *facts, int cancel_fd)
{
    struct question *question = calloc(1, sizeof *question);
    if (!question)
        return ANSWER_FAILED;
    question->asker = asker;
    question->thread = thread;
    question->record = record_copy(record);
    question->facts = strdup(facts);
    question->scope = format_scope(asker, record);
    question->caller_is_visible = thread > 0 && process_find(thread, &(struct process){0}) == 0;
    question->deadline = question_clock() + ASK_SECONDS * 1000LL;

    pthread_mutex_lock(&asker->lock);
    question->withdrawn = !asker->has_terminal;
    if (!question->record || !question->facts || !question->scope ||
        sweep(asker) >= OPEN_QUESTIONS || !start_posing(question)) {
        pthread_mutex_unlock(&asker->lock);
        question_free(question);
        return ANSWER_FAILED;
    }
    question->next = asker->questions;
    asker->questions = question;
    return await(asker, question, cancel_fd);
}

void asker_leave_terminal(struct asker *asker)
{
    pthread_mutex_lock(&asker->lock);
    asker->has_terminal = false;
    for (struct question *question = asker->questions; question; question = question->next)
        question->withdrawn = true;
    pthread_mutex_unlock(&asker->lock);
    /* The shell must get the terminal back as it was. */
    pthread_mutex_lock(&asker->terminal);
    pthread_mutex_unlock(&asker->terminal);
}
