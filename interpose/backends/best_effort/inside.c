/* Lets the cordon command, run inside the sandbox, reach the collector. */
#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/backends/best_effort/collector_message.h"
#include "policy/base/scoped.h"

bool best_effort_is_inside(void)
{
    const char *path = getenv(COLLECTOR_VARIABLE);
    return path && access(path, F_OK) == 0;
}

static int connect_plainly(int fd, const struct sockaddr *address, socklen_t length)
{
    return connect(fd, address, length);
}

static int query(const char *question, int *fd)
{
    const char *path = getenv(COLLECTOR_VARIABLE);
    if (!path)
        return -EBADF;
    struct collector_message message;
    collector_message_start(&message, path, COLLECTOR_QUERY, connect_plainly);
    wire_put_string(&message.writer, question);
    return collector_message_finish(&message, fd);
}

bool best_effort_is_auditing(void)
{
    scoped_fd int policy = -1;
    int reply = query("policy", &policy);
    return reply < 0 ? best_effort_is_inside() : reply & COLLECTOR_AUDITS;
}

int best_effort_query(const char *question)
{
    int fd = -1, reply = query(question, &fd);
    if (reply < 0)
        return reply;
    return fd < 0 ? -EMFILE : fd;
}
