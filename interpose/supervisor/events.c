/*
 * Sends the supervisor's events. Each frame that is answered has a connection to itself while it
 * waits, so a question that takes a minute blocks no other thread.
 */
#include "interpose/supervisor/events.h"

#include "policy/base/scoped.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/socket.h>

static struct {
    pthread_mutex_t lock; /* for writing to `socket`, and for all that follows */
    int socket;
    const pid_t *program;
    bool started;
    int idle[8]; /* connections that are not in use */
    size_t idle_count;
} events = {.lock = PTHREAD_MUTEX_INITIALIZER};

_Thread_local pid_t events_caller;

void events_open(int socket, const pid_t *program)
{
    events.socket = socket;
    events.program = program;
}

static void lock(void)
{
    pthread_mutex_lock(&events.lock);
    if (!events.started)
        frame_send_number(events.socket, FRAME_STARTED, *events.program, -1);
    events.started = true;
}

void events_start(void)
{
    lock();
    pthread_mutex_unlock(&events.lock);
}

void events_status(enum frame_kind kind, int value)
{
    lock();
    frame_send_number(events.socket, kind, value, -1);
    pthread_mutex_unlock(&events.lock);
}

/* Returns a connection for the frame, or sends it on the main socket and returns -1. With no
 * descriptor to spare, a late message is better than none. */
static int take_connection(struct frame *frame)
{
    int ends[2] = {-1, -1};
    lock();
    if (events.idle_count > 0) {
        ends[0] = events.idle[--events.idle_count];
    } else if (frame_socket_pair(ends) == 0) {
        frame_send_number(events.socket, FRAME_CONNECTION, 0, ends[1]);
        close(ends[1]);
    } else {
        ends[0] = -1;
        frame_send(frame, events.socket, -1);
    }
    pthread_mutex_unlock(&events.lock);
    return ends[0];
}

/* Sends a frame and waits for the answer. Returns 0 or -errno. A signal shuts the connection down,
 * which cancels a question: the answer still comes, and is ANSWER_NONE unless one was ready. */
static int exchange(struct frame *frame, struct received_frame *answer)
{
    scoped_fd int connection = take_connection(frame);
    int error = connection < 0 ? -EMFILE : frame_send(frame, connection, -1);
    bool cancelled = false;
    while (!error && (error = frame_receive(connection, answer)) == -EINTR) {
        cancelled = true;
        error = (int)or_errno(shutdown(connection, SHUT_WR));
    }
    pthread_mutex_lock(&events.lock);
    if (!error && !cancelled && events.idle_count < COUNT(events.idle))
        events.idle[events.idle_count++] = scoped_take(&connection);
    pthread_mutex_unlock(&events.lock);
    return error;
}

static int exchange_event(enum frame_kind kind, const struct event *event,
                          struct received_frame *answer)
{
    struct frame frame;
    frame_start(&frame, kind);
    wire_put_event(&frame.writer, event);
    return exchange(&frame, answer);
}

/* Returns the descriptor that came with the answer, or else the answer's result. */
static int exchange_text(enum frame_kind kind, const char *text)
{
    struct frame frame;
    frame_start(&frame, kind);
    wire_put_string(&frame.writer, text);
    wire_put_number(&frame.writer, (uint64_t)events_caller);
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    int error = exchange(&frame, &answer);
    if (error || answer.fd >= 0)
        return error ? error : scoped_take(&answer.fd);
    return (int)wire_number(&answer.reader) ?: -EMFILE;
}

void events_decided(const struct event *event)
{
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    exchange_event(FRAME_DECIDED, event, &answer);
}

enum answer events_ask(const struct event *event)
{
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    int error = exchange_event(FRAME_ASK, event, &answer);
    return error ? ANSWER_FAILED : (enum answer)wire_number(&answer.reader);
}

int events_query(const char *question)
{
    return exchange_text(FRAME_QUERY, question);
}

int events_start_proxy(void)
{
    return exchange_text(FRAME_START_PROXY, "");
}

void events_git_file(const char *path)
{
    exchange_text(FRAME_GIT_FILE, path);
}

void events_unsaved(const char *path, int error)
{
    struct frame frame;
    frame_start(&frame, FRAME_UNSAVED);
    wire_put_string(&frame.writer, path);
    wire_put_number(&frame.writer, (uint64_t)events_caller);
    wire_put_number(&frame.writer, (uint64_t)error);
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    exchange(&frame, &answer);
}

void events_journal_grew(void)
{
    exchange_text(FRAME_JOURNAL_GREW, "");
}

void events_notice(const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    exchange_text(FRAME_NOTICE, text);
}
