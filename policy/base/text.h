/*
 * Builds strings in a buffer, keeping text from a sandboxed program harmless. No heap, stdio or
 * system call: safe in a signal handler and after vfork.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always terminated. What does not fit is dropped, and `overflowed` is set. */
struct text {
    char *data;
    size_t size;
    size_t length;
    bool overflowed;
};

struct text text_start(char *buffer, size_t size);
void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add_number(struct text *text, long long number);

/* For a terminal: control characters, direction overrides and bytes that are not UTF-8 as \xNN. */
void text_add_printable(struct text *text, const char *string);
bool text_is_printable(const char *string);

/* Reads one UTF-8 character and returns its length, or 0 with the first byte as its code. */
size_t text_decode(const char *string, size_t length, uint32_t *code);

/* One shell word that means `string`, on one line and printable. */
void text_add_shell_word(struct text *text, const char *string);

/* What follows `directory` in `path` ("" or "/..."), or NULL if the path is not at or under it. */
const char *path_beneath(const char *path, const char *directory);

/* What follows the last slash, or all of a path that has none. */
const char *path_last_name(const char *path);
