/*
 * Lays out text for a person. Everything added is escaped, so a control character on a page is
 * always Cordon's own: a line's end or a colour.
 */
#pragma once

#include "policy/compile/build.h"

#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_RED, STYLE_YELLOW, STYLE_GREEN };

struct page {
    FILE *out;
    const struct places *places;
    bool colour;
    size_t column;
    char *data; /* of a page in memory */
    size_t size;
};

/* Whether `fd` is a terminal whose user has not turned colour off. */
bool page_wants_colour(int fd);

struct page page_on_stdout(const struct places *places);

/* A page in memory must stay where it is until page_take, whose result the caller frees. */
bool page_in_memory(struct page *page, const struct places *places, bool colour);
char *page_take(struct page *page);

void page_add(struct page *page, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds plain text and ends the line. */
void page_line(struct page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));
void page_end_line(struct page *page);

/* Moves to a column, leaving two spaces if that is past. */
void page_tab(struct page *page, size_t column);

/* Starts an indented line such as "  rule:  ". */
void page_label(struct page *page, size_t indent, const char *label);

/* With `~` for the home directory, and `.` for the workspace when that is the current one. */
void page_path(struct page *page, enum style style, const char *path);
size_t page_path_width(const struct page *page, const char *path);

/* Quoted for a shell. A command is cut to about `limit` columns; a word never is. */
void page_word(struct page *page, enum style style, const char *word);
void page_command(struct page *page, enum style style, const char *const *argv, size_t limit);

/* "1 path", "12,000 paths". */
void page_count(struct page *page, enum style style, long long count, const char *noun);
void page_number(struct page *page, enum style style, long long number);
