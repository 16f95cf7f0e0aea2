/*
 * Feeds the code that rewrites requests and replies: the input is a request, a reply, and the start
 * of a TLS connection. This file stands in for the keeper, with one secret.
 */
#include "interpose/gateway/base64.h"
#include "interpose/proxy/forward.h"
#include "interpose/proxy/inspect/hello.h"
#include "interpose/proxy/inspect/inject.h"
#include "interpose/proxy/inspect/keeper.h"
#include "interpose/proxy/inspect/reframe.h"
#include "policy/base/scoped.h"

#include <string.h>
#include <strings.h>

#define INPUT_LIMIT 4096 /* so that all of it fits in a socket's buffer */
#define STAND_IN "standin-standin"
#define VALUE "the~real~value~is~longer"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct stream input = {.fd = -1}, output = {.fd = -1};
static struct http_message message, before;

int keeper_ask_secret(size_t index, enum sighting sighting, const struct proxy_target *target,
                      char **value)
{
    (void)target;
    *value = index == 0 && sighting == SIGHTING_CREDENTIAL ? strdup(VALUE) : NULL;
    return 0;
}

static bool holds(const void *bytes, size_t size, const char *text)
{
    return size > 0 && memmem(bytes, size, text, strlen(text));
}

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool read_head(struct http_message *read, int type, const void *data, size_t size)
{
    stream_reset(&input, -1);
    memcpy(input.data, data, size);
    input.end = size;
    input.ended = true;
    http_start(read, type);
    return http_read_head(read, &input, -1) == 0;
}

/* The same fields must come out, and only one that names a credential may have changed. */
static void check_fields(bool may_change)
{
    struct http_field old = {0}, new = {0};
    while (http_next_field(&before, &old)) {
        require(http_next_field(&message, &new) &&
                new.name_length == old.name_length &&memcmp(new.name, old.name, old.name_length) ==
                    0);
        if (new.value_length == old.value_length &&
            memcmp(new.value, old.value, old.value_length) == 0)
            continue;
        scoped_free char *name = strndup(new.name, new.name_length);
        require(may_change &&
                (strcasestr(name, "auth") || strcasestr(name, "token") || strcasestr(name, "api")));
        char space[2 * HEAD_LIMIT];
        struct text plain = text_start(space, sizeof space);
        require(holds(new.value, new.value_length, VALUE) ||
                (base64_decode(&plain, new.value + strlen("Basic "),
                               new.value_length - strlen("Basic ")) &&
                 holds(plain.data, plain.length, VALUE)));
    }
    require(!http_next_field(&message, &new));
}

static void inject(const uint8_t *data, size_t size, enum sighting connection)
{
    __attribute__((cleanup(echoes_release))) struct echoes echoes = {0};
    if (!read_head(&before, HTTP_REQUEST, data, size) ||
        !read_head(&message, HTTP_REQUEST, data, size))
        return;
    require(inject_request(&message, &(struct proxy_target){"a.test", 443, true}, connection,
                           &echoes) == 0);
    require(memcmp(message.url, before.url, before.url_length) == 0);
    check_fields(connection == SIGHTING_CREDENTIAL);
}

/* Returns false unless the input is a whole reply. Otherwise `body` is that of the reply sent on.
 */
static bool relay_reply(const uint8_t *data, size_t size, size_t piece, struct buffer *body)
{
    static char sent[STREAM_BUFFER_SIZE];
    __attribute__((cleanup(echoes_release))) struct echoes echoes = {0};
    __attribute__((cleanup(reframer_release))) struct reframer reframer = {.message = &message,
                                                                           .echoes = &echoes};
    int pair[2];
    require(echoes_add(&echoes, VALUE, STAND_IN) && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    scoped_fd int client = pair[1];
    stream_reset(&output, pair[0]);
    http_start(&message, HTTP_RESPONSE);
    struct flow flow = reframer_flow(&reframer, &input, &output);
    size_t length = 0;
    for (size_t at = 0, step = 1; !flow.complete && step > 0; at += step) {
        step = size - at < piece ? size - at : piece;
        ssize_t used = flow.measure(&flow, (const char *)data + at, step);
        if (used < 0)
            return false;
        require((size_t)used == step || flow.complete);
        ssize_t got = recv(client, sent + length, sizeof sent - length, MSG_DONTWAIT);
        length += got > 0 ? got : 0;
    }
    if (!flow.complete)
        return false;
    if (reframer.output.size > 0)
        memcpy(sent + length, reframer.output.data, reframer.output.size);
    if (!read_head(&before, HTTP_RESPONSE, sent, length + reframer.output.size))
        return false;
    require(!holds(sent, input.start, VALUE));
    before.body = body;
    if (!before.complete && input.start < input.end)
        http_measure(&(struct flow){.context = &before}, input.data + input.start,
                     input.end - input.start);
    require(!holds(body->data, body->size, VALUE));
    return true;
}

/* However a reply is cut into pieces, the same body must come out. */
static void check_reply(const uint8_t *data, size_t size)
{
    struct buffer whole = {0}, pieces = {0};
    if (relay_reply(data, size, size, &whole) && relay_reply(data, size, 1 + size % 7, &pieces))
        require(whole.size == pieces.size &&
                (whole.size == 0 || memcmp(whole.data, pieces.data, whole.size) == 0));
    free(whole.data);
    free(pieces.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const stand_ins[] = {STAND_IN, NULL};
    char name[HOST_NAME_SIZE];
    if (size == 0 || size > INPUT_LIMIT)
        return 0;
    inject_set_stand_ins(stand_ins);
    inject(data, size, SIGHTING_CREDENTIAL);
    inject(data, size, SIGHTING_PLAIN);
    check_reply(data, size);
    hello_server_name((const char *)data, size, name);
    return 0;
}
