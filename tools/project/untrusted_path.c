/* Tells the places where a sandboxed command could have put a program from those where none can. */
#include "tools/project/untrusted_path.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"

#include <string.h>

static bool is_usually_writable(const struct policy *policy, const char *path)
{
    const char *const dirs[] = {policy_workspace(policy), "/tmp", "/private/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT(dirs); i++) {
        /* One that holds the home directory holds the user's own programs too. */
        if (!path_beneath(policy_home(policy), dirs[i]) && path_beneath(path, dirs[i]))
            return true;
    }
    return false;
}

bool untrusted_path_is_writable(const struct policy *policy, const char *path)
{
    struct path_walk walk;
    for (path_walk_start(&walk, "/", path); path_walk_next(&walk);) {
        if (is_usually_writable(policy, walk.path.data))
            return true;
    }
    return walk.error || is_usually_writable(policy, walk.path.data);
}

/* Whether permissions let this user change the file, or a directory above it. */
static bool user_can_change(const char *path)
{
    scoped_free char *place = string_format("%s", path);
    struct stat info;
    do {
        if (lstat(place, &info) == 0 &&
            (info.st_uid == geteuid() || (!S_ISLNK(info.st_mode) && access(place, W_OK) == 0)))
            return true;
    } while (path_go_up(place));
    return false;
}

/* An audit that keeps its denials lets a command write wherever the user can. */
static bool command_can_change(const struct policy *policy, const char *path)
{
    struct request request = {.op = OP_WRITE, .path = path};
    return policy_decide(policy, &request).verdict != VERDICT_DENY ||
           (policy_decide(policy_enforced(policy), &request).verdict != VERDICT_DENY &&
            user_can_change(path));
}

bool untrusted_path_may_be_planted(const struct policy *policy, const char *path)
{
    struct path_walk walk;
    if (path[0] != '/' || untrusted_path_is_writable(policy, path))
        return true;
    for (path_walk_start(&walk, "/", path); path_walk_next(&walk);)
        if (command_can_change(policy, walk.path.data))
            return true;
    return command_can_change(policy, walk.path.data);
}

char *untrusted_path_filter(const struct policy *policy)
{
    const char *given = getenv("PATH");
    scoped_free char *entries = string_format("%s", given ? given : "/usr/bin:/bin");
    scoped_free char *kept = NULL;
    for (char *rest = entries, *entry; (entry = strsep(&rest, ":"));) {
        scoped_free char *resolved = entry[0] == '/' ? realpath(entry, NULL) : NULL;
        if (!resolved || strchr(resolved, ':') || untrusted_path_is_writable(policy, entry) ||
            policy_cover(policy, OP_WRITE, resolved) != COVER_NONE)
            continue;
        scoped_free char *before = kept;
        kept = string_format("%s%s%s", before ? before : "", before ? ":" : "", resolved);
    }
    /* An empty one would mean the current directory. */
    return string_format("%s", kept ? kept : "/dev/null");
}
