/*
 * Lays out text for a person. Everything added is escaped, so a control character on a page is
 * always Cordon's own: a line's end or a colour.
 */
#pragma once

#include "policy/compile/build.h"

#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_RED, STYLE_YELLOW, STYLE_GREEN };

struct formatter {
    FILE *out;
    const struct base_dirs *dirs;
    bool colour;
    size_t column;
    char *data; /* of a page in memory */
    size_t size;
};

/* Whether `fd` is a terminal whose user has not turned colour off. */
bool format_wants_colour(int fd);

struct formatter format_on_stdout(const struct base_dirs *dirs);

/* A page in memory must stay where it is until format_take, whose result the caller frees. */
bool format_in_memory(struct formatter *output, const struct base_dirs *dirs, bool colour);
char *format_take(struct formatter *output);

void format_add(struct formatter *output, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds plain text and ends the line. */
void format_line(struct formatter *output, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void format_end_line(struct formatter *output);

/* Moves to a column, leaving two spaces if that is past. */
void format_tab(struct formatter *output, size_t column);

/* Starts an indented line such as "  rule:  ". */
void format_label(struct formatter *output, size_t indent, const char *label);

/* With `~` for the home directory, and `.` for the workspace when that is the current one. */
void format_path(struct formatter *output, enum style style, const char *path);
size_t format_path_width(const struct formatter *output, const char *path);

/* Quoted for a shell. A command is cut to about `limit` columns; a word never is. */
void format_word(struct formatter *output, enum style style, const char *word);
void format_command(struct formatter *output, enum style style, const char *const *argv,
                    size_t limit);

/* What a run is known by: the command as a model wrote it, or else its arguments. */
void format_run_command(struct formatter *output, enum style style, const char *command,
                        const char *const *argv, size_t limit);

/* "1 path", "12,000 paths". */
void format_count(struct formatter *output, enum style style, long long count, const char *noun);
void format_number(struct formatter *output, enum style style, long long number);

/* "512 B", "1.5 MB". */
void format_size(struct formatter *output, unsigned long long bytes);
