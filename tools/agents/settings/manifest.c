/* Writes and removes the manifest that makes a directory of hooks a plugin. */
#include "tools/agents/settings/manifest.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <string.h>

#define MANIFEST "plugin.json"

static const char manifest[] = "{\n"
                               "  \"name\": \"cordon\",\n"
                               "  \"version\": \"1.0.0\",\n"
                               "  \"description\": \"Checks tool calls against Cordon's policy\"\n"
                               "}\n";

int manifest_add(const char *hooks_file, struct problem *problem)
{
    scoped_free char *hooks = file_parent(hooks_file), *plugin = file_parent(hooks);
    scoped_free char *path = file_join(plugin, MANIFEST);
    int error = access(path, F_OK) == 0 ? 0 : file_create(path, manifest, strlen(manifest), 0644);
    if (error && error != -EEXIST)
        return problem_set(problem, -error, "cannot write %s: %s", path, file_error(error));
    return 0;
}

void manifest_remove(const char *hooks_file)
{
    scoped_free char *hooks = file_parent(hooks_file), *plugin = file_parent(hooks);
    scoped_free char *path = file_join(plugin, MANIFEST), *text = NULL;
    size_t size;
    if (rmdir(hooks) < 0)
        return;
    if (file_read(path, sizeof manifest, &text, &size) == 0 && !strcmp(text, manifest))
        unlink(path);
    rmdir(plugin);
}
