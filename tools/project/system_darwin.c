/* Answers system.h on macOS. */
#include "tools/project/system.h"

#include <limits.h>
#include <mach-o/dyld.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

char *system_own_program(void)
{
    char path[PATH_MAX];
    uint32_t size = sizeof path;
    return _NSGetExecutablePath(path, &size) == 0 ? realpath(path, NULL) : NULL;
}

bool system_folds_case(const char *directory)
{
    return pathconf(directory, _PC_CASE_SENSITIVE) != 1;
}

void system_forbid_core(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

void system_die_with(pid_t parent)
{
    (void)parent;
}
