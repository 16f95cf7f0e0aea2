/*
 * cordon-tls: the proxy of a run with a secret or an [http] rule. It is the ordinary proxy,
 * confined in the same way, but reads the requests to those hosts. It is a program of its own so
 * that cordon does not load OpenSSL.
 */
#include "interpose/proxy/inspect/authority.h"
#include "interpose/proxy/inspect/inject.h"
#include "interpose/proxy/inspect/keeper.h"
#include "interpose/proxy/inspect/request.h"
#include "interpose/proxy/inspect/roots.h"
#include "interpose/proxy/inspect/tls.h"
#include "interpose/proxy/inspect/tunnel.h"
#include "interpose/proxy/proxy.h"
#include "interpose/wire/frame.h"
#include "policy/base/scoped.h"

#include <signal.h>

static bool forward(struct exchange *exchange)
{
    if (route_is_inspected(&exchange->route))
        return request_serve(exchange);
    request_report_stand_ins(exchange);
    return exchange_forward(exchange);
}

static bool set_up(X509 *authority)
{
    static struct received_frame setup = RECEIVED_FRAME_INIT; /* it holds the stand-ins */
    if (frame_receive(KEEPER_FD, &setup) < 0)
        return false;
    roots_add_authority(authority);
    for (int kind = 0; kind < ROOTS_KINDS; kind++) {
        size_t size = 0;
        const char *text = wire_bytes(&setup.reader, &size);
        if (text)
            roots_add(kind, text, size);
    }
    inject_set_stand_ins(wire_list(&setup.reader));

    struct frame answer;
    frame_start(&answer, FRAME_ANSWER);
    for (int file = 0; file < TRUST_FILES; file++) {
        struct buffer contents = {0};
        roots_write(file, &contents);
        wire_put_bytes(&answer.writer, contents.data, contents.size);
        answer.bytes.failed |= contents.failed || setup.reader.failed;
        free(contents.data);
    }
    return frame_send(&answer, KEEPER_FD, -1) == 0;
}

int main(void)
{
    static const struct exchange_handlers handlers = {forward, tunnel_serve};
    signal(SIGPIPE, SIG_IGN); /* OpenSSL sends with write */
    X509 *authority = tls_prepare() ? authority_create() : NULL;
    if (!authority || proxy_confine() < 0 || !set_up(authority))
        _exit(1);
    proxy_serve(STDIN_FILENO, &handlers);
    _exit(0);
}
