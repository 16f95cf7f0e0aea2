/* Puts TLS on the proxy's streams. Both sides are offered HTTP/1.1 alone. */
#pragma once

#include "interpose/proxy/stream.h"

/* Before the process is confined, since OpenSSL reads the system's settings. */
bool tls_prepare(void);

/* Each returns NULL, or the cause of a failure. `host` is a name as rules match it, or an address.
 */

/* Answers the ClientHello that the stream holds, with the authority's certificate for `host`. */
const char *tls_accept(struct stream *client, const char *host);

/* Succeeds only if the server proves to be `host`. Gives up if the socket `client` is reset. */
const char *tls_connect(struct stream *server, const char *host, int client);

/* The cause when a client wants another protocol, such as HTTP/2. */
extern const char tls_other_protocol[];
