/* The table of shadow files. */
#include "interpose/supervisor/files/shadow.h"

#include "interpose/supervisor/resolved_path.h"
#include "interpose/system/proc.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

static struct shadow *shadows[128];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* With the lock held: the slot of that shadow, or else a free one, or else NULL. */
static struct shadow **slot_for(const char *path, pid_t writer)
{
    struct shadow **unused = NULL;
    for (struct shadow **slot = shadows; slot < shadows + COUNT(shadows); slot++) {
        if (*slot && (*slot)->writer == writer && strcmp((*slot)->path, path) == 0)
            return slot;
        unused = unused || *slot ? unused : slot;
    }
    return unused;
}

static void clear(struct shadow **slot)
{
    if (slot && *slot) {
        scoped_close(&(*slot)->fd);
        free(*slot);
        *slot = NULL;
    }
}

static void duplicate(const struct shadow *from, struct shadow *to)
{
    *to = *from;
    to->fd = from->fd < 0 ? -1 : fcntl(from->fd, F_DUPFD_CLOEXEC, 0);
}

bool shadow_add(const struct shadow *shadow)
{
    pthread_mutex_lock(&lock);
    struct shadow **slot = slot_for(shadow->path, shadow->writer);
    clear(slot);
    bool added = slot && (*slot = malloc(sizeof *shadow));
    if (added)
        duplicate(shadow, *slot);
    pthread_mutex_unlock(&lock);
    return added;
}

bool shadow_find(const char *path, pid_t writer, struct shadow *found)
{
    pthread_mutex_lock(&lock);
    struct shadow **slot = slot_for(path, writer);
    bool exists = slot && *slot;
    if (exists)
        duplicate(*slot, found);
    pthread_mutex_unlock(&lock);
    return exists;
}

bool shadow_take_finished(bool any, struct shadow *found)
{
    bool exists = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT(shadows) && !exists; i++) {
        exists = shadows[i] && (any || proc_thread_group(shadows[i]->writer) < 0);
        if (exists) {
            duplicate(shadows[i], found);
            clear(&shadows[i]);
        }
    }
    pthread_mutex_unlock(&lock);
    return exists;
}

void shadow_remove(const char *path, pid_t writer)
{
    pthread_mutex_lock(&lock);
    clear(slot_for(path, writer));
    pthread_mutex_unlock(&lock);
}

static int open_regular(int fd)
{
    struct stat status;
    bool regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    return regular ? fd_reopen(fd, O_RDONLY | O_NONBLOCK | O_CLOEXEC, 0) : -1;
}

bool shadow_same_content(int one, int other)
{
    scoped_fd int left = open_regular(one), right = open_regular(other);
    char these[4096], those[4096];
    for (ssize_t size = 1; size > 0;) {
        size = read(left, these, sizeof these);
        if (size < 0 || read(right, those, sizeof those) != size ||
            memcmp(these, those, (size_t)size) != 0)
            return false;
    }
    return true;
}
