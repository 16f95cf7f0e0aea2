/* Answers system.h on macOS. */
#include "interpose/backends/best_effort/system.h"

#include "interpose/system/process.h"
#include "policy/base/scoped.h"
#include "policy/seatbelt/seatbelt.h"

#include <libproc.h>
#include <mach-o/loader.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

/* libSystem exports these, and no public header declares them. */
int sandbox_check(pid_t pid, const char *operation, int filter, ...);
extern const int SANDBOX_CHECK_NO_REPORT;
#define FILTER_GLOBAL_NAME 2

#define UNIVERSAL_MAGIC "\xca\xfe\xba\xbe"

/* The profile already denies the program every process outside its sandbox. */
void system_protect_self(void)
{
}

/* Orphans go to launchd, so members are known by their profile and not by their descent. */
void system_adopt_orphans(void)
{
}

static bool may_look_up(pid_t pid, const char *name)
{
    return sandbox_check(pid, "mach-lookup", FILTER_GLOBAL_NAME | SANDBOX_CHECK_NO_REPORT, name) ==
           0;
}

/* No profile but the run's own tells the tag from its decoy. */
static bool is_member(pid_t pid, const char *tag)
{
    char decoy[128];
    snprintf(decoy, sizeof decoy, "%s" SEATBELT_DECOY, tag);
    return may_look_up(pid, tag) && !may_look_up(pid, decoy) && may_look_up(pid, tag);
}

bool system_is_stranger(const char *tag, pid_t pid)
{
    return !is_member(pid, tag) && process_find(pid, &(struct process){0}) == 0;
}

int system_signal_members(const char *tag, int number)
{
    int room = proc_listallpids(NULL, 0) + 256, count = 0;
    scoped_free pid_t *pids = calloc(room, sizeof *pids);
    int total = pids ? proc_listallpids(pids, room * sizeof *pids) : 0;
    for (int i = 0; i < total; i++)
        count += pids[i] > 1 && is_member(pids[i], tag) && kill(pids[i], number) == 0;
    return count;
}

enum visibility system_visibility(int fd, const void *head, size_t size)
{
    const uint32_t thin = MH_MAGIC_64;
    if (size < sizeof thin ||
        (memcmp(head, &thin, sizeof thin) != 0 && memcmp(head, UNIVERSAL_MAGIC, 4) != 0))
        return NO_PROGRAM;
    struct stat status;
    bool restricted = fstat(fd, &status) != 0 || (status.st_flags & SF_RESTRICTED) ||
                      (status.st_mode & (S_ISUID | S_ISGID));
    return restricted ? VISIBLE_NEVER : VISIBLE;
}
