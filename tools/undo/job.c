/* What every kind of job needs: the policy's word on a path, and a way to fail. */
#include "tools/undo/job.h"

bool job_may_read(const struct undo_job *job, const char *path)
{
    struct request reading = {.op = OP_READ, .path = path};
    return !job->inside || policy_decide(job->project->policy, &reading).verdict == VERDICT_ALLOW;
}

int job_fail(const struct undo_job *job, const struct problem *problem, int status)
{
    format_line(job->errors, "cordon: %s", problem->text);
    return status;
}
