/*
 * Passes questions from runs to watchers, and answers back, as files in Cordon's state. There is no
 * socket for a command to reach, and neither side ever blocks on the other.
 */
#pragma once

#include "interpose/event.h"
#include "tools/formats/log/record.h"
#include "tools/project/project.h"

#define scoped_questions __attribute__((cleanup(mailbox_release)))

/* The run's side. A question is a decision record with the verdict "ask". Its `text` says what
 * "session" would allow, and is NULL if that is no choice. */
struct posting {
    char id[9];
    char *directory;
    int fd; /* locked while the run waits */
};

int mailbox_post(const struct project *project, const struct record *record, int seconds,
                 struct posting *posting);

/* ANSWER_NONE if there is none yet. With `last`, the question is then withdrawn. */
enum answer mailbox_collect(const struct posting *posting, bool last);
void mailbox_close(struct posting *posting);

/* The user's side. */
struct posted_question {
    struct posted_question *next;
    char id[9];
    struct record *record;
    json_t *json; /* as `watch --json` prints it */
};

/* The questions that are waiting, oldest first, and each only once. */
struct posted_question *mailbox_list(const struct project *project);
void mailbox_release(struct posted_question **questions);

/* Whether one answer serves both. */
bool mailbox_is_same(const struct record *left, const struct record *right);

/* "once", "session", "always" or "no". The first gives ANSWER_NONE for any other word. */
enum answer mailbox_parse_answer(const char *word);
const char *mailbox_answer_word(enum answer answer);
bool mailbox_takes(const struct record *question, enum answer answer);

/* Answers a question and all that are the same. ANSWER_ALWAYS first adds its fix to the user's own
 * rules. -ENOENT if it no longer waits. */
int mailbox_answer(const struct project *project, const char *id, enum answer answer,
                   struct problem *problem);
