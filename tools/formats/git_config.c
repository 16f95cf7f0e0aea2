/* Splits a git configuration file into settings. */
#include "tools/formats/git_config.h"

#include "policy/base/scoped.h"

#include <fnmatch.h>
#include <string.h>

struct parser {
    const char *at, *end;
    bool ended;
    char *header, *key, *value; /* each has room for the whole input */
    const char *header_key;     /* see split_header */
    struct git_setting setting;
};

/* Git's character classes do not depend on the locale, and leave out \f and \v. */
static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static char to_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is_letter(char c)
{
    return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}

static bool is_name_character(char c)
{
    return is_letter(c) || (c >= '0' && c <= '9') || c == '-';
}

/* CRLF and the end of the input both read as a newline. */
static char next(struct parser *parser)
{
    parser->ended = parser->at == parser->end;
    if (parser->ended)
        return '\n';
    if (parser->end - parser->at >= 2 && memcmp(parser->at, "\r\n", 2) == 0)
        parser->at++;
    return *parser->at++;
}

static void skip_line(struct parser *parser)
{
    while (next(parser) != '\n')
        continue;
}

/* Git joins the header and the key with a dot, and splits that C string at its first and last dots.
 * So a NUL in a subsection hides the real key, and what precedes the NUL is taken for one. */
static void split_header(struct parser *parser, size_t length)
{
    char *header = parser->header;
    header[length] = '\0';
    parser->header_key = NULL;
    char *dot = strlen(header) < length ? strrchr(header, '.') : NULL;
    if (dot) {
        *dot = '\0';
        parser->header_key = dot + 1;
    }
    dot = strchr(header, '.');
    if (dot)
        *dot = '\0';
    parser->setting.section = header;
    parser->setting.subsection = dot ? dot + 1 : NULL;
}

/* Reads [section], [section.subsection] or [section "subsection"], after the bracket. */
static bool read_header(struct parser *parser)
{
    size_t length = 0;
    char c;
    while (is_name_character(c = next(parser)) || c == '.')
        parser->header[length++] = to_lower(c);
    if (is_space(c)) {
        while (is_space(c) && c != '\n')
            c = next(parser);
        if (c != '"')
            return false;
        parser->header[length++] = '.';
        while ((c = next(parser)) != '"') {
            if (c == '\\')
                c = next(parser);
            if (c == '\n')
                return false;
            parser->header[length++] = c;
        }
        c = next(parser);
    }
    split_header(parser, length);
    return c == ']' && length > 0;
}

static bool read_value(struct parser *parser)
{
    static const char escapes[] = "ntb\\\"", meanings[] = "\n\t\b\\\"";
    size_t length = 0, trimmed = 0;
    bool quoted = false;
    for (char c; (c = next(parser)) != '\n';) {
        if (!quoted && (c == '#' || c == ';')) {
            skip_line(parser);
            break;
        }
        if (!quoted && is_space(c)) {
            if (length > 0)
                parser->value[length++] = c;
            continue;
        }
        if (c == '"') {
            quoted = !quoted;
        } else if (c != '\\') {
            parser->value[length++] = c;
        } else if ((c = next(parser)) != '\n') {
            const char *escape = memchr(escapes, c, sizeof escapes - 1);
            if (!escape)
                return false;
            parser->value[length++] = meanings[escape - escapes];
        }
        trimmed = length;
    }
    parser->value[trimmed] = '\0';
    return !quoted;
}

static bool read_setting(struct parser *parser, char c)
{
    size_t length = 0;
    for (; is_name_character(c); c = next(parser))
        parser->key[length++] = to_lower(c);
    parser->key[length] = '\0';
    while (c == ' ' || c == '\t')
        c = next(parser);
    parser->setting.key = parser->header_key ? parser->header_key : parser->key;
    parser->setting.value = c == '=' ? parser->value : NULL;
    return c == '\n' || (c == '=' && read_value(parser));
}

/* The number of the line that holds the last byte read. */
static int line_number(const struct parser *parser, const char *text)
{
    int line = 1;
    for (; text + 1 < parser->at; text++)
        line += *text == '\n';
    return line;
}

int gitconfig_parse(const char *text, size_t size, gitconfig_visitor *visit, void *context)
{
    size_t room = size + 1;
    scoped_free char *buffer = malloc(3 * room);
    if (!buffer)
        return -ENOMEM;
    struct parser parser = {.at = text,
                            .end = text + size,
                            .header = buffer,
                            .key = buffer + room,
                            .value = buffer + 2 * room,
                            .setting.section = ""};
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        parser.at += 3;
    while (!parser.ended) {
        char c = next(&parser);
        if (c == '#' || c == ';')
            skip_line(&parser);
        else if (is_letter(c) && read_setting(&parser, c))
            visit(&parser.setting, context);
        else if (c == '[' ? !read_header(&parser) : !is_space(c))
            return line_number(&parser, text);
    }
    return 0;
}

bool gitconfig_is(const struct git_setting *setting, const char *name)
{
    const char *first = strchr(name, '.'), *last = strrchr(name, '.');
    size_t length = first - name;
    return strncmp(setting->section, name, length) == 0 && !setting->section[length] &&
           (first != last) == (setting->subsection != NULL) &&
           fnmatch(last + 1, setting->key, 0) == 0;
}
