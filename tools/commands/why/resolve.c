/* Resolves the path that `cordon why` is asked about, as a run would. */
#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/commands/why/why.h"

#include <limits.h>
#include <string.h>

static char *make_absolute(const struct base_dirs *dirs, const char *path)
{
    bool in_home = path[0] == '~' && (path[1] == '/' || path[1] == '\0');
    return in_home ? string_format("%s%s", dirs->home, path + 1) : file_join(dirs->cwd, path);
}

int why_resolve(const struct project *project, enum op op, const char *path,
                struct resolved *resolved, struct problem *problem)
{
    scoped_free char *pending = make_absolute(&project->dirs, path);
    struct path_walk walk;
    *resolved = (struct resolved){0};
    for (path_walk_start(&walk, "/", pending); path_walk_next(&walk);) {
        if (walk.rest[strspn(walk.rest, "/")])
            continue;
        /* Deleting a link leaves what it points to alone. */
        if (op == OP_DELETE)
            break;
        if (!resolved->link)
            resolved->link = string_format("%s", walk.path.data);
    }
    resolved->path = string_format("%s", walk.path.data);
    if (walk.error == -ENAMETOOLONG)
        return problem_set(problem, ENAMETOOLONG, "%.80s...: the path is too long", path);
    return walk.error == -ELOOP ? problem_set(problem, ELOOP, "%s: %s", path, strerror(ELOOP)) : 0;
}
