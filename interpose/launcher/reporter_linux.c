/* Passes the supervisor's frames to the observer, with a thread for each connection. */
#include "interpose/launcher/reporter.h"

#include "interpose/inspector.h"
#include "interpose/limits/watchdog.h"
#include "interpose/observer.h"
#include "interpose/proxy/proxy.h"
#include "interpose/supervisor/lifecycle/startup_fds.h"
#include "interpose/system/thread.h"
#include "policy/base/scoped.h"

static const struct sandbox *reported;

static int report_event(struct received_frame *frame, int connection)
{
    const struct observer *observer = reported->observer;
    struct received_event received;
    wire_event(&frame->reader, reported->policy, &received);
    __attribute__((unused)) scoped_free void *storage = received.storage;
    if (frame->reader.failed)
        return ANSWER_FAILED;
    if (frame->kind == FRAME_ASK)
        return (int)observer->ask(observer->context, &received.event, connection);
    observer->decided(observer->context, &received.event);
    return 0;
}

static int start_proxy(void)
{
    const struct inspector *inspector = reported->inspector;
    return inspector ? inspector->start_proxy(inspector->context) : proxy_start_process();
}

/* Returns the answer's result, and may set a descriptor to go with it. */
static int dispatch(struct received_frame *frame, int connection, int *fd)
{
    const struct observer *observer = reported->observer;
    if (frame->kind == FRAME_DECIDED || frame->kind == FRAME_ASK)
        return report_event(frame, connection);
    const char *text = wire_string(&frame->reader);
    pid_t caller = (pid_t)wire_number(&frame->reader);
    if (observer->concerns)
        observer->concerns(observer->context, caller);
    if (frame->kind == FRAME_QUERY || frame->kind == FRAME_START_PROXY) {
        *fd = frame->kind == FRAME_QUERY ? observer->query(observer->context, text) : start_proxy();
        return *fd < 0 ? *fd : 0;
    }
    if (frame->kind == FRAME_GIT_FILE)
        observer->made_git_file(observer->context, text);
    else if (frame->kind == FRAME_NOTICE)
        observer->notice(observer->context, text);
    else if (frame->kind == FRAME_UNSAVED && observer->unsaved)
        observer->unsaved(observer->context, text, (int)wire_number(&frame->reader));
    else if (frame->kind == FRAME_JOURNAL_GREW && observer->journal_grew)
        observer->journal_grew(observer->context);
    return 0;
}

static void answer(struct received_frame *frame, int connection)
{
    scoped_fd int fd = -1;
    int result = dispatch(frame, connection, &fd);
    if (connection >= 0)
        frame_send_number(connection, FRAME_ANSWER, result, fd);
}

static void *serve_connection(void *argument)
{
    scoped_fd int connection = (int)(intptr_t)argument;
    scoped_frame struct received_frame frame = RECEIVED_FRAME_INIT;
    while (frame_receive(connection, &frame) == 0)
        answer(&frame, connection);
    return NULL;
}

int reporter_finish(const struct observer *observer, int status)
{
    status = observer->finished(observer->context, watchdog_status(status), false);
    observer->closed(observer->context);
    return status;
}

/* Returns false after the last frame. */
static bool handle_frame(struct received_frame *frame, int launcher)
{
    static bool lingers;
    const struct observer *observer = reported->observer;
    if (reported->inspector && (frame->kind == FRAME_LINGERS || frame->kind == FRAME_FINISHED))
        reported->inspector->settle(reported->inspector->context);
    switch (frame->kind) {
    case FRAME_CONNECTION:
        if (thread_start(serve_connection, (void *)(intptr_t)frame->fd) == 0)
            scoped_take(&frame->fd);
        return true;
    case FRAME_STOPPED:
        frame_send_number(launcher, FRAME_STOPPED, (int)wire_number(&frame->reader), -1);
        return true;
    case FRAME_LINGERS: {
        int status = observer->finished(observer->context,
                                        watchdog_status((int)wire_number(&frame->reader)), true);
        lingers = true;
        startup_fds_silence(STDERR_FILENO);
        frame_send_number(launcher, FRAME_LINGERS, status, -1);
        return true;
    }
    case FRAME_FINISHED:
        if (lingers)
            observer->closed(observer->context);
        else
            frame_send_number(launcher, FRAME_FINISHED,
                              reporter_finish(observer, (int)wire_number(&frame->reader)), -1);
        return false;
    case FRAME_ASK: /* on the main socket, where nobody waits for an answer */
        return true;
    default:
        answer(frame, -1);
        return true;
    }
}

void reporter_main(const struct sandbox *sandbox, int supervisor, int launcher,
                   struct received_frame *first)
{
    reported = sandbox;
    setpgid(0, 0);
    if (sandbox->inspector)
        sandbox->inspector->watch(sandbox->inspector->context);
    scoped_frame struct received_frame frame = RECEIVED_FRAME_INIT;
    for (bool more = !first || handle_frame(first, launcher); more;)
        more = frame_receive(supervisor, &frame) == 0 && handle_frame(&frame, launcher);
}
