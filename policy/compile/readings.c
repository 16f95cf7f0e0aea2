/*
 * Finds what a target may have been meant to say, where it is valid as it stands but follows the
 * habits of another format: `touch,rm`, `git status:*`, `./secrets;`. Such a denial would protect
 * nothing, so it covers these readings too. Double quotes or a backslash rule them out.
 */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include <ctype.h>

#define BLANKS " \t"

static bool has_prefix(struct span text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool has_suffix(struct span text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text.length >= length && memcmp(text.data + text.length - length, suffix, length) == 0;
}

static struct span slice(struct span text, size_t from_start, size_t from_end)
{
    return (struct span){text.data + from_start, text.length - from_start - from_end};
}

/* Removes what other formats put around a value. */
static struct span unwrap(struct span text)
{
    static const char *const wrappers[][2] = {
        {"Bash(", ")"}, {"`", "`"},   {"‘", "’"}, {"«", "»"}, {"<", ">"}, {"(", ")"},
        {"[\"", "\"]"}, {"['", "']"}, {"= ", ""}, {"- ", ""}, {"", ";"},  {"^", ""},
    };
    for (size_t i = 0; i < COUNT(wrappers); i++) {
        size_t start = strlen(wrappers[i][0]), end = strlen(wrappers[i][1]);
        if (text.length <= start + end || !has_prefix(text, wrappers[i][0]) ||
            !has_suffix(text, wrappers[i][1]))
            continue;
        if (start && end && memmem(text.data + start, text.length - start - end, text.data, start))
            continue; /* a list of wrapped items */
        /* The double quotes in a JSON list are Cordon's too. */
        size_t kept = wrappers[i][0][0] == '[' && wrappers[i][0][1] == '"';
        text = slice(text, start - kept, end - kept);
    }
    return text;
}

/* The offset of the last word of a command, or of the last name in a path. */
static size_t last_part(enum op op, struct span text)
{
    size_t at = text.length;
    while (at > 0 && !strchr(op == OP_EXEC ? BLANKS : "/", text.data[at - 1]))
        at--;
    return at;
}

/* Cutting `*#` or `scp *:*` short would leave a wildcard that covers far more than was meant. */
static bool is_specific(enum op op, struct span text)
{
    while (op != OP_EXEC &&
           (has_suffix(text, "/") || has_suffix(text, "/*") || has_suffix(text, "/**")))
        text.length = last_part(op, text) - 1;
    for (size_t at = last_part(op, text); at < text.length; at++)
        if (isalnum((unsigned char)text.data[at]) || text.data[at] & 0x80)
            return true;
    return false;
}

static void add_reading(enum op op, struct span prefix, struct span item, struct buffer *targets)
{
    item = unwrap(item);
    if (op == OP_EXEC && has_suffix(item, ":*"))
        item.length -= strlen(":*");
    if (!is_specific(op, item))
        return;
    buffer_add(targets, prefix.data, prefix.length);
    for (size_t at = 0; at < item.length; at++) {
        /* Before a letter, a backslash protects nothing, and is a path from Windows. */
        const char *here = item.data + at;
        bool escape = *here == '\\' && at + 1 < item.length;
        if (escape && op_takes_path(op) && here[1] != 'x' && isalnum((unsigned char)here[1])) {
            buffer_add(targets, "/", 1);
        } else {
            buffer_add(targets, here, 1 + escape);
            at += escape;
        }
    }
    buffer_add(targets, "", 1);
}

static bool is_separator(enum op op, struct span rest)
{
    if (op == OP_EXEC && has_prefix(rest, " // "))
        return true;
    if (op_takes_path(op) && (has_prefix(rest, ":~/") || has_prefix(rest, ":./")))
        return true;
    return strchr(op == OP_EXEC ? ",;#" : ",;#|", rest.data[0]);
}

/* The length of the first item in a list. */
static size_t item_length(enum op op, struct span list)
{
    bool quoted = false, in_class = false;
    for (size_t at = 0; at < list.length; at++) {
        char byte = list.data[at];
        if (byte == '\\')
            at++;
        else if (byte == '"')
            quoted = !quoted;
        else if (byte == '[' || byte == ']')
            in_class = byte == '[';
        else if (!quoted && !in_class && is_separator(op, slice(list, at, 0)))
            return at;
    }
    return list.length;
}

void readings_find(enum op op, const char *target, struct buffer *targets)
{
    if (op == OP_HTTP || (op != OP_EXEC && !strpbrk(target, ",;#|:\\`<(\"\xc2\xe2")))
        return;
    if (target_is_whole_command(op, target))
        return;
    struct span rest = unwrap(span_of(target)), none = {target, 0};
    struct span first = {rest.data, item_length(op, rest)};
    struct span shared = {first.data, last_part(op, first)};
    for (char separator = '\0';;) {
        struct span item = {rest.data, item_length(op, rest)};
        add_reading(op, none, item, targets);
        /* In `git push,pull` and `~/.aws,.ssh`, the items share the first one's start. */
        bool stands_alone = op != OP_EXEC && (has_prefix(item, "/") || has_prefix(item, "~") ||
                                              has_prefix(item, "./") || has_prefix(item, "**/"));
        if ((separator == ',' || separator == '|') && shared.length > 0 && !stands_alone)
            add_reading(op, shared, item, targets);
        if (item.length == rest.length)
            return;
        separator = rest.data[item.length];
        if (separator == '#' || separator == ' ') /* the rest is a comment */
            return;
        rest = slice(rest, item.length + 1, 0);
    }
}

const char *readings_fault(enum op op, const char *target)
{
    if (op != OP_EXEC)
        return NULL;
    size_t plain = strcspn(target, BLANKS "\"\\/[|&=");
    if (target[plain] == '|' || target[plain] == '&')
        return "has a shell's operator, but a rule sees one program at a time; write a rule for "
               "each, or put the word in double quotes";
    if (target[plain] == '=' && plain > 0)
        return "starts by setting a variable, but a rule sees only a program and its arguments; "
               "start with the program";
    return NULL;
}
