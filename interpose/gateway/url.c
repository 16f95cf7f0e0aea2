/* Takes apart the authority of a URL: [USERINFO@]HOST[:PORT]. */
#include "interpose/gateway/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._"
#define USERINFO_CHARACTERS NAME_CHARACTERS "~%!$&'()*+,;=:@"
#define IPV6_CHARACTERS DIGITS "abcdefABCDEF:."

const char *url_read_authority(const char *text, struct authority *authority)
{
    *authority = (struct authority){0};
    size_t length = strspn(text, USERINFO_CHARACTERS);
    while (length > 0 && text[length - 1] != '@')
        length--;
    if (length > 0) {
        authority->userinfo = text;
        authority->userinfo_length = length - 1;
    }
    text += length;

    bool bracketed = *text == '[';
    text += bracketed;
    length = strspn(text, bracketed ? IPV6_CHARACTERS : NAME_CHARACTERS);
    if (length == 0 || length >= sizeof authority->host || (bracketed && text[length] != ']'))
        return NULL;
    memcpy(authority->host, text, length);
    text += length + bracketed;

    if (*text == ':' && (length = strspn(++text, DIGITS)) > 0) {
        unsigned long port = strtoul(text, NULL, 10);
        if (port == 0 || port > UINT16_MAX)
            return NULL;
        authority->port = port;
        text += length;
    }
    return *text == '\0' || *text == '/' || *text == '?' ? text : NULL;
}

size_t url_decode(const char *text, size_t length, char *bytes)
{
    size_t size = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '%' && i + 2 < length && isxdigit((unsigned char)text[i + 1]) &&
            isxdigit((unsigned char)text[i + 2])) {
            bytes[size++] = (char)strtol((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        } else {
            bytes[size++] = text[i];
        }
    }
    return size;
}
