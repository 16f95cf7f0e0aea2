/* What the files of a run's observer share. */
#pragma once

#include "tools/log/log_writer.h"
#include "tools/report/ask/ask.h"
#include "tools/report/caller.h"
#include "tools/report/changes.h"
#include "tools/report/printer.h"
#include "tools/report/repositories.h"

#include <pthread.h>

/* Each has a tally of its own, so that none can fill the others'. */
enum category { CATEGORY_DENIED, CATEGORY_QUIET, CATEGORY_ALLOWED, CATEGORY_COUNT };

struct report {
    struct report_settings settings;
    struct asker *asker;
    /* NULL unless the run has steps. Neither may be called with the lock held. */
    void (*tell_step)(pid_t thread, const char *text);
    time_t (*step_started)(pid_t thread); /* 0 if the thread is in none */
    pthread_mutex_t lock;                 /* of all that follows */
    bool begun, closed;
    bool had_denial; /* one that [quiet] does not name */
    struct log_writer log;
    struct printer printer;
    struct tally tallies[CATEGORY_COUNT];
    struct record end;
    int suggestions, notices;
    uint64_t said[16]; /* hashes of what is said only once */
    size_t said_count;
    char unseen[256];
    struct repositories repositories;
    struct staged staged;
    struct changes changes;
    struct callers callers;
};

void report_name_journal(struct report *report);

/* Takes the lock, which a `scoped_report` variable releases, and begins the log if need be. */
struct report *report_enter(void *context);

static inline void report_leave(struct report **report)
{
    pthread_mutex_unlock(&(*report)->lock);
}
#define scoped_report __attribute__((cleanup(report_leave)))

/* These need the lock. */
bool report_is_news(struct report *report, const char *text);
void report_log(struct report *report, const struct record *record, enum priority priority);
void report_print_log_warning(struct report *report);
void report_add_notice(struct report *report, const char *text);
void report_store_repeats(struct report *report);

/* The record of an event, without its caller or its fix. It points into `description`. */
void report_describe(const struct report *report, const struct event *event, struct record *record,
                     struct description *description);

/* `step` is the id of the step that has reported the event too, or NULL. */
void report_decide(void *context, const struct event *event, const char *step);

/* Callbacks of struct observer. */
void report_on_decided(void *context, const struct event *event);
enum answer report_on_ask(void *context, const struct event *event, int cancel_fd);
int report_on_finished(void *context, int status, bool lingers);
void report_on_closed(void *context);
