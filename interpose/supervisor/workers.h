/* The threads that answer notifications. */
#pragma once

#include "interpose/supervisor/supervisor.h"

#define WORKERS_TICK_MS 20

typedef long call_dispatcher(struct call *call, const struct seccomp_data *data);

/* Starts the first worker, which runs `first_task` and waits for workers_listen. Returns a
 * descriptor that becomes readable when ticks are needed again, or -errno. */
int workers_start(struct supervisor *supervisor, call_dispatcher *dispatch,
                  void (*first_task)(void));

/* Safe after vfork. */
void workers_await_first_task(void);

/* Lets the workers start, once supervisor->listener is set. Safe after vfork. */
void workers_listen(void);

/* For the main thread: interrupts blocked calls whose callers have signals to take, and adds
 * workers if those there are cannot keep up. Returns false if no more ticks are needed for now. */
bool workers_tick(void);
