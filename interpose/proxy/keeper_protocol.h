/*
 * What the proxy that opens TLS and its keeper, in the reporter, say to each other. The keeper has
 * the secrets and can write files. The supervisor takes no part.
 *
 * FRAME_SETUP      to the proxy: three byte strings of PEM, in the order of enum roots_kind, and
 * the list of stand-ins. The answer has a byte string for each enum trust_file. FRAME_SECRET
 * stand-in's index, enum sighting, host, port. The answer is 0 with the value, 0 with NULL if the
 * stand-in is to go on as it is, or -errno. FRAME_NOTICE     text; answered FRAME_HANDSHAKE  1 when
 * one with a client starts, and -1 when it is known how that went
 */
#pragma once

#define TLS_PROXY_PROGRAM "lib/cordon/cordon-tls"

/* A shorter value is not taken out of replies: it would be found in data that just happens to hold
 * it. */
#define ECHO_SHORTEST 8

enum roots_kind {
    ROOTS_UPSTREAM, /* what servers are verified against; clients get them too */
    ROOTS_CLIENT,   /* for clients alone, since a command could have written them */
    ROOTS_NODE,     /* the user's NODE_EXTRA_CA_CERTS */
    ROOTS_KINDS,
};

enum trust_file {
    TRUST_BUNDLE, /* the authority and all roots */
    TRUST_EXTRA,  /* the authority and ROOTS_NODE */
    TRUST_JAVA,   /* the bundle, as a key store */
    TRUST_FILES,
};

/* How a stand-in is about to travel. */
enum sighting {
    SIGHTING_CREDENTIAL, /* in an authentication header, on a connection fit for a secret */
    SIGHTING_MISPLACED,  /* in the URL or another header */
    SIGHTING_PLAIN,      /* over plain HTTP, to another machine */
    SIGHTING_INSIDE,     /* to a server of the sandbox */
    SIGHTING_KINDS,
};
