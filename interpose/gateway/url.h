/* Takes apart the authority of a URL: [USERINFO@]HOST[:PORT]. */
#pragma once

#include "interpose/system/resolver.h"

struct authority {
    const char *userinfo; /* in the text given; NULL if there is none */
    size_t userinfo_length;
    char host[HOST_NAME_SIZE]; /* without brackets */
    uint16_t port;             /* 0 if none is given */
};

/* Returns the path and query that follow the authority, or NULL if it is malformed. */
const char *url_read_authority(const char *text, struct authority *authority);

/* Decodes each %XX into `bytes`, which may be `text`, and returns their number. */
size_t url_decode(const char *text, size_t length, char *bytes);
