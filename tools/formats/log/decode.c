/*
 * Reads one line of a log into a record, without allocating. Jansson builds a tree for each line,
 * which is several times too slow for a log of a million calls.
 */
#include "policy/base/scoped.h"
#include "tools/formats/log/fields.h"

#include <string.h>

#define DEPTH_LIMIT 32

struct scanner {
    const char *next;
    char *strings; /* no string grows by being decoded, so this cannot run out */
    const char **words, **words_end;
    long long version;
    const char *type;
};

static bool scan_members(struct scanner *scanner, void *base, const struct field *fields,
                         int depth);

static char peek(struct scanner *scanner)
{
    while (*scanner->next == ' ' || *scanner->next == '\t' || *scanner->next == '\r')
        scanner->next++;
    return *scanner->next;
}

static bool take(struct scanner *scanner, char wanted)
{
    if (peek(scanner) != wanted)
        return false;
    scanner->next++;
    return true;
}

static bool take_word(struct scanner *scanner, const char *word)
{
    if (peek(scanner) != word[0] || strncmp(scanner->next, word, strlen(word)) != 0)
        return false;
    scanner->next += strlen(word);
    return true;
}

/* Reads uXXXX, and returns -1 if that is not what follows. */
static long scan_unit(struct scanner *scanner)
{
    char digits[5] = "";
    if (*scanner->next != 'u' || strnlen(scanner->next, 5) < 5)
        return -1;
    memcpy(digits, scanner->next + 1, 4);
    if (strspn(digits, "0123456789abcdefABCDEF") < 4)
        return -1;
    scanner->next += 5;
    return strtol(digits, NULL, 16);
}

static long scan_code_point(struct scanner *scanner)
{
    long high = scan_unit(scanner);
    if (high < 0xd800 || high > 0xdfff)
        return high;
    if (high > 0xdbff || *scanner->next++ != '\\')
        return -1;
    long low = scan_unit(scanner);
    return low < 0xdc00 || low > 0xdfff ? -1 : 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
}

static void put_code_point(struct scanner *scanner, long point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *scanner->strings++ = leads[following] | point >> 6 * following;
    while (following-- > 0)
        *scanner->strings++ = 0x80 | (point >> 6 * following & 0x3f);
}

static bool scan_escape(struct scanner *scanner)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, *scanner->next, sizeof letters - 1);
    if (letter) {
        *scanner->strings++ = meanings[letter - letters];
        scanner->next++;
        return true;
    }
    long point = scan_code_point(scanner);
    if (point > 0)
        put_code_point(scanner, point);
    return point > 0;
}

/* Turns the characters that stand for raw bytes, EE BE 80 to EE BF BF, back into those. */
void record_restore_bytes(char *string)
{
    unsigned char *from = (unsigned char *)strchr(string, 0xee), *to = from;
    if (!from)
        return;
    while (*from) {
        if (from[0] == 0xee && (from[1] & 0xfe) == 0xbe && (from[2] & 0xc0) == 0x80) {
            *to++ = (from[1] & 3) << 6 | (from[2] & 0x3f);
            from += 3;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

static bool scan_string(struct scanner *scanner, const char **result)
{
    char *string = scanner->strings;
    if (!take(scanner, '"'))
        return false;
    bool is_plain = true;
    for (;;) {
        /* Strings are short, so this beats strcspn and memcpy. */
        const char *from = scanner->next;
        char *to = scanner->strings, stop;
        while ((signed char)(stop = *from++) > 0 && stop != '"' && stop != '\\')
            *to++ = stop;
        scanner->next = from;
        scanner->strings = to;
        if (stop == '"')
            break;
        is_plain = false;
        if (stop & 0x80)
            *scanner->strings++ = stop;
        else if (stop == '\0' || !scan_escape(scanner))
            return false;
    }
    *scanner->strings++ = '\0';
    if (!is_plain)
        record_restore_bytes(string);
    *result = string;
    return true;
}

/* Twelve digits at most, so that sums of counts cannot overflow. */
static bool scan_number(struct scanner *scanner, long long *result)
{
    int digits = 0;
    peek(scanner);
    for (*result = 0; *scanner->next >= '0' && *scanner->next <= '9' && digits < 12; digits++)
        *result = *result * 10 + (*scanner->next++ - '0');
    return digits > 0;
}

static bool scan_list(struct scanner *scanner, const char *const **result)
{
    const char **words = scanner->words;
    size_t count = 0;
    if (scanner->words_end - words <= RECORD_LIST_LIMIT || !take(scanner, '['))
        return false;
    if (peek(scanner) != ']') {
        do {
            if (!scan_string(scanner, &words[count]))
                return false;
            count += count < RECORD_LIST_LIMIT;
        } while (take(scanner, ','));
    }
    words[count] = NULL;
    scanner->words += count + 1;
    *result = words;
    return take(scanner, ']');
}

/* Passes over a field that a later release added. */
static bool skip_value(struct scanner *scanner, int depth)
{
    static const struct field no_fields[] = {{0}};
    const char *ignored;
    if (depth > DEPTH_LIMIT)
        return false;
    if (peek(scanner) == '"')
        return scan_string(scanner, &ignored);
    if (peek(scanner) == '{')
        return scan_members(scanner, NULL, no_fields, depth + 1);
    if (take(scanner, '[')) {
        if (take(scanner, ']'))
            return true;
        do {
            if (!skip_value(scanner, depth + 1))
                return false;
        } while (take(scanner, ','));
        return take(scanner, ']');
    }
    size_t digits = strspn(scanner->next, "+-.0123456789eE");
    scanner->next += digits;
    return digits > 0 || take_word(scanner, "true") || take_word(scanner, "false") ||
           take_word(scanner, "null");
}

static bool scan_field(struct scanner *scanner, void *base, const struct field *field)
{
    if (take_word(scanner, "null"))
        return true;
    switch (field->kind) {
    case FIELD_STRING:
        return scan_string(scanner, &FIELD_OF(const char *, base, field));
    case FIELD_NUMBER:
        return scan_number(scanner, &FIELD_OF(long long, base, field));
    case FIELD_FLAG:
        FIELD_OF(bool, base, field) = take_word(scanner, "true");
        return FIELD_OF(bool, base, field) || take_word(scanner, "false");
    case FIELD_LIST:
        return scan_list(scanner, &FIELD_OF(const char *const *, base, field));
    case FIELD_RULE:
        return scan_members(scanner, (char *)base + field->offset, rule_fields, 1);
    }
    return false;
}

/* By hand, as strcmp stalls on bytes that were only just stored one by one. */
static bool is_named(const struct field *field, const char *name)
{
    size_t same = 0;
    while (same < field->name_length && field->name[same] == name[same])
        same++;
    return same == field->name_length;
}

static bool scan_member(struct scanner *scanner, void *base, const struct field *fields, int depth)
{
    const char *name;
    if (!scan_string(scanner, &name) || !take(scanner, ':'))
        return false;
    size_t length = scanner->strings - 1 - name;
    if (depth == 0 && length == 1 && name[0] == 'v')
        return scan_number(scanner, &scanner->version);
    if (depth == 0 && length == 4 && strcmp(name, "type") == 0)
        return scan_string(scanner, &scanner->type);
    for (const struct field *field = fields; field->name; field++)
        if (field->name_length == length && is_named(field, name))
            return scan_field(scanner, base, field);
    return skip_value(scanner, depth);
}

static bool scan_members(struct scanner *scanner, void *base, const struct field *fields, int depth)
{
    if (!take(scanner, '{'))
        return false;
    if (take(scanner, '}'))
        return true;
    do {
        if (!scan_member(scanner, base, fields, depth))
            return false;
    } while (take(scanner, ','));
    return take(scanner, '}');
}

int record_decode(const char *line, size_t length, struct record_space *space,
                  struct record *record)
{
    struct scanner scanner = {.next = line,
                              .strings = space->strings,
                              .words = space->words,
                              .words_end = space->words + COUNT(space->words)};
    *record = (struct record){0};
    if (length > RECORD_LINE_LIMIT)
        return -EINVAL;
    bool whole = scan_members(&scanner, record, record_fields, 0) && peek(&scanner) == '\0' &&
                 scanner.next == line + length;
    if (scanner.version > RECORD_VERSION)
        return -ENOTSUP;
    if (!whole || scanner.version == 0 || !scanner.type)
        return -EINVAL;

    for (int type = RECORD_START; type <= RECORD_END; type++)
        if (strcmp(scanner.type, record_type_names[type]) == 0)
            record->type = type;
    return record_decides(record) && !(record->verdict && record->op && record->target) ? -EINVAL
                                                                                        : 0;
}
