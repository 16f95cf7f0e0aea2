/*
 * A rewrite of a protected file that changes nothing is no denial. The file itself is never opened
 * for writing. Each function is for a call that has not been authorized yet, and does nothing
 * unless the policy denies writing the file and allows reading it.
 */
#pragma once

#include "interpose/supervisor/files/path_arg.h"

/* Whether renaming `from` over the file, or giving the file this mode, would leave it as it is. */
bool rewrite_is_same_file(const struct call *call, const struct path_arg *from,
                          const struct path_arg *to);
bool rewrite_is_same_mode(const struct call *call, const struct path_arg *arg, mode_t mode);

/*
 * An open that truncates or creates, or an unlink, must succeed before the new bytes are known. So
 * where the reporter expects the same bytes, the first returns a shadow file's descriptor and the
 * second true. Otherwise they return -1 and false.
 */
int rewrite_open(const struct call *call, const struct path_arg *arg, int flags);
bool rewrite_unlink(const struct call *call, const struct path_arg *arg);

/* Reports as denied the shadow files that came out different: those whose writers have exited, or
 * at the end of the run all. */
void rewrite_check(const struct sandbox *sandbox, bool all);
