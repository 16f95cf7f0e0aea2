/* The supervisor's process. */
#pragma once

#include "interpose/sandbox.h"
#include "interpose/supervisor/lifecycle/saved_signals.h"

/* All that runs in the supervisor's process starts here. Frames go both ways on `socket`, and
 * `launcher` is a pidfd. Expects every signal to be blocked. Returns when the process should exit.
 */
void supervisor_main(const struct sandbox *sandbox, int socket, int launcher,
                     const struct saved_signals *signals);
