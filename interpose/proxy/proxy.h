/*
 * An HTTP and CONNECT proxy for programs that resolve names by themselves. It parses what the
 * sandbox sends, so it runs in a process of its own that can use only the sockets that it is
 * handed.
 */
#pragma once

struct exchange_handlers;

/* The name under which the cordon program is the proxy. */
#define PROXY_PROGRAM_NAME "cordon-proxy"

/* Each returns a socket for the gateway, or -errno. The second is for back ends that have no
 * supervisor to protect: the proxy then runs on threads of the calling process. */
int proxy_start_process(void);
int proxy_start_thread(void);

/* Starts another program as the proxy, with `extra` as its standard output. */
int proxy_start_program(const char *path, int extra);

/* The proxy's process: confines itself, and serves the gateway on its standard input. */
int proxy_main(void);
int proxy_confine(void); /* 0 or -errno */

/* Serves connections until the gateway closes the socket. */
void proxy_serve(int gateway, const struct exchange_handlers *handlers);
