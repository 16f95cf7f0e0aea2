/* The proxy's side of its exchanges with the gateway. */
#include "interpose/proxy/route.h"

#include "interpose/wire/frame.h"
#include "policy/base/scoped.h"

#include <string.h>

int route_open(struct route *route, const struct proxy_target *target)
{
    struct frame frame;
    frame_start(&frame, FRAME_DIAL);
    wire_put_string(&frame.writer, target->host);
    wire_put_number(&frame.writer, target->port);
    wire_put_number(&frame.writer, target->tunnel);
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    int error = frame_send(&frame, route->gateway, -1) ?: frame_receive(route->gateway, &answer)
                                                       ?: (int)wire_number(&answer.reader);
    route->target = *target;
    route->traits = (unsigned)wire_number(&answer.reader);
    route->chained = wire_number(&answer.reader);
    snprintf(route->authorization, sizeof route->authorization, "%s", wire_string(&answer.reader));
    return error ? error : answer.fd < 0 ? -EMFILE : scoped_take(&answer.fd);
}

bool route_leads_to(const struct route *route, const struct proxy_target *target)
{
    return !target->tunnel && !route->target.tunnel && route->target.port == target->port &&
           strcmp(route->target.host, target->host) == 0;
}

bool route_authorize_again(const struct route *route)
{
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    return frame_send_number(route->gateway, FRAME_DIAL_AGAIN, 0, -1) == 0 &&
           frame_receive(route->gateway, &answer) == 0 && wire_number(&answer.reader) == 0;
}

bool route_authorize_request(const struct route *route, const char *method, const char *path)
{
    struct frame frame;
    frame_start(&frame, FRAME_REQUEST);
    wire_put_string(&frame.writer, method);
    wire_put_string(&frame.writer, path);
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    return frame_send(&frame, route->gateway, -1) == 0 &&
           frame_receive(route->gateway, &answer) == 0 && wire_number(&answer.reader) == 0 &&
           !answer.reader.failed;
}
