/* What belongs to the sandbox whatever its path: its terminals, and the files it was handed. */
#pragma once

#include "interpose/supervisor/resolved_path.h"

/* Notes what the descriptors that the program inherited refer to. Does its work once. */
void owned_take_stock(void);

/* The supervisor has opened a new pseudo-terminal for the sandbox. */
void owned_add_terminal(int master);

bool owned_is_terminal(const struct place *place);

/* For a descriptor of a terminal: whether no process outside can be in its foreground. */
bool owned_made_terminal(int fd);

/* Whether the sandbox was started on a terminal, or was handed one. */
bool owned_shares_terminal(void);

/* Whether the caller may open the object in this way without any rule. */
bool owned_may_open(const struct call *call, const struct place *place, int flags);
