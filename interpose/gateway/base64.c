/* Base64, as in Basic authentication. */
#include "interpose/gateway/base64.h"

#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct text *text, const void *bytes, size_t size)
{
    const unsigned char *plain = bytes;
    for (size_t i = 0; i < size; i += 3) {
        unsigned group = 0;
        for (size_t k = 0; k < 3; k++)
            group = group << 8 | (i + k < size ? plain[i + k] : 0);
        for (size_t k = 0; k < 4; k++)
            text_add_bytes(text, i + k <= size ? &digits[group >> (18 - 6 * k) & 63] : "=", 1);
    }
}

bool base64_decode(struct text *text, const char *encoded, size_t length)
{
    unsigned group = 0, bits = 0;
    while (length > 0 && encoded[length - 1] == '=')
        length--;
    for (size_t i = 0; i < length; i++) {
        const char *digit = memchr(digits, encoded[i], sizeof digits - 1);
        if (!digit)
            return false;
        group = (group & 0xff) << 6 | (unsigned)(digit - digits);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            text_add_bytes(text, &(char){(char)(group >> bits & 0xff)}, 1);
        }
    }
    return true;
}
