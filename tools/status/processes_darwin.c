/* macOS has no subreaper, so a session's processes cannot be told by their ancestry. */
#include "tools/status/processes.h"

json_t *processes_of(const char *session_dir)
{
    (void)session_dir;
    return json_array();
}
