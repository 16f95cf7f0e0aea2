/* Reads a Seatbelt profile and says what it allows. It shares nothing with the code that writes
 * one. */
#pragma once

#include <assert.h>
#include <regex.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct form {
    char *word; /* NULL for a list */
    bool quoted, compiled;
    regex_t regex;
    struct form *first, *next;
};

static char *read_string(const char **at)
{
    char *string = malloc(strcspn(*at, "\n") + 1), *end = string;
    for (++*at; **at != '"'; ++*at) {
        assert(**at && **at != '\n');
        if (**at != '\\') {
            *end++ = **at;
        } else if (*++*at == 'x') {
            *end++ = (char)strtol((char[]){(*at)[1], (*at)[2], 0}, NULL, 16);
            *at += 2;
        } else {
            assert(**at == '"' || **at == '\\');
            *end++ = **at;
        }
    }
    ++*at;
    *end = '\0';
    return string;
}

/* Reads up to the end of the text or of the list. */
static struct form *read_forms(const char **at)
{
    struct form *first = NULL, **link = &first;
    while (*(*at += strspn(*at, " \n")) && **at != ')') {
        if (**at == ';') {
            *at += strcspn(*at, "\n");
            continue;
        }
        struct form *form = *link = calloc(1, sizeof *form);
        link = &form->next;
        if (**at == '(') {
            ++*at;
            form->first = read_forms(at);
            assert(**at == ')');
            ++*at;
        } else if ((form->quoted = **at == '"')) {
            form->word = read_string(at);
        } else {
            form->word = strndup(*at, strcspn(*at, " \n()\";"));
            *at += strlen(form->word);
        }
    }
    return first;
}

static struct form *profile_read(const char *text)
{
    struct form *profile = read_forms(&text);
    assert(!*text);
    return profile;
}

static void profile_free(struct form *form)
{
    for (struct form *next; form; form = next) {
        next = form->next;
        profile_free(form->first);
        if (form->compiled)
            regfree(&form->regex);
        free(form->word);
        free(form);
    }
}

static bool is_word(const struct form *form, const char *word)
{
    return form->word && !form->quoted && strcmp(form->word, word) == 0;
}

static bool matches_regex(struct form *pattern, const char *target)
{
    if (!pattern->compiled && regcomp(&pattern->regex, pattern->word, REG_EXTENDED | REG_NOSUB))
        abort();
    pattern->compiled = true;
    return regexec(&pattern->regex, target, 0, NULL, 0) == 0;
}

/* The target is a path, or "localhost:PORT" or "other:PORT". */
static bool matches_address(const char *pattern, const char *target)
{
    const char *port = strchr(pattern, ':') + 1;
    return target[0] != '/' && (pattern[0] == '*' || strncmp(target, "localhost:", 10) == 0) &&
           (*port == '*' || strcmp(port, strchr(target, ':') + 1) == 0);
}

static bool matches(struct form *filter, const char *target)
{
    struct form *head = filter->first, *argument = head->next;
    if (is_word(head, "require-not"))
        return !matches(argument, target);
    if (is_word(head, "require-all")) {
        while (argument && matches(argument, target))
            argument = argument->next;
        return !argument;
    }
    if (is_word(head, "regex"))
        return matches_regex(argument, target);
    if (is_word(head, "literal") || is_word(head, "global-name"))
        return strcmp(argument->word, target) == 0;
    if (is_word(head, "remote") || is_word(head, "local"))
        return matches_address(argument->next->word, target);
    if (!is_word(head, "subpath"))
        return false;
    size_t length = strlen(argument->word);
    return strncmp(target, argument->word, length) == 0 &&
           (length == 1 || !target[length] || target[length] == '/');
}

static bool names_operation(const char *word, const char *operation)
{
    size_t length = strcspn(word, "*");
    return strcmp(word, "default") == 0 ||
           (strncmp(word, operation, length) == 0 && (word[length] || !operation[length]));
}

static bool applies(const struct form *statement, const char *operation, const char *target)
{
    bool named = false, filtered = false;
    for (struct form *part = statement->first->next; part; part = part->next) {
        if (part->word) {
            named |= names_operation(part->word, operation);
        } else if (named && !is_word(part->first, "with")) {
            if (matches(part, target))
                return true;
            filtered = true;
        }
    }
    return named && !filtered;
}

/* The last statement that applies wins. */
static bool profile_allows(const struct form *profile, const char *operation, const char *target)
{
    bool allowed = false;
    assert(is_word(profile->first, "version"));
    for (const struct form *statement = profile->next; statement; statement = statement->next) {
        assert(is_word(statement->first, "allow") || is_word(statement->first, "deny"));
        if (applies(statement, operation, target))
            allowed = is_word(statement->first, "allow");
    }
    return allowed;
}
