/* What a back end is given for a run with a secret or an [http] rule: a proxy that opens TLS. */
#pragma once

/* The callbacks are for the process that the observer moves to, with every signal blocked. */
struct inspector {
    void *context;
    /* NAME=VALUE strings, ending in NULL, that make clients trust the proxy. Opening one of the
     * files that they name blocks until `watch` has been called. */
    const char *const *variables;
    void (*watch)(void *context);
    /* Returns a socket for the gateway, or -errno. */
    int (*start_proxy)(void *context);
    /* The program has ended. Waits a moment if the proxy may be about to explain why. */
    void (*settle)(void *context);
};
