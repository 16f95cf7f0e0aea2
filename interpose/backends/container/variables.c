/* Makes the environment of a program in a container from the image's and the host's. */
#include "interpose/backends/container/variables.h"

#include "interpose/backends/container/channel.h"
#include "interpose/backends/container/container.h"
#include "policy/base/scoped.h"

#include <string.h>

extern char **environ;

/* Otherwise the image's value stands, as it knows where its own programs are. */
static const char *const from_host[] = {"HOME", "TERM"};
static const char *const only_for_host[] = {"PATH",     "SHELL",           "LD_PRELOAD",
                                            "LD_AUDIT", "LD_LIBRARY_PATH", "OLDPWD"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The engine adds some of the host's by itself, such as the proxy's. */
static int remove_denied(const struct policy *policy)
{
    for (size_t i = 0; environ[i];) {
        scoped_free char *name = strndup(environ[i], strcspn(environ[i], "="));
        if (!name)
            return -1;
        struct request request = {.op = OP_ENV, .variable = name};
        if (policy_decide(policy, &request).verdict == VERDICT_ALLOW || !getenv(name))
            i++;
        else if (unsetenv(name) != 0)
            return -1;
    }
    return 0;
}

static int assign(const char *name, const char *value, const char *image_path)
{
    scoped_free char *whole = strdup(value);
    for (size_t done = 0; whole && whole[done += strcspn(whole + done, CONTAINER_IMAGE_PATH)];) {
        scoped_free char *before = whole;
        if (asprintf(&whole, "%.*s%s%s", (int)done, before, image_path, before + done + 1) < 0)
            whole = NULL;
        done += strlen(image_path);
    }
    return whole ? setenv(name, whole, 1) : -1;
}

static int take_from_host(const struct policy *policy, const char *variable, const char *image_path)
{
    const char *equals = strchr(variable, '=');
    if (!equals || equals == variable)
        return 0;
    scoped_free char *name = strndup(variable, equals - variable);
    if (!name)
        return -1;
    if (policy_sets_variable(policy, name))
        return assign(name, equals + 1, image_path);
    if (is_among(name, only_for_host, COUNT(only_for_host)))
        return 0;
    return setenv(name, equals + 1, is_among(name, from_host, COUNT(from_host)));
}

int variables_merge(const struct policy *policy, const char *const *host, const char *cwd)
{
    int error = remove_denied(policy);
    scoped_free char *image_path = strdup(getenv("PATH") ?: "/usr/bin:/bin");
    if (!image_path)
        return -1;
    for (; !error && *host; host++)
        error = take_from_host(policy, *host, image_path);
    char *path;
    if (error || asprintf(&path, "%s:" GUEST_BIN, getenv("PATH") ?: image_path) < 0)
        return -1;
    error = setenv("PATH", path, 1) | setenv("PWD", cwd, 1);
    free(path);
    return error;
}
