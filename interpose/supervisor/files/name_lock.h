/* A readers-writer lock on the file system's names. A call that changes a name shares it, and one
 * that relies on what a path means takes it exclusively. */
#pragma once

#include "interpose/supervisor/call.h"

void name_lock_take(const struct call *call, bool exclusive);
void name_lock_release(void);

/* Under the lock: whether it excludes the user's other runs too, and not only this one's workers.
 */
bool name_lock_spans_runs(void);
