/* Reads from /proc when a process started. */
#include "tools/agents/started.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <string.h>

unsigned long long started_at(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    scoped_free char *line = NULL;
    size_t size;
    if (file_read(path, 4096, &line, &size) < 0)
        return 0;
    /* It is the twentieth field after the program's name. */
    const char *field = strrchr(line, ')');
    for (int i = 0; field && i < 20; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}
