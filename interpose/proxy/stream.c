/* Moves bytes over the proxy's sockets, all of which are non-blocking. */
#include "interpose/proxy/stream.h"

#include "interpose/gateway/tcp.h"
#include "policy/base/scoped.h"

#include <poll.h>

static bool must_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

void stream_reset(struct stream *stream, int fd)
{
    if (stream->transport)
        stream->transport->close(stream->session);
    stream->transport = NULL;
    scoped_close(&stream->fd);
    stream->fd = fd;
    stream->ended = false;
    stream->start = stream->cleared = stream->end = 0;
}

/* Reads into a stream whose bytes have all been used. False on an error. */
static bool refill(struct stream *stream)
{
    ssize_t size = stream->transport
                       ? stream->transport->recv(stream->session, stream->data, sizeof stream->data)
                       : recv(stream->fd, stream->data, sizeof stream->data, 0);
    if (size < 0)
        return must_wait();
    stream->start = stream->cleared = 0;
    stream->end = size;
    stream->ended = size == 0;
    return true;
}

static bool is_pending(const struct stream *stream)
{
    return stream->transport && stream->transport->pending(stream->session);
}

bool stream_is_idle(struct stream *stream)
{
    if (stream->fd < 0 || stream->start < stream->end || (is_pending(stream) && !refill(stream)))
        return false;
    return stream->start == stream->end && !stream->ended &&
           poll(&(struct pollfd){.fd = stream->fd, .events = POLLIN}, 1, 0) == 0;
}

bool stream_await(struct stream *stream, int client)
{
    while (stream->start == stream->end)
        if (stream->ended ||
            (!is_pending(stream) && tcp_await(stream->fd, POLLIN, -1, client) < 0) ||
            !refill(stream))
            return false;
    return true;
}

static ssize_t send_some(struct stream *stream, const char *bytes, size_t size)
{
    return stream->transport ? stream->transport->send(stream->session, bytes, size)
                             : send(stream->fd, bytes, size, MSG_NOSIGNAL);
}

void stream_shutdown(struct stream *stream)
{
    if (stream->transport)
        stream->transport->shutdown(stream->session);
    shutdown(stream->fd, SHUT_WR);
}

bool stream_write(struct stream *stream, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send_some(stream, bytes + done, size - done);
        if (sent >= 0)
            done += sent;
        else if (!must_wait() || tcp_await(stream->fd, POLLOUT, -1, -1) < 0)
            return false;
    }
    return true;
}

static bool has_output(const struct flow *flow)
{
    return !flow->broken &&
           (flow->rewritten ? flow->rewritten->size > 0 : flow->from->start < flow->from->cleared);
}

static bool is_over(const struct flow *flow)
{
    return flow->broken || (flow->complete && !has_output(flow));
}

/* Clears what has been read for passing on. False if the message is malformed or cut short. */
static bool clear(struct flow *flow)
{
    struct stream *from = flow->from;
    size_t size = from->end - from->cleared;
    if (flow->complete || (size == 0 && !from->ended))
        return true;
    if (!flow->measure) {
        from->cleared = from->end;
        flow->complete = from->ended;
        return true;
    }
    ssize_t length = flow->measure(flow, from->data + from->cleared, size);
    from->cleared += length > 0 ? length : 0;
    if (flow->rewritten)
        from->start = from->cleared;
    return length >= 0 && (flow->complete || !from->ended);
}

/* Even after a whole request, so that the server learns of a client that has given up. */
static bool wants_input(const struct flow *flow)
{
    return !flow->broken && !flow->from->ended && flow->from->start == flow->from->end &&
           !has_output(flow);
}

static void send_output(struct flow *flow)
{
    struct stream *from = flow->from;
    struct buffer *rewritten = flow->rewritten;
    size_t *done = rewritten ? &flow->rewritten_sent : &from->start;
    size_t end = rewritten ? rewritten->size : from->cleared;
    const char *bytes = rewritten ? rewritten->data : from->data;
    ssize_t sent = send_some(flow->to, bytes + *done, end - *done);
    flow->broken = sent < 0 && !must_wait();
    *done += sent > 0 ? sent : 0;
    if (rewritten && *done == end)
        rewritten->size = *done = 0;
}

/* Does what can be done without waiting, and says what to wait for. */
static bool advance(struct flow *flow, struct pollfd *wait)
{
    struct stream *from = flow->from;
    if ((wants_input(flow) && !refill(from)) || (!flow->broken && !clear(flow)))
        return false;
    if (has_output(flow))
        send_output(flow);
    if (from->ended && !has_output(flow) && !flow->shut_down) {
        stream_shutdown(flow->to);
        flow->shut_down = true;
    }
    if (has_output(flow))
        *wait = (struct pollfd){.fd = flow->to->fd, .events = POLLOUT};
    else
        *wait = (struct pollfd){.fd = wants_input(flow) ? from->fd : -1, .events = POLLIN};
    return true;
}

bool stream_relay(struct flow *up, struct flow *down)
{
    struct pollfd waits[2];
    for (;;) {
        /* A server may answer and hang up before it has read all, so `up` may break. */
        if (!advance(up, &waits[0]) || !advance(down, &waits[1]) || down->broken)
            return false;
        if (is_over(down) && (down->measure || is_over(up)))
            return true;
        bool ready = (wants_input(up) && is_pending(up->from)) ||
                     (wants_input(down) && is_pending(down->from));
        if (!ready && poll(waits, COUNT(waits), -1) < 0 && errno != EINTR)
            return false;
    }
}
