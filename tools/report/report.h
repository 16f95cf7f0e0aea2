/* Turns a run's events into messages, questions and its log. */
#pragma once

#include "interpose/journal/journal.h"
#include "interpose/observer.h"
#include "tools/project/project.h"
#include "tools/report/audience.h"

struct report;
struct secrets;

struct report_settings {
    const struct options *options;
    const struct project *project;
    char *const *argv;
    const char *command; /* as a model wrote it, or NULL */
    const char *parent;  /* of a step: the id of the run that it is part of */
    bool audit;
    int answer_seconds;             /* from now, after which no watcher is waited for; or 0 */
    const char *run;                /* an id that was chosen earlier, or NULL */
    char *const *removed_variables; /* ends in NULL */
    struct secrets *secrets;        /* NULL if the run has none */
};

/* Whether a model will read the messages, so that they are kept to a few lines at the end. */
static inline bool report_is_brief(const struct options *options)
{
    return !options->messages && audience_is_model();
}

/* Before the sandbox starts: checks --log and --messages, and makes no thread. What the settings
 * point to must outlive the report. */
int report_new(const struct report_settings *settings, struct report **report,
               struct problem *problem);
void report_free(struct report *report);

/* Where the run's journal is to be kept. Its directory is NULL under --no-undo. */
const struct journal_settings *report_journal(const struct report *report);

struct observer report_observer(struct report *report);

/* If the run has steps: adds a line, once, to the messages of the thread's step, or with 0 to those
 * of all that are under way. Thread-safe. */
void report_tell_step(struct report *report, pid_t thread, const char *text);

/* Logs that a secret was sent to a host or, with the cause and remedy in `withheld`, that only its
 * stand-in was. Thread-safe. */
void report_secret(struct report *report, const char *name, const char *host, uint16_t port,
                   const char *withheld);

/* For `check --against RUN`: prints what the project's policy would newly deny or allow, and the
 * rules that went unused. Returns the exit status. */
int report_replay(const struct project *project, const char *run, bool json);
