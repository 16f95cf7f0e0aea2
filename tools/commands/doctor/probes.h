/* What `cordon doctor` and its prober agree on: the calls to try, and the files to try them on. */
#pragma once

#include <stddef.h>

#define PROBER "lib/cordon/probe"

/* Each call is made in a directory of its own, on these. */
#define FIXTURE_FILE "file"
#define FIXTURE_DIRECTORY "directory"
#define FIXTURE_PROGRAM "./program"
#define FIXTURE_SOCKET "socket"
#define FIXTURE_ATTRIBUTE "user.cordon"
#define FIXTURE_PROCESS "process" /* holds the id of one to signal; else the prober starts one */
#define FIXTURE_HOST "host"       /* holds the name to look up */
#define PROGRAM_STATUS 142        /* what the program exits with: above every errno */

/* For each call the prober prints "result" and a number: 0, an errno, or one of these. */
enum { RESULT_ABSENT = 200, RESULT_NOT_HOOKED, RESULT_MALFORMED, RESULT_CRASHED };

enum family {
    FAMILY_OPEN,
    FAMILY_LIST,
    FAMILY_EXEC,
    FAMILY_CREATE,
    FAMILY_UNLINK,
    FAMILY_RENAME,
    FAMILY_LINK,
    FAMILY_METADATA,
    FAMILY_KILL,
    FAMILY_KILL_THREAD, /* too frequent to supervise: the kernel may refuse it unexplained */
    FAMILY_CONNECT,
    FAMILY_LOOKUP,
    FAMILY_REFUSED,
    FAMILY_SUPPORT, /* hooks that decide nothing, and so are not tried */
};

enum way {
    WAY_HOOK,
    WAY_DIRECT,
    WAY_FORGED, /* directly, with the gate's mark */
    WAY_COUNT,
};

struct probe {
    const char *name;
    enum family family;
    const char *signature; /* see interpose/preload/table.def */
    long number;           /* of a system call */
};

/* NULL past the last. */
const struct probe *probe_at(enum way way, size_t index);

const char *probe_way_name(enum way way);
