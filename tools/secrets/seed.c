/* Keeps the seed in the session's directory, since a daemon keeps the stand-in that it started
 * with.
 */
#include "tools/secrets/seed.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <string.h>
#include <sys/random.h>

static int share_with_session(const char *path, struct stand_in_seed *seed)
{
    scoped_free char *data = NULL;
    size_t size;
    int error = file_read(path, sizeof *seed, &data, &size);
    if (error == -ENOENT) {
        error = file_create(path, seed, sizeof *seed, 0600);
        if (error != -EEXIST)
            return error;
        error = file_read(path, sizeof *seed, &data, &size);
    }
    if (!error && size != sizeof *seed)
        return -EBADMSG;
    if (!error)
        memcpy(seed, data, size);
    return error;
}

int secrets_seed(const struct project *project, struct stand_in_seed *seed, struct problem *problem)
{
    static struct stand_in_seed own;
    static bool made;
    if (!made && getentropy(&own, sizeof own) < 0)
        return problem_set(problem, errno, "cannot get random bytes for stand-ins: %s",
                           strerror(errno));
    made = true;
    *seed = own;
    if (!project->session_dir || project->outer)
        return 0;
    scoped_free char *path = file_join(project->session_dir, "seed");
    int error = file_make_directories(project->session_dir, 0700) ?: share_with_session(path, seed);
    if (error)
        return problem_set(problem, -error,
                           "cannot keep the session's stand-ins in %s: %s; end the session with "
                           "'cordon stop'",
                           path, file_error(error));
    return 0;
}
