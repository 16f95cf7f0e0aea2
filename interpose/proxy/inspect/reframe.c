/* Passes a body on in chunks of the proxy's own making. */
#include "interpose/proxy/inspect/reframe.h"

#include "interpose/proxy/forward.h"
#include "policy/base/scoped.h"

#include <string.h>

/* Returns how many bytes belong to the heads of a response, each of which it sends, or -1. */
static ssize_t pass_heads(struct flow *flow, const char *bytes, size_t size)
{
    struct reframer *reframer = flow->context;
    struct http_message *response = reframer->message;
    size_t done = 0;
    while (done < size && !response->has_head) {
        ssize_t used = http_parse_head(response, bytes + done, size - done);
        if (used < 0)
            return -1;
        done += used;
        if (!response->has_head)
            continue;
        echoes_replace(reframer->echoes, response->url, response->url_length);
        echoes_replace(reframer->echoes, response->fields, response->fields_length);
        if (!http_send_response_head(response, flow->to))
            return -1;
        http_skip_interim(response);
    }
    return (ssize_t)done;
}

static void add_output(struct reframer *reframer, size_t size)
{
    struct buffer *body = &reframer->body, *output = &reframer->output;
    bool chunked = reframer->message->chunked;
    char line[32];
    if (!chunked && size > 0 && output->size == 0 && !output->failed) {
        /* The buffers change places, so that only what is held back is copied. */
        struct buffer whole = *body;
        *body = *output;
        *output = whole;
        output->size = size;
        buffer_add(body, whole.data + size, whole.size - size);
        output->failed = body->failed;
    } else if (size > 0) {
        buffer_add(output, line, chunked ? snprintf(line, sizeof line, "%zx\r\n", size) : 0);
        buffer_add(output, body->data, size);
        buffer_add(output, "\r\n", chunked ? 2 : 0);
        memmove(body->data, body->data + size, body->size -= size);
    }
    if (chunked && reframer->message->complete)
        buffer_add(output, "0\r\n\r\n", 5);
}

static ssize_t measure(struct flow *flow, const char *bytes, size_t size)
{
    struct reframer *reframer = flow->context;
    struct http_message *message = reframer->message;
    struct buffer *body = &reframer->body;
    ssize_t heads = pass_heads(flow, bytes, size);
    flow->complete = message->has_head && message->complete;
    if (heads < 0 || !message->has_head || flow->complete || (heads > 0 && (size_t)heads == size))
        return heads;

    struct flow parsed = {.context = message};
    message->body = body;
    ssize_t used = http_measure(&parsed, bytes + heads, size - heads);
    message->body = NULL;
    if (used < 0 || body->failed)
        return -1;
    flow->complete = message->complete;
    echoes_replace(reframer->echoes, body->data, body->size);
    add_output(reframer, body->size - (flow->complete ? 0
                                                      : echoes_undecided(reframer->echoes,
                                                                         body->data, body->size)));
    return reframer->output.failed ? -1 : heads + used;
}

struct flow reframer_flow(struct reframer *reframer, struct stream *from, struct stream *to)
{
    return (struct flow){from,
                         to,
                         measure,
                         reframer,
                         .complete = reframer->message->complete,
                         .rewritten = &reframer->output};
}

void reframer_release(struct reframer *reframer)
{
    free(reframer->body.data);
    free(reframer->output.data);
}
