/*
 * Tries to get a change past the journal by making many at once:
 *   storm SEED CHANGES DIRECTORY...
 * Several threads write, delete, link and rename a few names in the directories, and the
 * directories' own subdirectories, every other time with the gate's mark. Prints how many
 * succeeded.
 */
#include "interpose/protocol.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { THREADS = 4 };

static char **directories;
static int directory_count;
static atomic_long left, succeeded;

/* One of DIRECTORY/{a,b,c,d} and DIRECTORY/{a,b,c,d}/{a,b,c,d}. */
static void pick_path(unsigned *seed, char path[PATH_MAX])
{
    const char *directory = directories[rand_r(seed) % directory_count];
    int first = 'a' + rand_r(seed) % 4, second = 'a' + rand_r(seed) % 4;
    snprintf(path, PATH_MAX, rand_r(seed) % 2 ? "%s/%c" : "%s/%c/%c", directory, first, second);
}

/* Opens the file for reading first, so that it may have been moved or deleted when it is written.
 */
static long write_by_descriptor(const char *path, uint64_t mark)
{
    int reader = open(path, O_RDONLY | O_NOFOLLOW);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", reader);
    sched_yield();
    long fd = reader < 0 ? -1 : syscall(SYS_openat, AT_FDCWD, link, O_WRONLY, 0, 0, mark);
    close(reader);
    return fd;
}

static long change(unsigned *seed, uint64_t mark)
{
    char one[PATH_MAX], other[PATH_MAX];
    pick_path(seed, one);
    pick_path(seed, other);
    int kind = rand_r(seed) % 10;
    switch (kind) {
    case 0:
        return syscall(SYS_unlinkat, AT_FDCWD, one, rand_r(seed) % 2 ? AT_REMOVEDIR : 0, 0, 0,
                       mark);
    case 1:
        return syscall(SYS_mkdirat, AT_FDCWD, one, 0755, 0, 0, mark);
    case 2:
        return syscall(SYS_linkat, AT_FDCWD, one, AT_FDCWD, other, 0, mark);
    case 3:
        return syscall(SYS_fchmodat, AT_FDCWD, one, rand_r(seed) % 2 ? 0750 : 0700, 0, 0, mark);
    case 4:
    case 5:
    case 6:
        return syscall(SYS_renameat2, AT_FDCWD, one, AT_FDCWD, other,
                       kind == 4 ? RENAME_EXCHANGE : 0, mark);
    default: {
        long fd = kind == 7 ? write_by_descriptor(one, mark)
                            : syscall(SYS_openat, AT_FDCWD, one, O_WRONLY | O_CREAT, 0644, 0, mark);
        sched_yield();
        return fd < 0 ? fd : (dprintf((int)fd, "%u", *seed), close((int)fd));
    }
    }
}

static void *work(void *seed)
{
    for (long turn; (turn = left--) > 0;)
        succeeded += change(seed, turn % 2 ? GATE_MARK : 0) == 0;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    left = strtol(argv[2], NULL, 10);
    directories = argv + 3;
    directory_count = argc - 3;
    pthread_t threads[THREADS];
    unsigned seeds[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        seeds[i] = (unsigned)strtol(argv[1], NULL, 10) * THREADS + i;
        if (pthread_create(&threads[i], NULL, work, &seeds[i]) != 0)
            return 2;
    }
    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", succeeded);
    return 0;
}
