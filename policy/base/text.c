/* Builds strings in a buffer, keeping text from a sandboxed program harmless. */
#include "policy/base/text.h"

#include <stdint.h>
#include <string.h>

struct text text_start(char *buffer, size_t size)
{
    if (size > 0)
        buffer[0] = '\0';
    return (struct text){.data = buffer, .size = size};
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    size_t room = text->size > text->length ? text->size - text->length - 1 : 0;
    if (length > room) {
        length = room;
        text->overflowed = true;
    }
    if (length == 0)
        return;
    memmove(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_number(struct text *text, long long number)
{
    char digits[24];
    size_t start = sizeof digits;
    unsigned long long rest = number < 0 ? 0 - (unsigned long long)number : (uint64_t)number;
    do
        digits[--start] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        digits[--start] = '-';
    text_add_bytes(text, digits + start, sizeof digits - start);
}

size_t text_decode(const char *string, size_t length, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t count = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || count > length)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> count);
    for (size_t i = 1; i < count; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[count] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code = value;
    return count;
}

/* The length of the character at `string` if a terminal shows it as itself, or else 0. */
static size_t printable_length(const char *string)
{
    /* Controls, direction marks and overrides, line separators, and characters of no width. */
    static const uint32_t hidden[][2] = {
        {0x00, 0x1f},     {0x7f, 0x9f},     {0x61c, 0x61c},   {0x200b, 0x200b},   {0x200e, 0x200f},
        {0x2028, 0x202e}, {0x2060, 0x2069}, {0xfeff, 0xfeff}, {0xe0000, 0xe007f},
    };
    uint32_t code;
    size_t length = text_decode(string, SIZE_MAX, &code);
    for (size_t i = 0; i < sizeof hidden / sizeof *hidden && code >= hidden[i][0]; i++)
        if (code <= hidden[i][1])
            return 0;
    return length;
}

/* Half a character would be a byte that is not UTF-8, so a piece goes in whole or not at all. */
static void add_whole(struct text *text, const char *bytes, size_t length)
{
    if (text->overflowed || text->length + length >= text->size)
        text->overflowed = true;
    else
        text_add_bytes(text, bytes, length);
}

static void add_escaped(struct text *text, const char *string, const char *backslashed)
{
    static const char hex[] = "0123456789abcdef";
    while (*string && !text->overflowed) {
        unsigned char byte = (unsigned char)*string;
        size_t length = printable_length(string);
        if (length == 0)
            add_whole(text, (char[]){'\\', 'x', hex[byte >> 4], hex[byte & 15]}, 4);
        else if (strchr(backslashed, byte))
            add_whole(text, (char[]){'\\', *string}, 2);
        else
            add_whole(text, string, length);
        string += length ? length : 1;
    }
}

void text_add_printable(struct text *text, const char *string)
{
    add_escaped(text, string, "");
}

bool text_is_printable(const char *string)
{
    for (size_t length; *string; string += length) {
        length = printable_length(string);
        if (length == 0)
            return false;
    }
    return true;
}

static bool needs_no_quotes(const char *string)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_@%+=:,./-";
    /* zsh expands a word that starts with `=`. */
    return *string && *string != '=' && string[strspn(string, plain)] == '\0';
}

void text_add_shell_word(struct text *text, const char *string)
{
    if (needs_no_quotes(string)) {
        text_add(text, string);
        return;
    }
    if (text_is_printable(string)) {
        text_add(text, "'");
        for (; *string; string++)
            text_add(text, *string == '\'' ? "'\\''" : (char[]){*string, '\0'});
    } else {
        /* A shell without $'...' would end the word at \', so a quote is written by number. */
        text_add(text, "$'");
        for (size_t length; *string; string += length) {
            char character[5] = "";
            length = printable_length(string);
            length += length == 0;
            memcpy(character, string, length);
            if (*string == '\'')
                text_add(text, "\\x27");
            else
                add_escaped(text, character, "\\");
        }
    }
    text_add(text, "'");
}

const char *path_beneath(const char *path, const char *directory)
{
    if (strcmp(directory, "/") == 0)
        return path[0] != '/' ? NULL : path[1] ? path : path + 1;
    size_t length = strlen(directory);
    if (strncmp(path, directory, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length;
}

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
