/* The proxy's side of its exchanges with the keeper. */
#include "interpose/proxy/inspect/keeper.h"

#include "interpose/wire/frame.h"
#include "policy/base/scoped.h"

#include <pthread.h>
#include <stdarg.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int ask(struct frame *frame, struct received_frame *answer)
{
    pthread_mutex_lock(&lock);
    int error = frame_send(frame, KEEPER_FD, -1) ?: frame_receive(KEEPER_FD, answer);
    pthread_mutex_unlock(&lock);
    return error ? error : (int)wire_number(&answer->reader);
}

int keeper_ask_secret(size_t index, enum sighting sighting, const struct proxy_target *target,
                      char **value)
{
    struct frame frame;
    frame_start(&frame, FRAME_SECRET);
    wire_put_number(&frame.writer, index);
    wire_put_number(&frame.writer, sighting);
    wire_put_string(&frame.writer, target->host);
    wire_put_number(&frame.writer, target->port);
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    int error = ask(&frame, &answer);
    const char *given = error ? NULL : wire_optional_string(&answer.reader);
    *value = given ? strdup(given) : NULL;
    return given && !*value ? -ENOMEM : error;
}

void keeper_notice(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct frame frame;
    frame_start(&frame, FRAME_NOTICE);
    wire_put_string(&frame.writer, text);
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    ask(&frame, &answer);
}

void keeper_count_handshake(int change)
{
    pthread_mutex_lock(&lock);
    frame_send_number(KEEPER_FD, FRAME_HANDSHAKE, change, -1);
    pthread_mutex_unlock(&lock);
}
