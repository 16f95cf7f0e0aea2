/* Escapes, colours and aligns text. */
#include "tools/formats/formatter.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <stdarg.h>
#include <string.h>

#define LABEL_WIDTH 7

bool format_wants_colour(int fd)
{
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refused && refused[0]) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fd);
}

struct formatter format_on_stdout(const struct base_dirs *dirs)
{
    return (struct formatter){
        .out = stdout, .dirs = dirs, .colour = format_wants_colour(STDOUT_FILENO)};
}

bool format_in_memory(struct formatter *output, const struct base_dirs *dirs, bool colour)
{
    *output = (struct formatter){.dirs = dirs, .colour = colour};
    output->out = open_memstream(&output->data, &output->size);
    return output->out != NULL;
}

char *format_take(struct formatter *output)
{
    fclose(output->out);
    return output->data;
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void add_escaped(struct formatter *output, enum style style, const char *string,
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
    if (output->colour && style != STYLE_PLAIN)
        fprintf(output->out, "\033[%sm%s\033[m", codes[style], buffer);
    else
        fputs(buffer, output->out);
    output->column += width_of(buffer);
}

__attribute__((format(printf, 3, 0))) static void
add_formatted(struct formatter *output, enum style style, const char *format, va_list arguments)
{
    char *string;
    if (vasprintf(&string, format, arguments) < 0)
        return;
    add_escaped(output, style, string, text_add_printable);
    free(string);
}

void format_add(struct formatter *output, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(output, style, format, arguments);
    va_end(arguments);
}

void format_line(struct formatter *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(output, STYLE_PLAIN, format, arguments);
    va_end(arguments);
    format_end_line(output);
}

void format_end_line(struct formatter *output)
{
    fputc('\n', output->out);
    output->column = 0;
}

void format_tab(struct formatter *output, size_t column)
{
    int spaces = output->column + 2 < column ? column - output->column : 2;
    format_add(output, STYLE_PLAIN, "%*s", spaces, "");
}

void format_label(struct formatter *output, size_t indent, const char *label)
{
    int padding = LABEL_WIDTH - 1 - (int)strlen(label);
    format_add(output, STYLE_PLAIN, "%*s%s%c%*s", (int)indent, "", label, label[0] ? ':' : ' ',
               padding > 0 ? padding : 1, "");
}

/* Returns what stands for the start of the path, and moves past that. */
static const char *abbreviate(const struct base_dirs *dirs, const char **path)
{
    const char *in_home = dirs->home[1] ? path_beneath(*path, dirs->home) : NULL;
    bool at_workspace = dirs->workspace[1] && strcmp(dirs->cwd, dirs->workspace) == 0;
    const char *in_workspace = at_workspace ? path_beneath(*path, dirs->workspace) : NULL;
    if (in_workspace && (!in_home || in_workspace > in_home)) {
        *path = in_workspace;
        return ".";
    }
    *path = in_home ? in_home : *path;
    return in_home ? "~" : "";
}

void format_path(struct formatter *output, enum style style, const char *path)
{
    const char *start = abbreviate(output->dirs, &path);
    format_add(output, style, "%s%s", start, path);
}

size_t format_path_width(const struct formatter *output, const char *path)
{
    const char *start = abbreviate(output->dirs, &path);
    return strlen(start) + width_of(path);
}

void format_word(struct formatter *output, enum style style, const char *word)
{
    add_escaped(output, style, word, text_add_shell_word);
}

void format_command(struct formatter *output, enum style style, const char *const *argv,
                    size_t limit)
{
    size_t end = output->column + limit;
    for (size_t i = 0; argv && argv[i]; i++) {
        size_t room = output->column < end ? end - output->column : 0;
        bool cut = strnlen(argv[i], room + 1) > room;
        while (cut && room > 0 && (argv[i][room] & 0xc0) == 0x80)
            room--;
        scoped_free char *word = strndup(argv[i], room);
        format_add(output, style, "%s", i > 0 ? " " : "");
        if (word && (word[0] || !cut))
            format_word(output, style, word);
        if (cut) {
            format_add(output, style, "...");
            return;
        }
    }
}

void format_run_command(struct formatter *output, enum style style, const char *command,
                        const char *const *argv, size_t limit)
{
    if (!command) {
        format_command(output, style, argv, limit);
        return;
    }
    bool cut = strnlen(command, limit + 1) > limit;
    while (cut && limit > 0 && (command[limit] & 0xc0) == 0x80)
        limit--;
    format_add(output, style, "%.*s%s", (int)limit, command, cut ? "..." : "");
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

void format_number(struct formatter *output, enum style style, long long number)
{
    char digits[32];
    struct text text = text_start(digits, sizeof digits);
    group_digits(&text, number);
    format_add(output, style, "%s", digits);
}

void format_count(struct formatter *output, enum style style, long long count, const char *noun)
{
    format_number(output, style, count);
    format_add(output, style, " %s%s", noun, count == 1 ? "" : "s");
}

void format_size(struct formatter *output, unsigned long long bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    format_add(output, STYLE_PLAIN, "%.*f %s", unit > 0 && size < 10, size, units[unit]);
}
