/* Passes messages on with their heads made afresh, so that the other side reads what the proxy did.
 */
#pragma once

#include "interpose/proxy/http.h"

/* Where a request wants to go. False unless it is a CONNECT or has a whole http:// URL. */
bool http_target(const struct http_message *request, struct proxy_target *target);

/* The path and query of a request whose URL is whole or starts with a slash. Not terminated. */
const char *http_path(const struct http_message *request, size_t *length);

/* Asks the user's own proxy for a tunnel to the route's target. */
bool http_send_connect(const struct route *route, struct stream *to);

bool http_send_head(const struct http_message *request, const struct route *route,
                    struct stream *to);
bool http_send_response_head(const struct http_message *response, struct stream *to);

/* As http_measure, for a response. It sends each head itself, and measures only the body. */
ssize_t http_measure_response(struct flow *flow, const char *bytes, size_t size);
