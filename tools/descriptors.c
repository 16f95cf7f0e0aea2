/* Checks the limit on open files at the start, since reaching it later looks like other faults. */
#include "tools/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

int descriptors_check(int needed, struct problem *problem)
{
    struct rlimit limit;
    int enough = 0;
    for (int unused = 0; unused < needed; enough++)
        unused += fcntl(enough, F_GETFD) < 0;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= (rlim_t)enough)
        return 0;
    if (limit.rlim_max >= (rlim_t)enough)
        return problem_set(problem, EMFILE,
                           "the limit on open files is %d, which is too low; raise it with "
                           "'ulimit -Sn %d' or more",
                           (int)limit.rlim_cur, enough);
    return problem_set(problem, EMFILE,
                       "the hard limit on open files is %d, which is too low; start from a shell "
                       "whose 'ulimit -Hn' is %d or more",
                       (int)limit.rlim_max, enough);
}
