/* Makes, reads and removes a run's cgroup. */
#include "interpose/limits/cgroup.h"

#include "interpose/system/proc.h"
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#define HIERARCHY "/sys/fs/cgroup"
#define NAME_PREFIX "cordon-"
#define SETTING_LIMIT 65536
#define MOST_PIDS (4 << 20) /* the kernel takes no higher limit */

static char made[PATH_MAX]; /* empty if none has been */

/* To be freed; NULL if there is no such file. */
static char *read_setting(const char *cgroup, const char *name)
{
    scoped_free char *path = file_join(cgroup, name);
    char *text = NULL;
    return file_read(path, SETTING_LIMIT, &text, &(size_t){0}) < 0 ? NULL : text;
}

static int write_setting(const char *name, uint64_t value)
{
    scoped_free char *path = file_join(made, name), *text = string_format("%" PRIu64, value);
    return proc_write(path, text);
}

/* NULL unless the v2 hierarchy is the only one. */
static char *find_own(void)
{
    scoped_free char *text = read_setting("/proc/self", "cgroup");
    if (!text || strncmp(text, "0::/", 4) != 0 || text[4] == '\n')
        return NULL;
    return string_format(HIERARCHY "%.*s", (int)strcspn(text + 3, "\n"), text + 3);
}

/* A program in a sibling would escape such a limit. */
static bool has_own_limits(const char *cgroup)
{
    static const char *const names[] = {"memory.max", "memory.high", "cpu.max", "io.max",
                                        "cpuset.cpus"};
    for (size_t i = 0; i < COUNT(names); i++) {
        scoped_free char *text = read_setting(cgroup, names[i]);
        if (text && text[strspn(text, "\n")] && strncmp(text, "max", 3) != 0)
            return true;
    }
    return false;
}

/* Root can write to any cgroup, but none has been delegated to it. */
static bool is_delegated(const char *parent)
{
    struct stat status;
    scoped_free char *procs = file_join(parent, "cgroup.procs");
    return geteuid() != 0 && stat(procs, &status) == 0 && status.st_uid == geteuid();
}

/* Removes the empty cgroups of runs that were killed. */
static void remove_abandoned(const char *parent)
{
    scoped_dir DIR *dir = opendir(parent);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        pid_t maker;
        if (sscanf(entry->d_name, NAME_PREFIX "%d", &maker) == 1 && maker > 0 &&
            kill(maker, 0) < 0 && errno == ESRCH)
            unlinkat(dirfd(dir), entry->d_name, AT_REMOVEDIR);
    }
}

/* A limit of 0 is none. systemd gives every unit a limit on processes, so that one is carried over.
 */
static int set_limits(const char *own, uint64_t memory, uint64_t processes)
{
    scoped_free char *text = read_setting(own, "pids.max");
    uint64_t inherited = text ? strtoull(text, NULL, 10) : 0;
    if (!processes || (inherited && inherited < processes))
        processes = inherited;
    int error =
        processes ? write_setting("pids.max", processes < MOST_PIDS ? processes : MOST_PIDS) : 0;
    if (error || !memory)
        return error;
    /* The file is missing where the kernel has no swap, or does not account for it. */
    error = write_setting("memory.swap.max", 0);
    if (error && error != -ENOENT)
        return error;
    return write_setting("memory.max", memory) ?: write_setting("memory.oom.group", 1);
}

static bool make(uint64_t memory, uint64_t processes)
{
    scoped_free char *own = find_own(), *parent = own ? file_parent(own) : NULL;
    if (!own || !is_delegated(parent) || has_own_limits(own))
        return false;
    remove_abandoned(parent);
    snprintf(made, sizeof made, "%s/" NAME_PREFIX "%d", parent, getpid());
    if (mkdir(made, 0755) < 0)
        return false;
    if (set_limits(own, memory, processes) == 0)
        return true;
    cgroup_remove();
    return false;
}

bool cgroup_is_delegated(void)
{
    bool delegated = make(UINT64_C(1) << 30, 1);
    cgroup_remove();
    return delegated;
}

const char *cgroup_make(const struct policy *policy)
{
    uint64_t memory = policy_limit(policy, LIMIT_MEMORY),
             processes = policy_limit(policy, LIMIT_PROCESSES);
    if ((!memory && !processes) || !make(memory, processes))
        return NULL;
    static char procs[sizeof made + sizeof "/cgroup.procs"];
    snprintf(procs, sizeof procs, "%s/cgroup.procs", made);
    return procs;
}

bool cgroup_was_reached(enum limit limit)
{
    const char *key = limit == LIMIT_MEMORY ? "\noom " : "max ";
    scoped_free char *events =
        read_setting(made, limit == LIMIT_MEMORY ? "memory.events" : "pids.events");
    const char *count = events ? strstr(events, key) : NULL;
    return count && count[strlen(key)] != '0';
}

int cgroup_kill(void)
{
    return write_setting("cgroup.kill", 1);
}

void cgroup_remove(void)
{
    if (made[0])
        rmdir(made);
}
