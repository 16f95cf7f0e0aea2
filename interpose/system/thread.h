/* Starts threads that nobody waits for. */
#pragma once

/* The thread is detached and has every signal blocked. Returns 0 or -errno. */
int thread_start(void *(*run)(void *), void *argument);
