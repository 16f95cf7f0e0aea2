/* How a hook takes the place of a function, and reaches the one that it hides, under ELF. */
#pragma once

#include <link.h>
#include <locale.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"

#define HOOK_EXPORT(name) __asm__(#name) __attribute__((visibility("default")))

/* NULL if no later library defines it. NEXT_OLD is the version that old programs were bound to. */
#define NEXT(name) NEXT_VERSION(name, false)
#define NEXT_OLD(name) NEXT_VERSION(name, true)
#define NEXT_VERSION(name, old)                \
    ({                                         \
        static void *_Atomic found_;           \
        if (!found_)                           \
            found_ = binding_next(#name, old); \
        (__typeof__(name) *)(void *)found_;    \
    })

void *binding_next(const char *name, bool old);

/* Whether the program or any of its libraries exports this function. Takes the loader's lock. */
bool binding_is_loaded(const char *name);

/* What the headers declare only for fortified or very old programs, or not at all. */
int __open(const char *path, int flags, ...);
int __open64(const char *path, int flags, ...);
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int dirfd, const char *path, int flags);
int __openat64_2(int dirfd, const char *path, int flags);
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);
sighandler_t bsd_signal(int number, sighandler_t handler);
#if defined(__GLIBC__) && __GLIBC_MINOR__ < 34
int execveat(int dirfd, const char *path, char *const argv[], char *const envp[], int flags);
#endif

/* Not strcmp, which a sanitizer that is still starting may have taken over. */
static inline bool same_text(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}
