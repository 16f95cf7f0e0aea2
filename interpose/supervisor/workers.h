/* The threads that answer notifications. */
#pragma once

#include "interpose/supervisor/supervisor.h"

#define WORKERS_TICK_MS 20

/* Starts the first worker, which runs the errand and waits for workers_listen. Returns a descriptor
 * that becomes readable when ticks are needed again, or -errno. */
int workers_start(struct supervisor *supervisor, void (*startup_task)(void));

/* Safe after vfork. */
void workers_await_startup_task(void);

/* The listener has been set. Safe after vfork. */
void workers_listen(void);

/* For the main thread: interrupts blocked calls whose callers have signals to take, and adds
 * workers if those there are cannot keep up. Returns false if no more ticks are needed for now. */
bool workers_tick(void);
