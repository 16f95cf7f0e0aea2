/* Reads JSON settings as editors save them, and writes back only what changed. */
#include "tools/formats/settings.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/formats/json_text.h"

#include <string.h>

#define SIZE_LIMIT (1 << 20)

static int parse(const char *path, struct settings *settings, struct problem *problem)
{
    const char *start = settings->text + (strncmp(settings->text, "\xef\xbb\xbf", 3) ? 0 : 3);
    if (!start[strspn(start, " \t\r\n")]) {
        settings_release(settings);
        return problem_set(problem, ENODATA, "%s is empty", path);
    }
    json_error_t error;
    settings->root = json_text_parse(settings->text, &error);
    if (!settings->root)
        return problem_set(problem, EINVAL, "%s:%d:%d: not valid JSON: %s", path, error.line,
                           error.column, error.text);
    if (!json_is_object(settings->root))
        return problem_set(problem, EINVAL, "%s: settings must be one object, in { }", path);
    return 0;
}

int settings_read(const char *path, struct settings *settings, struct problem *problem)
{
    *settings = (struct settings){0};
    size_t size;
    int result = file_read_stream(path, SIZE_LIMIT, &settings->text, &size);
    if (result == -EFBIG)
        return problem_set(problem, EFBIG, "%s is over the limit of 1 MB for settings", path);
    if (result < 0)
        return problem_set(problem, -result, "cannot read %s: %s", path, file_error(result));
    if (strlen(settings->text) != size)
        return problem_set(problem, EINVAL,
                           "%s holds NUL bytes, as UTF-16 text does; save it as UTF-8", path);
    return parse(path, settings, problem);
}

int settings_write(const char *path, const struct settings *settings, struct problem *problem)
{
    scoped_free char *text = json_text_update(settings->text ?: "{}\n", settings->root);
    if (!text)
        return problem_set(problem, E2BIG, "%s needs too many edits", path);
    scoped_free char *parent = file_parent(path);
    int result = file_make_directories(parent, 0777);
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
    free(settings->text);
    *settings = (struct settings){0};
}
