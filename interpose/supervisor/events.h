/*
 * The supervisor's only output. It sends frames to the launcher's side, where they become messages,
 * log records and questions. Thread-safe.
 */
#pragma once

#include "interpose/wire/frame.h"

/* The thread whose call this one is serving, or 0. It goes with each text. */
extern _Thread_local pid_t events_caller;

/* `program` must be set before anything is sent. */
void events_open(int socket, const pid_t *program);

/* Sends FRAME_STARTED, unless that has been done. Everything below does so first. */
void events_start(void);

/* A change in the run's state: FRAME_STOPPED, FRAME_FINISHED or FRAME_LINGERS. Does not wait. */
void events_status(enum frame_kind kind, int value);

/* These return when the event has been dealt with, so that a denial's message comes before the
 * program's own error, and the caller can still be looked up in /proc. */
void events_decided(const struct event *event);
void events_git_file(const char *path);
void events_unsaved(const char *path, int error);
void events_journal_grew(void);
void events_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns ANSWER_NONE if a signal interrupts the wait. */
enum answer events_ask(const struct event *event);

/* Returns a descriptor, which the caller closes, or -errno. */
int events_query(const char *question);

/* The same for a socket to a new proxy. A child of the supervisor would count as inside. */
int events_start_proxy(void);
