/* Reads the start of a TLS connection (RFC 8446, 4.1.2; RFC 6066, 3). */
#include "interpose/proxy/inspect/hello.h"

#include "interpose/system/resolver.h"

#include <string.h>

enum { HANDSHAKE_RECORD = 22, SERVER_NAME_EXTENSION = 0 };
/* The record's and the handshake's headers, the version and the random bytes. */
enum { FIXED_PART = 5 + 4 + 2 + 32 };

struct span {
    const unsigned char *at;
    size_t left;
};

/* Takes as many of the bytes as there are. */
static struct span take(struct span *span, size_t size)
{
    struct span taken = {span->at, size < span->left ? size : span->left};
    span->at += taken.left;
    span->left -= taken.left;
    return taken;
}

static size_t take_number(struct span *span, size_t width)
{
    struct span digits = take(span, width);
    size_t number = 0;
    for (size_t i = 0; i < digits.left; i++)
        number = number << 8 | digits.at[i];
    return number;
}

static struct span take_vector(struct span *span, size_t width)
{
    return take(span, take_number(span, width));
}

bool hello_is_tls(const char *bytes, size_t size)
{
    return size > 0 && bytes[0] == HANDSHAKE_RECORD;
}

bool hello_server_name(const char *bytes, size_t size, char name[HOST_NAME_SIZE])
{
    struct span hello = {(const unsigned char *)bytes, size};
    take(&hello, FIXED_PART);
    take_vector(&hello, 1); /* the session's id */
    take_vector(&hello, 2); /* cipher suites */
    take_vector(&hello, 1); /* compression methods */
    for (struct span extensions = take_vector(&hello, 2); extensions.left > 0;) {
        size_t type = take_number(&extensions, 2);
        struct span extension = take_vector(&extensions, 2);
        if (type != SERVER_NAME_EXTENSION)
            continue;
        take(&extension, 3); /* the list's length, and the first name's type */
        size_t length = take_number(&extension, 2);
        char given[HOST_NAME_SIZE] = "";
        if (length > extension.left || length >= sizeof given)
            return false;
        memcpy(given, extension.at, length);
        return host_normalize(given, name);
    }
    return false;
}
