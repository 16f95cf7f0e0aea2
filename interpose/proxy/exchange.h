/* Serves one client of the proxy, a request at a time. */
#pragma once

#include "interpose/proxy/http.h"

struct exchange {
    struct route route;
    bool diverted; /* the client believes that it has connected to the server itself */
    struct stream client;
    struct stream server;
    struct http_message request;
    struct http_message response;
};

/* What is done once the server has been reached. */
struct exchange_handlers {
    /* Passes the request and its response on. True if the client may send another. */
    bool (*forward)(struct exchange *exchange);
    void (*tunnel)(struct exchange *exchange);
};

/* The handlers that pass everything on unseen. */
bool exchange_forward(struct exchange *exchange);
void exchange_tunnel(struct exchange *exchange);
extern const struct exchange_handlers exchange_plain;

/* `gateway` is a socket for this client alone. `diverted` is where a client that knows of no proxy
 * was going, or NULL. Closes `client`. */
void exchange_serve(int gateway, int client, const struct proxy_target *diverted,
                    const struct exchange_handlers *handlers);

/* Reads a request's head. If that fails, the client has been told why. */
bool exchange_read_request(struct exchange *exchange, const char *if_malformed);

/* Connects anew. Returns 0, or a -errno that exchange_refuse_route can put in words. */
int exchange_connect(struct exchange *exchange, const struct proxy_target *target);

/* Each ends the connection with a reply. */
void exchange_refuse(struct exchange *exchange, int status, const char *reason);
void exchange_refuse_route(struct exchange *exchange, int error);
