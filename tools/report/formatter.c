/* Escapes, colours and aligns text. */
#include "tools/report/formatter.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <stdarg.h>
#include <string.h>

#define LABEL_WIDTH 7

bool page_wants_colour(int fd)
{
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refused && refused[0]) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fd);
}

struct page page_on_stdout(const struct places *places)
{
    return (struct page){
        .out = stdout, .places = places, .colour = page_wants_colour(STDOUT_FILENO)};
}

bool page_in_memory(struct page *page, const struct places *places, bool colour)
{
    *page = (struct page){.places = places, .colour = colour};
    page->out = open_memstream(&page->data, &page->size);
    return page->out != NULL;
}

char *page_take(struct page *page)
{
    fclose(page->out);
    return page->data;
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void add_escaped(struct page *page, enum style style, const char *string,
                        void (*escape)(struct text *, const char *))
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",      [STYLE_FAINT] = "2",  [STYLE_RED] = "1;31",
        [STYLE_YELLOW] = "1;33", [STYLE_GREEN] = "32",
    };
    size_t size = 16 * strlen(string) + 16;
    scoped_free char *buffer = malloc(size);
    if (!buffer)
        return;
    struct text text = text_start(buffer, size);
    escape(&text, string);
    if (page->colour && style != STYLE_PLAIN)
        fprintf(page->out, "\033[%sm%s\033[m", codes[style], buffer);
    else
        fputs(buffer, page->out);
    page->column += width_of(buffer);
}

__attribute__((format(printf, 3, 0))) static void
add_formatted(struct page *page, enum style style, const char *format, va_list arguments)
{
    char *string;
    if (vasprintf(&string, format, arguments) < 0)
        return;
    add_escaped(page, style, string, text_add_printable);
    free(string);
}

void page_add(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(page, style, format, arguments);
    va_end(arguments);
}

void page_line(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(page, STYLE_PLAIN, format, arguments);
    va_end(arguments);
    page_end_line(page);
}

void page_end_line(struct page *page)
{
    fputc('\n', page->out);
    page->column = 0;
}

void page_tab(struct page *page, size_t column)
{
    int spaces = page->column + 2 < column ? column - page->column : 2;
    page_add(page, STYLE_PLAIN, "%*s", spaces, "");
}

void page_label(struct page *page, size_t indent, const char *label)
{
    int padding = LABEL_WIDTH - 1 - (int)strlen(label);
    page_add(page, STYLE_PLAIN, "%*s%s%c%*s", (int)indent, "", label, label[0] ? ':' : ' ',
             padding > 0 ? padding : 1, "");
}

/* Returns what stands for the start of the path, and moves past that. */
static const char *abbreviate(const struct places *places, const char **path)
{
    const char *in_home = places->home[1] ? path_beneath(*path, places->home) : NULL;
    bool at_workspace = places->workspace[1] && strcmp(places->cwd, places->workspace) == 0;
    const char *in_workspace = at_workspace ? path_beneath(*path, places->workspace) : NULL;
    if (in_workspace && (!in_home || in_workspace > in_home)) {
        *path = in_workspace;
        return ".";
    }
    *path = in_home ? in_home : *path;
    return in_home ? "~" : "";
}

void page_path(struct page *page, enum style style, const char *path)
{
    const char *start = abbreviate(page->places, &path);
    page_add(page, style, "%s%s", start, path);
}

size_t page_path_width(const struct page *page, const char *path)
{
    const char *start = abbreviate(page->places, &path);
    return strlen(start) + width_of(path);
}

void page_word(struct page *page, enum style style, const char *word)
{
    add_escaped(page, style, word, text_add_shell_word);
}

void page_command(struct page *page, enum style style, const char *const *argv, size_t limit)
{
    size_t end = page->column + limit;
    for (size_t i = 0; argv && argv[i]; i++) {
        size_t room = page->column < end ? end - page->column : 0;
        bool cut = strnlen(argv[i], room + 1) > room;
        while (cut && room > 0 && (argv[i][room] & 0xc0) == 0x80)
            room--;
        scoped_free char *word = strndup(argv[i], room);
        page_add(page, style, "%s", i > 0 ? " " : "");
        if (word && (word[0] || !cut))
            page_word(page, style, word);
        if (cut) {
            page_add(page, style, "...");
            return;
        }
    }
}

static void group_digits(struct text *text, long long number)
{
    char group[8];
    if (number < 1000) {
        text_add_number(text, number);
        return;
    }
    group_digits(text, number / 1000);
    snprintf(group, sizeof group, ",%03d", (int)(number % 1000));
    text_add(text, group);
}

void page_number(struct page *page, enum style style, long long number)
{
    char digits[32];
    struct text text = text_start(digits, sizeof digits);
    group_digits(&text, number);
    page_add(page, style, "%s", digits);
}

void page_count(struct page *page, enum style style, long long count, const char *noun)
{
    page_number(page, style, count);
    page_add(page, style, " %s%s", noun, count == 1 ? "" : "s");
}
