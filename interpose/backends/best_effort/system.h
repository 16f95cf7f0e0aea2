/* What the mode with no supervisor needs of each platform. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Keeps this process's descriptors and memory from the program, as far as the system can. */
void system_protect_self(void);

/* Makes the program's orphans this process's children, where the system can. */
void system_adopt_orphans(void);

/* Sends a signal, or 0, to every living process of the run, and returns how many there are. */
int system_signal_members(const char *tag, int number);

/* Whether a process is alive, and is not of the run. */
bool system_is_stranger(const char *tag, pid_t pid);

enum visibility {
    VISIBLE,       /* it will load the hooks */
    VISIBLE_NEVER, /* it will not, or it makes its own system calls */
    NO_PROGRAM,    /* the kernel will not run it */
};

/* `head` is the start of the open file, which is no script. */
enum visibility system_visibility(int fd, const void *head, size_t size);
