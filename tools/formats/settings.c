/* Reads JSON settings as editors save them, and writes them back in the same layout. */
#include "tools/formats/settings.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <string.h>

#define SIZE_LIMIT (1 << 20)
#define BLANKS " \t\r\n"

static void blank(char *from, const char *to)
{
    for (; from < to; from++)
        if (*from != '\n')
            *from = ' ';
}

static char *end_of_string(char *quote)
{
    char *at = quote + 1;
    while (*at && *at != '"')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

/* NULL unless a whole comment starts here. */
static char *end_of_comment(char *at)
{
    if (!strncmp(at, "//", 2))
        return at + strcspn(at, "\n");
    char *end = strncmp(at, "/*", 2) ? NULL : strstr(at + 2, "*/");
    return end ? end + 2 : NULL;
}

/* Several agents accept comments and trailing commas. Blanking them keeps the line numbers. */
static bool blank_extensions(char *at)
{
    bool has_comments = false;
    char *comma = NULL;
    while (*(at += strspn(at, BLANKS))) {
        char *end = end_of_comment(at);
        if (end) {
            blank(at, end);
            has_comments = true;
            continue;
        }
        if (*at == '/')
            break; /* no JSON, and the parser will say so */
        if (comma && (*at == ']' || *at == '}'))
            *comma = ' ';
        comma = *at == ',' ? at : NULL;
        at = *at == '"' ? end_of_string(at) : at + 1;
    }
    return has_comments;
}

static void note_layout(const char *text, struct settings *settings)
{
    const char *line = strchr(text, '\n');
    if (!line)
        return;
    settings->crlf = line > text && line[-1] == '\r';
    settings->tabs = line[1] == '\t';
    size_t spaces = strspn(line + 1, " ");
    if (spaces > 0 && spaces <= JSON_MAX_INDENT)
        settings->indent = (int)spaces;
}

static int parse(const char *path, char *text, struct settings *settings, struct problem *problem)
{
    if (!strncmp(text, "\xef\xbb\xbf", 3))
        text += 3;
    if (!text[strspn(text, BLANKS)])
        return problem_set(problem, ENODATA, "%s is empty", path);
    note_layout(text, settings);
    settings->has_comments = blank_extensions(text);

    json_error_t error;
    settings->root = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (!settings->root)
        return problem_set(problem, EINVAL, "%s:%d:%d: not valid JSON: %s", path, error.line,
                           error.column, error.text);
    if (!json_is_object(settings->root))
        return problem_set(problem, EINVAL, "%s: settings must be one object, in { }", path);
    return 0;
}

int settings_read(const char *path, struct settings *settings, struct problem *problem)
{
    *settings = (struct settings){.indent = 2};
    scoped_free char *text = NULL;
    size_t size;
    int result = file_read_stream(path, SIZE_LIMIT, &text, &size);
    if (result == -EFBIG)
        return problem_set(problem, EFBIG, "%s is over the limit of 1 MB for settings", path);
    if (result < 0)
        return problem_set(problem, -result, "cannot read %s: %s", path, file_error(result));
    if (strlen(text) != size)
        return problem_set(problem, EINVAL,
                           "%s holds NUL bytes, as UTF-16 text does; save it as UTF-8", path);
    return parse(path, text, settings, problem);
}

/* With the fewest digits that keep every number: by default 0.1 becomes 0.10000000000000001. */
static char *dump(const json_t *root, int indent)
{
    for (int digits = 15;; digits++) {
        char *text = json_dumps(root, JSON_INDENT(indent) | JSON_REAL_PRECISION(digits));
        json_auto_t *again = text ? json_loads(text, 0, NULL) : NULL;
        if (digits == 17 || json_equal(root, again))
            return text;
        free(text);
    }
}

static char *lay_out(const struct settings *settings)
{
    scoped_free char *text = dump(settings->root, settings->tabs ? 1 : settings->indent);
    char *result = text ? malloc(2 * strlen(text) + sizeof "\r\n") : NULL;
    if (!result)
        return NULL;
    char *end = result, *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (settings->tabs)
            memset(line, '\t', strspn(line, " "));
        end = stpcpy(stpcpy(end, line), settings->crlf ? "\r\n" : "\n");
    }
    return result;
}

int settings_write(const char *path, const struct settings *settings, struct problem *problem)
{
    scoped_free char *text = lay_out(settings);
    scoped_free char *parent = file_parent(path);
    int result = text ? file_make_directories(parent, 0777) : -ENOMEM;
    /* A rename would replace a file that its owner has made read-only. */
    if (result == 0 && access(path, W_OK) < 0 && errno != ENOENT)
        result = -errno;
    if (result == 0)
        result = file_replace(path, text, strlen(text), 0644);
    if (result < 0)
        return problem_set(problem, -result, "cannot write %s: %s", path, strerror(-result));
    return 0;
}

void settings_release(struct settings *settings)
{
    json_decref(settings->root);
    settings->root = NULL;
}
