/* Keeps count of the programs that ran without the hooks, so that no run looks cleaner than it was.
 */
#include "interpose/backends/best_effort/hook_coverage.h"

#include "interpose/backends/best_effort/system.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

#define MOST_INTERPRETERS 4

static atomic_long awaited;

static enum visibility look_at(const struct observer *observer, const char *path, int depth)
{
    char head[4096];
    scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return NO_PROGRAM;
    ssize_t size = pread(fd, head, sizeof head - 1, 0);
    if (size > 2 && memcmp(head, "#!", 2) == 0 && depth < MOST_INTERPRETERS) {
        head[size] = '\0';
        char *interpreter = head + 2 + strspn(head + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        return look_at(observer, interpreter, depth + 1);
    }
    enum visibility visibility = size < 0 ? VISIBLE_NEVER : system_visibility(fd, head, size);
    if (visibility == VISIBLE_NEVER)
        observer->unseen(observer->context, path);
    return visibility;
}

void hook_coverage_expect(const struct observer *observer, const char *path)
{
    awaited += look_at(observer, path, 0) == VISIBLE;
}

void hook_coverage_arrive(void)
{
    awaited--;
}

void hook_coverage_conclude(const struct observer *observer)
{
    if (awaited > 0)
        observer->unseen(observer->context, "a program");
}
