/* The capabilities of the supervisor and the program, and the ids that workers assume. */
#pragma once

#include "interpose/supervisor/call.h"

bool credentials_include(int capability);

/* Before there is any thread: drops all that the supervisor does not need. */
int credentials_limit_supervisor(void);

/* Drops what only the supervisor keeps. With `may_kill`, root can still signal other users'
 * processes, so something else must keep its signals inside. Safe after vfork. */
int credentials_limit_program(bool may_kill);

/* True if no process in the sandbox can come to have other ids or capabilities. */
bool credentials_are_fixed(void);

/* Some process may have changed its own, so from now on workers take each caller's. */
void credentials_may_differ(void);
bool credentials_differ(void);

/* First thing in a worker, which begins as a copy of whichever thread made it. */
void credentials_start_worker(void);

/* Last thing in a worker. */
void credentials_forget_caller(void);

/* Returns to the supervisor's ids for its own work. Pass the result to credentials_resume. */
bool credentials_suspend(void);
void credentials_resume(const struct call *call, bool suspended);
