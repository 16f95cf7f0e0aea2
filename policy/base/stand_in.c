/* A stand-in is computed without the secret, so only its length and its issuer's prefix show. */
#include "policy/base/stand_in.h"

#include "policy/base/hash.h"

/* Clients choose how to send a token by these. A longer one comes before its own start. */
static const char *const prefixes[] = {
    "ghp_",     "gho_",     "ghu_",      "ghs_",        "ghr_",          "github_pat_",
    "glpat-",   "npm_",     "pypi-",     "hf_",         "sk-ant-api03-", "sk-ant-oat01-",
    "sk-ant-",  "sk-proj-", "sk-or-v1-", "sk-svcacct-", "sk-",           "sk_live_",
    "sk_test_", "rk_live_", "rk_test_",  "whsec_",      "xoxb-",         "xoxp-",
    "xapp-",    "AIza",     "AKIA",      "ASIA",
};

enum { LEAST_AFTER_PREFIX = 12 }; /* with less, the start is likely part of a password */

size_t stand_in_prefix(const char *value, size_t length)
{
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        size_t size = strlen(prefixes[i]);
        if (length >= size + LEAST_AFTER_PREFIX && memcmp(value, prefixes[i], size) == 0)
            return size;
    }
    return 0;
}

/* Spreads each bit over all the others, as SplitMix64 does. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

void stand_in_write(const struct stand_in_seed *seed, const char *name, const char *value,
                    size_t length, char *out)
{
    static const char symbols[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    size_t at = stand_in_prefix(value, length);
    memmove(out, value, at);
    uint64_t start = hash_add(seed->words[0], name, strlen(name));
    for (; at < length; at++)
        out[at] = symbols[mix(mix(start + at) ^ seed->words[1]) % (sizeof symbols - 1)];
}

/* A password is often pasted in with its `@`, `/` or `#` unencoded, so it runs to the URL's last
 * `@`. Digits and then a slash are a port and a path instead. */
static bool find_in_url(const char *url, size_t length, size_t *start, size_t *password_length)
{
    size_t colon = 0, end = length;
    while (colon < length && !strchr(":/?#[", url[colon]))
        colon++;
    if (colon == length || url[colon] != ':')
        return false;
    size_t digits = colon + 1;
    while (digits < length && url[digits] >= '0' && url[digits] <= '9')
        digits++;
    if (digits > colon + 1 && digits < length && strchr("/?#,", url[digits]))
        return false;
    while (end > colon && url[end - 1] != '@')
        end--;
    *start = colon + 1;
    *password_length = end > *start ? end - 1 - *start : 0;
    return *password_length > 0;
}

static bool starts_url(const char *text, size_t length)
{
    return length >= 3 && memcmp(text, "://", 3) == 0;
}

bool url_find_password(const char *text, size_t length, size_t *start, size_t *password_length)
{
    for (size_t at = 0; at < length; at++) {
        if (!starts_url(text + at, length - at))
            continue;
        size_t first = at + 3, end = first;
        while (end < length && (unsigned char)text[end] > ' ' &&
               !starts_url(text + end, length - end))
            end++;
        if (find_in_url(text + first, end - first, start, password_length)) {
            *start += first;
            return true;
        }
    }
    return false;
}
