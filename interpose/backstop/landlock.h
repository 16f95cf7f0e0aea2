/* Landlock rulesets, in the terms that the floor uses. Each function returns -errno on failure. */
#pragma once

#include <stdbool.h>

enum right {
    RIGHT_READ = 1 << 0,
    RIGHT_WRITE = 1 << 1,
    RIGHT_DELETE = 1 << 2,
    RIGHT_LIST = 1 << 3,
    RIGHT_TRUNCATE = 1 << 4, /* which RIGHT_WRITE includes */
};

#define RIGHTS_ALL (RIGHT_READ | RIGHT_WRITE | RIGHT_DELETE)

/* A ruleset that forbids all file access, and with `isolates` all TCP and abstract sockets and
 * signals to the outside, as far as this ABI can. */
int landlock_new(int abi, bool isolates);

int landlock_grant(int ruleset, int abi, int fd, bool is_directory, unsigned rights);

/* Needs no_new_privs. Safe after vfork. */
int landlock_enter(int ruleset);

/* Puts the calling thread in a domain that limits no file access. It can then reach into no
 * process but those of the domains made within it. */
int landlock_enter_wide(void);
