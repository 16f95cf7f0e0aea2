/*
 * Edits JSON in place. Jansson keeps no positions, so the text is walked beside its parsed value:
 * the Nth member in the text is the Nth in the object. Each edit replaces one span, after which the
 * text is parsed again. Items are removed from the end, which reverses their insertion exactly.
 */
#include "tools/formats/json_text.h"

#include "policy/base/memory.h"
#include "policy/base/scoped.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EDIT_LIMIT 100

struct document {
    const char *text;
    const char *plain; /* the same length, with all that strict JSON lacks turned into spaces */
};

/* A member or an element, as offsets. `start` is at a member's key. */
struct item {
    size_t start, value, end;
};

static size_t string_length(const char *quote)
{
    const char *at = quote + 1;
    while (*at && *at != '"')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at - quote + (*at != '\0');
}

/* 0 unless a whole comment starts here. */
static size_t comment_length(const char *at)
{
    if (!strncmp(at, "//", 2))
        return strcspn(at, "\n");
    const char *end = strncmp(at, "/*", 2) ? NULL : strstr(at + 2, "*/");
    return end ? end + 2 - at : 0;
}

/* Line ends stay, so that errors have the right line numbers. */
static char *make_plain(const char *text)
{
    char *plain = string_format("%s", text), *comma = NULL;
    if (!strncmp(plain, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        memset(plain, ' ', strlen(BYTE_ORDER_MARK));
    for (char *at = plain; *(at += strspn(at, BLANKS));) {
        size_t comment = comment_length(at);
        for (size_t i = 0; i < comment; i++)
            at[i] = at[i] == '\n' ? '\n' : ' ';
        if (comment)
            continue;
        if (*at == '/')
            break; /* not JSON, and the parser will say so */
        if (comma && (*at == ']' || *at == '}'))
            *comma = ' ';
        comma = *at == ',' ? at : NULL;
        at += *at == '"' ? string_length(at) : 1;
    }
    return plain;
}

json_t *json_text_parse(const char *text, json_error_t *error)
{
    scoped_free char *plain = make_plain(text);
    return json_loads(plain, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, error);
}

static size_t skip(const char *text, size_t at, const char *bytes)
{
    return at + strspn(text + at, bytes);
}

static size_t skip_blanks_before(const char *text, size_t at)
{
    while (at > 0 && strchr(BLANKS, text[at - 1]))
        at--;
    return at;
}

static size_t end_of_value(const char *plain, size_t at)
{
    if (!strchr("\"[{", plain[at]))
        return at + strcspn(plain + at, BLANKS ",]}");
    int depth = 0;
    do {
        depth += (plain[at] == '[' || plain[at] == '{') - (plain[at] == ']' || plain[at] == '}');
        at += plain[at] == '"' ? string_length(plain + at) : 1;
    } while (depth > 0);
    return at;
}

/* `open` is the offset of the container's bracket. */
static struct item find_item(const char *plain, size_t open, size_t index)
{
    struct item item = {.end = open + 1};
    for (size_t i = 0; i <= index; i++) {
        item.start = item.value = skip(plain, item.end, BLANKS ",");
        if (plain[open] == '{')
            item.value = skip(plain, end_of_value(plain, item.start), BLANKS ":");
        item.end = end_of_value(plain, item.value);
    }
    return item;
}

/* The offset of the comma after a value, even a trailing one; or 0. */
static size_t find_comma(const char *text, size_t at)
{
    for (size_t comment = 1; comment; at += comment) {
        at = skip(text, at, BLANKS);
        comment = comment_length(text + at);
    }
    return text[at] == ',' ? at : 0;
}

static char *replace(const char *text, size_t start, size_t end, const char *with)
{
    return string_format("%.*s%s%s", (int)start, text, with, text + end);
}

static char *indentation_at(const char *text, size_t at)
{
    while (at > 0 && text[at - 1] != '\n')
        at--;
    return string_format("%.*s", (int)strspn(text + at, " \t"), text + at);
}

/* A member, or with no key an element, on one line. */
static char *format_inline(const char *key, const json_t *value, size_t flags)
{
    json_auto_t *name = key ? json_string(key) : NULL;
    scoped_free char *quoted = name ? json_dumps(name, JSON_ENCODE_ANY) : NULL;
    scoped_free char *dump = json_dumps(value, flags | JSON_ENCODE_ANY);
    return string_format("%s%s%s", quoted ?: "", quoted ? ": " : "", dump ?: "");
}

/* The same on lines of its own, a level deeper than the bracket at `open`, each after a newline. */
static char *format_lines(const struct document *document, size_t open, const char *newline,
                          const char *key, const json_t *value)
{
    const char *plain = document->plain;
    size_t first = skip(plain, skip(plain, 0, BLANKS) + 1, BLANKS);
    scoped_free char *found = indentation_at(document->text, first);
    scoped_free char *margin = indentation_at(document->text, open);
    scoped_free char *dump = format_inline(key, value, JSON_INDENT(1));
    char *result = NULL, *rest = dump;
    size_t size;
    FILE *out = open_memstream(&result, &size);
    for (const char *line; out && (line = strsep(&rest, "\n"));) {
        size_t depth = strspn(line, " ");
        fprintf(out, "%s%s", newline, margin);
        for (size_t level = 0; level <= depth; level++)
            fputs(*found ? found : "  ", out);
        fputs(line + depth, out);
    }
    return out && fclose(out) == 0 ? result : NULL;
}

/* After the container's last item and any comments on it. */
static char *append_item(const struct document *document, size_t open, size_t count,
                         const char *key, const json_t *value)
{
    const char *text = document->text, *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
    size_t close = end_of_value(document->plain, open) - 1, at = skip_blanks_before(text, close);
    /* remove_item tells `{}` from `{ }` by whether its only item starts a line. */
    bool bare = close == open + 1;
    bool own_lines = bare || (at > open + 1 && memchr(text + at, '\n', close - at));
    scoped_free char *item = own_lines ? format_lines(document, open, newline, key, value)
                                       : format_inline(key, value, 0);
    if (!item)
        return NULL;
    size_t last = count ? find_item(document->plain, open, count - 1).end : 0;
    bool trailing_comma = count && find_comma(text, last);
    scoped_free char *margin = indentation_at(text, open);
    scoped_free char *added =
        string_format("%s%s%s%s%s", count && !own_lines ? " " : "", item, trailing_comma ? "," : "",
                      bare ? newline : "", bare ? margin : "");
    scoped_free char *longer = replace(text, at, at, added);
    return replace(longer, last, last, count && !trailing_comma ? "," : "");
}

static char *remove_item(const struct document *document, size_t open, size_t index)
{
    const char *text = document->text;
    struct item item = find_item(document->plain, open, index);
    size_t start = skip_blanks_before(text, item.start), comma = find_comma(text, item.end);
    size_t next = skip(text, item.end, BLANKS);
    bool starts_line = memchr(text + start, '\n', item.start - start);
    if (start == open + 1 && starts_line && strchr("]}", text[next]))
        return replace(text, start, next, "");
    /* What follows on the line must not become part of a comment on the line before. */
    if (text[start - 1] != document->plain[start - 1] &&
        text[skip(text, item.end, " \t\r,")] != '\n' && starts_line)
        start = item.start;
    scoped_free char *rest = replace(text, comma, comma + (comma > 0), "");
    scoped_free char *shorter = replace(rest, start, item.end, "");
    size_t previous =
        !comma && index ? find_comma(text, find_item(document->plain, open, index - 1).end) : 0;
    return replace(shorter, previous, previous + (previous > 0), "");
}

static char *edit_value(const struct document *document, size_t at, json_t *old, json_t *wanted);

static char *edit_object(const struct document *document, size_t open, json_t *old, json_t *wanted)
{
    const char *key;
    json_t *value;
    size_t index = 0, unwanted = SIZE_MAX;
    json_object_foreach(old, key, value)
    {
        json_t *other = json_object_get(wanted, key);
        if (!other)
            unwanted = index;
        else if (!json_equal(value, other))
            return edit_value(document, find_item(document->plain, open, index).value, value,
                              other);
        index++;
    }
    if (unwanted != SIZE_MAX)
        return remove_item(document, open, unwanted);
    json_object_foreach(wanted, key, value)
    {
        if (!json_object_get(old, key))
            return append_item(document, open, index, key, value);
    }
    return NULL;
}

static char *edit_array(const struct document *document, size_t open, json_t *old, json_t *wanted)
{
    size_t index = 0, count = json_array_size(old);
    while (json_equal(json_array_get(old, index), json_array_get(wanted, index)))
        index++;
    json_t *value = json_array_get(wanted, index);
    if (index == count)
        return append_item(document, open, count, NULL, value);
    if (!value)
        return remove_item(document, open, count - 1);
    bool removed = false;
    for (size_t i = index + 1; count > json_array_size(wanted) && i < count; i++)
        removed |= json_equal(json_array_get(old, i), value);
    return removed ? remove_item(document, open, index)
                   : edit_value(document, find_item(document->plain, open, index).value,
                                json_array_get(old, index), value);
}

/* Mends the first difference between two values that are not equal. */
static char *edit_value(const struct document *document, size_t at, json_t *old, json_t *wanted)
{
    if (json_is_object(old) && json_is_object(wanted))
        return edit_object(document, at, old, wanted);
    if (json_is_array(old) && json_is_array(wanted))
        return edit_array(document, at, old, wanted);
    scoped_free char *value = format_inline(NULL, wanted, 0);
    return replace(document->text, at, end_of_value(document->plain, at), value);
}

char *json_text_update(const char *original, const json_t *wanted)
{
    char *text = string_format("%s", original);
    for (int edits = 0; text; edits++) {
        json_auto_t *parsed = json_text_parse(text, NULL);
        if (json_equal(parsed, wanted))
            return text;
        scoped_free char *old = text, *plain = make_plain(text);
        text = parsed && edits < EDIT_LIMIT
                   ? edit_value(&(struct document){old, plain}, skip(plain, 0, BLANKS), parsed,
                                (json_t *)wanted)
                   : NULL;
    }
    return NULL;
}
