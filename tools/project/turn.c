/* Keeps the name of a session's turn in the session's directory. */
#include "tools/project/turn.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <string.h>

#define TURN_FILE "turn"

int turn_begin(const struct project *project, const char *time, struct problem *problem)
{
    scoped_free char *path = file_join(project->session_dir, TURN_FILE);
    int error = file_replace(path, time, strlen(time), 0600);
    if (!error)
        return 0;
    unlink(path); /* or this turn would be undone with the one before */
    return problem_set(problem, -error,
                       "cannot write %s, so `cordon undo --turn` will miss this turn: %s", path,
                       file_error(error));
}

char *turn_current(const struct project *project)
{
    scoped_free char *path =
        project->session_dir ? file_join(project->session_dir, TURN_FILE) : NULL;
    char *turn = NULL;
    size_t size;
    return path && file_read(path, 64, &turn, &size) == 0 ? turn : NULL;
}
