/*
 * What passes between a process inside the sandbox and the filter or supervisor. All of it is
 * public and untrusted: it gains speed and detail, never access.
 */
#pragma once

#include <stdint.h>

/*
 * The sixth argument of a mediated file or signal call, which none of them uses, is one of:
 *   GATE_MARK       go straight to the kernel if that gate is open; the floor may refuse
 *   HOOK_INFO_TAG | p    go to the supervisor; p points to a struct hook_info
 */
#define GATE_MARK UINT64_C(0xc07d09a7e5a1f00d)
#define HOOK_INFO_TAG UINT64_C(0xc0de000000000000)
#define HOOK_INFO_TAG_MASK UINT64_C(0xffff000000000000)
#define HOOK_INFO_MAGIC UINT32_C(0x6e6f7465)

/* What only the hook knows of a call. The supervisor reads it only to report the call. */
struct hook_info {
    uint32_t magic;
    char call[28];   /* the libc function */
    uint64_t caller; /* its return address, from which the supervisor finds the library */
    uint32_t waited; /* set by the supervisor if a signal made it abandon the call */
};

/* Messages are ioctl(-1, MESSAGE, argument), which is EBADF outside a sandbox. */
enum message {
    /* Answered by the filter, at no cost: fails with errno HELLO_BASE | enum sandbox_flags. */
    MESSAGE_HELLO = 0x00c0d001,
    /* The argument is a string. Returns a close-on-exec descriptor with the answer: "policy"
     * gives the compiled policy, and other questions go to the observer. */
    MESSAGE_QUERY = 0x00c0d002,
    /* A name lookup, described in interpose/lookup.h. */
    MESSAGE_LOOKUP = 0x00c0d003,
};

/* Questions that only the supervisor may put to the observer start with this. */
#define QUERY_PRIVATE '!'
/* Then a thread and the lengths of a path and of its old text, a space after each; the path, that
 * text and the new one. The answer is empty if the change is harmless, and otherwise says why it is
 * not. */
#define QUERY_GIT_CONFIG "!config "
/* Then a thread, a space and a path. It is answered, with the path of a `.git`, if the thread may
 * delete the path as part of removing that worktree. */
#define QUERY_WORKTREE "!worktree "
/* Then a pid, a space and a path. It is answered if the process is likely to write the same bytes.
 */
#define QUERY_REWRITE "!rewrite "
/* Then, with spaces between: a transaction; the journal's segment, or -1 if it has none yet; and
 * the start and end, in ms since the epoch, of each recent period in which git changed files. The
 * answer is empty if the transaction has been reverted, and otherwise says why it has not. */
#define QUERY_REVERT "!revert "
#define QUERY_REVERT_PERIODS 64
/* Then a thread, a device, an inode and a path, parted by spaces. The answer is the file's masked
 * copy.
 */
#define QUERY_MASK "!mask "
/* The memfd of such a copy has this name, and then the file's device, a space and its inode. */
#define MASKED_COPY_NAME "cordon-masked "

#define HELLO_BASE 0x800
enum sandbox_flags {
    GATE_READ = 1 << 0,   /* open and openat with O_RDONLY, and neither O_CREAT nor O_TRUNC */
    GATE_WRITE = 1 << 1,  /* opens for writing; mkdir, unlink, rmdir, rename, link and symlink */
    GATE_EXEC = 1 << 2,   /* execve and execveat */
    GATE_SIGNAL = 1 << 3, /* kill; the floor refuses with EPERM */
    /* Audit mode: the floor refuses no read, so hooks decide each one and send the supervisor
     * those that the policy does not allow. */
    HELLO_DECIDE_READS = 1 << 4,
    HELLO_AUDIT = 1 << 5,
};

/* Stands in LD_PRELOAD for a library whose real path cannot; the supervisor serves it. */
#define PRELOAD_ALIAS "/proc/cordon/libcordon.so"
