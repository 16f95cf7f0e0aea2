/*
 * The reporter: a fork of the launcher that passes the supervisor's events to the observer. The
 * launcher cannot do that itself throughout, since it stops when the program is stopped, is in the
 * process group from which a question must take the terminal, and exits before a session's
 * background processes do.
 */
#pragma once

#include "interpose/sandbox.h"
#include "interpose/wire/frame.h"

/* Deals with `first`, unless that is NULL, and then with all frames from `supervisor`. Passes
 * FRAME_STOPPED and the run's wait status on to `launcher`. Returns when the process should exit.
 */
void reporter_main(const struct sandbox *sandbox, int supervisor, int launcher,
                   struct received_frame *first);

/* Ends the report of a run that has left nothing running, and returns its wait status. */
int reporter_finish(const struct observer *observer, int status);
