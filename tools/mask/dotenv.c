/*
 * Reads a .env file line by line. Its readers disagree on quotes, comments and escapes, so a secret
 * is taken to reach as far as any of them would have it, and a line that fits no form is blanked.
 */
#include "policy/base/scoped.h"
#include "tools/mask/masking.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define REFERENCE_DEPTH_LIMIT 8
#define NOT_ASCII '\x80'

/* Where the comment after an unquoted value starts, or `end`. A shell takes `a#b` as one word. */
static const char *find_comment(const char *at, const char *end)
{
    while (at < end && !(*at == '#' && is_one_of(at[-1], BLANKS)))
        at++;
    return at;
}

static const char *trim_end(const char *start, const char *end)
{
    while (end > start && is_one_of(end[-1], BLANKS))
        end--;
    return end;
}

/* The end of the line, and of those that a backslash joins to it. */
static const char *end_of_joined_lines(const char *at, const char *end)
{
    for (;;) {
        at = skip_until(at, end, LINE_BREAKS);
        if (at == end || at[-1] != '\\')
            return at;
        at += at[0] == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1;
    }
}

static const char *find_closing_quote(const char *opening, const char *end)
{
    for (const char *at = opening + 1; at < end; at++) {
        if (*at == *opening)
            return at;
        at += *at == '\\' && at + 1 < end;
    }
    return NULL;
}

static bool ends_assignment(const char *at, const char *end)
{
    at = skip_any(at, end, BLANKS ";");
    return at == end || is_one_of(*at, LINE_BREAKS "#");
}

static void mask_value(struct masking *masking, struct span name, struct span value, bool expands)
{
    enum name_kind kind = masking_classify(masking, name);
    size_t start, length;
    if (kind == NAME_SECRET && masking_has_stand_in(masking, name) &&
        url_find_password(value.data, value.length, &start, &length))
        kind = NAME_PLAIN;
    if (kind == NAME_SECRET)
        masking_replace(masking, name, value, expands);
    else if (kind == NAME_PLAIN)
        credentials_replace(masking, name, value, false);
}

/* Each of these returns the end of the last line that it has dealt with. */
static const char *read_comment(struct masking *masking, const char *at)
{
    const char *end = skip_until(at, span_end(masking->text), LINE_BREAKS);
    credentials_replace(masking, span_of("#"), span_between(at, end), true);
    return end;
}

static const char *read_unquoted(struct masking *masking, struct span name, const char *value)
{
    const char *end = end_of_joined_lines(value, span_end(masking->text));
    const char *comment = find_comment(value, end);
    mask_value(masking, name, span_between(value, trim_end(value, comment)), true);
    return read_comment(masking, comment);
}

static const char *read_quoted(struct masking *masking, const char *line, struct span name,
                               const char *opening)
{
    const char *end = span_end(masking->text), *line_end = skip_until(opening, end, LINE_BREAKS);
    const char *closing = find_closing_quote(opening, end);
    if (closing && ends_assignment(closing + 1, end)) {
        mask_value(masking, name, span_between(opening + 1, closing), *opening != '\'');
        return read_comment(masking, closing + 1);
    }
    /* As in "it"s" or 'C:\dir\', which most readers take whole. */
    const char *last = trim_end(opening, line_end) - 1;
    if (last > opening && *last == *opening) {
        mask_value(masking, name, span_between(opening + 1, last), false);
        return line_end;
    }
    if (closing && masking_classify(masking, name) == NAME_SECRET)
        line_end = skip_until(closing, end, LINE_BREAKS);
    masking_blank(masking, span_between(line, line_end));
    return line_end;
}

static const char *skip_export(const char *at, const char *end)
{
    size_t length = strlen("export");
    bool found = (size_t)(end - at) > length && memcmp(at, "export", length) == 0 &&
                 is_one_of(at[length], BLANKS);
    return found ? skip_any(at + length, end, BLANKS) : at;
}

/* Where the value starts after `=` or `: `, or NULL. */
static const char *find_value(const char *at, const char *end)
{
    at = skip_any(at, end, BLANKS);
    bool assigns =
        at < end && (*at == '=' || (*at == ':' && (at + 1 == end || is_one_of(at[1], BLANKS))));
    return assigns ? skip_any(at + 1, end, BLANKS) : NULL;
}

/* The last line of wrapped base64, such as `dGhl==`, has the form of an assignment. */
static bool is_base64_tail(struct span name, const char *end)
{
    return skip_any(span_end(name), end, "=") == end &&
           skip_until(name.data, span_end(name), LOWER) < span_end(name) &&
           skip_until(name.data, span_end(name), "_.-") == span_end(name);
}

static const char *read_line(struct masking *masking, const char *line)
{
    const char *end = skip_until(line, span_end(masking->text), LINE_BREAKS);
    const char *start = skip_any(line, end, BLANKS);
    if (start == end || *start == '#')
        return read_comment(masking, start);
    start = skip_export(start, end);
    struct span name = span_between(start, skip_any(start, end, NAME_CHARACTERS));
    const char *value = find_value(span_end(name), end);
    if (!value || name.length == 0 || name.length > VARIABLE_NAME_LIMIT ||
        credential_is_random(name) || is_base64_tail(name, trim_end(start, end))) {
        masking_blank(masking, span_between(line, end));
        return end;
    }
    return value < end && is_one_of(*value, QUOTES) ? read_quoted(masking, line, name, value)
                                                    : read_unquoted(masking, name, value);
}

static void read_lines(struct masking *masking)
{
    const char *at = masking->text.data, *end = span_end(masking->text);
    memcpy(masking->copy, at, masking->text.length);
    masking->secrets.count = masking->searches = 0;
    credentials_replace_keys(masking);
    if (masking->text.length >= strlen(UTF8_BOM) && memcmp(at, UTF8_BOM, strlen(UTF8_BOM)) == 0)
        at += strlen(UTF8_BOM);
    while (at < end)
        at = skip_any(read_line(masking, at), end, LINE_BREAKS);
    masking_replace_copies(masking);
}

/* A reference may come after the name's own line, so reading repeats until it finds no new one. */
static void mask_bytes(const struct dotenv_rules *rules, struct span text, char *copy)
{
    struct masking masking = {rules, text, .copy = copy};
    bool settled = false;
    for (int depth = 0; !settled && depth < REFERENCE_DEPTH_LIMIT; depth++) {
        size_t known = masking.referenced.count;
        read_lines(&masking);
        settled = masking.referenced.count == known;
    }
    if (!settled || masking.referenced.overflowed || memchr(text.data, '\0', text.length))
        masking_blank(&masking, text);
}

/* Masks a text of one byte for each code unit, and carries over the units that have changed.
 * `low` is the offset of a unit's low byte. */
static int mask_utf16(const struct dotenv_rules *rules, const char *text, size_t size, char *copy,
                      size_t low)
{
    size_t count = size / 2 - 1;
    scoped_free char *narrow = calloc(2, count + 1);
    if (!narrow)
        return -ENOMEM;
    char *masked = narrow + count;
    for (size_t i = 0; i < count; i++) {
        const char *unit = text + 2 * (i + 1);
        narrow[i] = unit[!low] || unit[low] & 0x80 ? NOT_ASCII : unit[low];
    }
    mask_bytes(rules, (struct span){narrow, count}, masked);
    memcpy(copy, text, size);
    for (size_t i = 0; i < count; i++) {
        char *unit = copy + 2 * (i + 1);
        if (masked[i] != narrow[i]) {
            unit[low] = masked[i];
            unit[!low] = '\0';
        }
    }
    return 0;
}

int dotenv_mask(const struct dotenv_rules *rules, const char *text, size_t size, char *copy)
{
    if (size > DOTENV_SIZE_LIMIT)
        return -EFBIG;
    bool whole_units = size >= 2 && size % 2 == 0;
    if (whole_units && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return mask_utf16(rules, text, size, copy, text[0] == '\xfe');
    mask_bytes(rules, (struct span){text, size}, copy);
    return 0;
}
