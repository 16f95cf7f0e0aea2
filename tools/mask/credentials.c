/* Finds what looks like a credential in text whose name does not say that it is one. */
#include "policy/base/scoped.h"
#include "tools/mask/masking.h"

#define ALPHANUMERIC UPPER LOWER DIGITS
#define TOKEN_CHARACTERS ALPHANUMERIC "_-+"
#define SHORTEST_RANDOM 20
#define SHORTEST_RUN 24

static bool starts_with(struct span text, const char *start)
{
    return text.length >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static const char *find(const char *at, const char *end, const char *wanted)
{
    return memmem(at, (size_t)(end - at), wanted, strlen(wanted));
}

/* In random base64 or hexadecimal, over four in ten neighbours go between a digit and a letter or
 * from lower case to upper. In words, names and paths, fewer than two do. */
bool credential_is_random(struct span word)
{
    size_t changes = 0, run = 0, run_changes = 0;
    for (size_t i = 0; i < word.length; i++) {
        char c = word.data[i];
        run = is_one_of(c, ALPHANUMERIC) ? run + 1 : 0;
        bool changed = run > 1 && (is_one_of(c, DIGITS) != is_one_of(word.data[i - 1], DIGITS) ||
                                   (is_one_of(c, UPPER) && is_one_of(word.data[i - 1], LOWER)));
        changes += changed;
        run_changes = run > 1 ? run_changes + changed : 0;
        if (run >= SHORTEST_RUN && run_changes > run / 5)
            return true;
    }
    return word.length >= SHORTEST_RANDOM && 4 * changes > word.length;
}

/* With `slashes`, a word is as in base64. In a URL, each segment is a word. */
static void replace_tokens(struct masking *masking, struct span name, struct span text,
                           bool slashes)
{
    const char *set = slashes ? TOKEN_CHARACTERS "/" : TOKEN_CHARACTERS, *end = span_end(text);
    for (const char *at = text.data; (at = skip_until(at, end, set)) < end;) {
        struct span word = span_between(at, skip_any(at, end, set));
        if (starts_with(word, "eyJ")) /* a JSON web token has three parts */
            word = span_between(at, skip_any(at, end, TOKEN_CHARACTERS "."));
        if (credential_is_random(word) ||
            (word.length >= SHORTEST_RANDOM && stand_in_prefix(word.data, word.length) > 0))
            masking_replace(masking, name, word, false);
        at = span_end(word);
    }
}

/* Go's MySQL driver takes `user:password@tcp(host)/database`, with no scheme. */
static void replace_driver_password(struct masking *masking, struct span name, struct span word)
{
    const char *host = find(word.data, span_end(word), "@tcp(");
    const char *colon = host ? memchr(word.data, ':', (size_t)(host - word.data)) : NULL;
    if (colon)
        masking_replace(masking, name, span_between(colon + 1, host), true);
}

static void replace_url_passwords(struct masking *masking, struct span name, struct span text)
{
    size_t start, length;
    while (url_find_password(text.data, text.length, &start, &length)) {
        masking_replace(masking, name, (struct span){text.data + start, length}, true);
        text = span_between(text.data + start + length, span_end(text));
    }
}

/* Where an unquoted value ends inside another, as in `Password=a b;Port=1` or `pass=a port=1`. */
static const char *end_of_inner_value(const char *at, const char *end)
{
    for (; at < end && !is_one_of(*at, ";&" LINE_BREAKS); at++) {
        const char *after = *at == ' ' ? skip_any(at + 1, end, NAME_CHARACTERS) : end;
        if (after < end && *after == '=')
            break;
    }
    return at;
}

/* The value after a name that ends at `at`, as in `: "value"`. It has no data if there is none. */
static struct span find_inner_value(const char *at, const char *end, bool is_comment)
{
    at = skip_any(at, end, BLANKS QUOTES "\\");
    if (at == end || !is_one_of(*at, "=:"))
        return (struct span){0};
    const char *value = skip_any(at + 1, end, BLANKS);
    const char *quote = value + (value < end && *value == '\\');
    if (quote < end && is_one_of(*quote, QUOTES)) {
        const char *closing = quote + 1;
        while (closing < end && (*closing != *quote || (quote == value && closing[-1] == '\\')))
            closing++;
        return span_between(quote + 1, closing - (closing > quote + 1 && closing[-1] == '\\'));
    }
    struct span rest = span_between(value, end);
    if (is_comment && *at == ':' && starts_with(rest, "http")) /* "Get a token: https://..." */
        return (struct span){0};
    return is_comment ? rest : span_between(value, end_of_inner_value(value, end));
}

/* Assignments that are commented out, connection strings, queries and JSON. */
static void replace_inner_values(struct masking *masking, struct span text, bool is_comment)
{
    const char *end = span_end(text);
    for (const char *at = text.data; (at = skip_until(at, end, NAME_CHARACTERS)) < end;) {
        struct span name = span_between(at, skip_any(at, end, NAME_CHARACTERS));
        const char *sign = skip_any(span_end(name), end, BLANKS QUOTES "\\");
        /* In `https://x-access-token:...`, the name is a user's. */
        bool assigns = sign < end && is_one_of(*sign, "=:") && at[-1] != '/';
        struct span value = assigns && masking_classify(masking, name) == NAME_SECRET
                                ? find_inner_value(sign, end, is_comment)
                                : (struct span){0};
        if (value.data)
            masking_replace(masking, name, value, true);
        /* A stray quote may have run on into the next line's assignment. */
        at = value.data ? skip_until(value.data, span_end(value), LINE_BREAKS) : span_end(name);
    }
}

/* The more certain ways come later, and write over the others. */
void credentials_replace(struct masking *masking, struct span name, struct span text,
                         bool is_comment)
{
    const char *end = span_end(text), *gaps = BLANKS LINE_BREAKS;
    for (const char *at = text.data; (at = skip_any(at, end, gaps)) < end;) {
        struct span word = span_between(at, skip_until(at, end, gaps));
        replace_tokens(masking, name, word, false);
        if (!find(at, span_end(word), "://"))
            replace_tokens(masking, name, word, true);
        replace_driver_password(masking, name, word);
        at = span_end(word);
    }
    replace_inner_values(masking, text, is_comment);
    replace_url_passwords(masking, name, text);
}

void credentials_replace_keys(struct masking *masking)
{
    static const char heading[] = "PRIVATE KEY-----";
    const char *at = masking->text.data, *end = span_end(masking->text), *footer;
    while ((at = find(at, end, heading)) &&
           (footer = find(at += strlen(heading), end, "-----END"))) {
        for (; at < footer; at++)
            if (is_one_of(*at, ALPHANUMERIC "+/") && at[-1] != '\\')
                masking->copy[at - masking->text.data] = 'x';
        at = skip_until(footer + strlen("-----END"), end, "-");
    }
}
