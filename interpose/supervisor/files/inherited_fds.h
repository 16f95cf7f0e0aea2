/* Files that the sandbox may reopen without a rule: its terminals, and those it inherited. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

/* Notes what the descriptors that the program inherited refer to. Does its work once. */
void inherited_fds_record(void);

/* The supervisor has opened a new pseudo-terminal for the sandbox. */
void inherited_fds_add_terminal(int master);

bool inherited_fds_is_terminal(const struct resolved_path *resolved);

/* For a descriptor of a terminal: whether no process outside can be in its foreground. */
bool inherited_fds_made_terminal(int fd);

/* Whether the sandbox was started on a terminal, or inherited one. */
bool inherited_fds_shares_terminal(void);

/* Whether the caller may open the object in this way without any rule. */
bool inherited_fds_may_open(const struct call *call, const struct resolved_path *resolved,
                            int flags);
