/*
 * A hooked call described as data, and the one function that carries it out. All of it is safe in a
 * signal handler and after vfork, returns -errno, and leaves errno alone.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

enum action {
    ACTION_OPEN,    /* flags are O_ flags; mode */
    ACTION_UNLINK,  /* flags may be AT_REMOVEDIR */
    ACTION_RENAME,  /* from `name` to `to`; flags are those of renameat2 */
    ACTION_LINK,    /* from `name` to `to` */
    ACTION_SYMLINK, /* `name` is the new link, and `text` its target */
    ACTION_MKDIR,   /* mode */
    ACTION_MKFIFO,  /* mode */
    ACTION_CHMOD,   /* mode */
    ACTION_CHOWN,
    ACTION_TIMES,
    ACTION_TRUNCATE,
    ACTION_SET_XATTR,
    ACTION_REMOVE_XATTR,
    ACTION_EXEC,
    ACTION_KILL,
};

/* Which of the system calls for an action libc would make. A program's own filter may care. */
enum form {
    FORM_PATH,       /* unlink, chmod, creat */
    FORM_AT,         /* unlinkat, fchmodat, openat */
    FORM_DESCRIPTOR, /* fchmod: `name.dirfd` is the file itself, and there is no path */
};

struct call_site {
    const char *call;   /* the libc function */
    const void *caller; /* its return address */
};

/* The path is the program's own pointer, which may be NULL or wild. */
struct path_at {
    int dirfd;
    const char *path;
};

struct hooked_call {
    struct call_site site;
    enum action action;
    enum form form;
    struct path_at name;
    int flags; /* AT_ flags unless said above: lchown has AT_SYMLINK_NOFOLLOW */
    mode_t mode;
    union {
        bool cancellable; /* of an open: it is a cancellation point */
        struct path_at to;
        const char *text;
        const struct timespec *times;
        off_t length;
        struct {
            uid_t user;
            gid_t group;
        } owner;
        struct {
            const char *name;
            const void *value;
            size_t size;
            int flags;
        } xattr;
        struct {
            char *const *argv;
            char *const *envp;
            bool searches; /* for hooked_call_check: look a bare name up in PATH */
        } exec;
        struct {
            pid_t pid;
            int signal;
        } kill;
    };
};

long hooked_call_perform(const struct hooked_call *hooked);

/* For a call that libc is about to make by itself: 0, or -errno if best-effort mode denies it. */
int hooked_call_check(const struct hooked_call *hooked);

enum sandbox_mode {
    MODE_OUTSIDE = 1, /* in no sandbox: hooks change nothing */
    MODE_BEST_EFFORT, /* hooks decide, refuse and report by themselves */
    MODE_SUPERVISED,
};
enum sandbox_mode sandbox_mode(void);

/* What each platform provides. */

bool platform_is_supervised(void);
long platform_perform(const struct hooked_call *hooked);

/* Whether the program may have a system call filter of its own. From then on hooks make no system
 * call that libc would not. */
bool platform_has_own_filter(void);

/* This library as it was named to the loader, or NULL. */
const char *platform_library(void);
uint64_t platform_random(void);

/* The mode with no supervisor. */

/* Whether a policy was left for the hooks. Threads that race may each call it. */
bool best_effort_start(void);

/* 0 lets the call go ahead. */
int best_effort_check(const struct hooked_call *hooked);

/* Entries NAME=value, ending in NULL, that every new program must get. */
char *const *best_effort_variables(void);
