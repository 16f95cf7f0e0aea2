/* Reads files under /proc. Each function returns -errno on failure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Opens /proc/PID/NAME for reading. */
int proc_open(pid_t pid, const char *name);

/* Reads /proc/PID/NAME into a terminated buffer, as much as fits, and returns the length. */
ssize_t proc_read(pid_t pid, const char *name, char *buffer, size_t size);

/* Writes a setting to a file under /proc or /sys. Safe after vfork. */
int proc_write(const char *path, const char *text);

#define OOM_KILLED_FIRST "1000" /* as an oom_score_adj */

/* What follows "KEY:" at the start of a line, or "" if no line has it. */
const char *proc_field(const char *text, const char *key);

/* The process that a thread belongs to. */
pid_t proc_thread_group(pid_t thread);

/* A soft limit, by its label in /proc/PID/limits; UINT64_MAX if there is none. Unlike prlimit, this
 * works for a process of another user. */
uint64_t proc_soft_limit(pid_t pid, const char *label);

struct proc_stat {
    char name[16];
    char state;
    pid_t parent, group, session;
    dev_t terminal;
    uint64_t started; /* in clock ticks since boot */
};
int proc_stat(pid_t pid, struct proc_stat *result);

/* Visits every process on the machine. */
void proc_each(void (*visit)(pid_t pid, void *context), void *context);
