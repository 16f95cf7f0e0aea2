/* Follows the system's log for what Seatbelt denies to programs that run without the hooks. */
#include "interpose/backends/darwin/system_log.h"

#include "interpose/backends/best_effort/forward.h"
#include "interpose/backends/darwin/violation.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <grp.h>
#include <jansson.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>

enum { START_MILLISECONDS = 1000, DRAIN_MILLISECONDS = 150, ADMIN_GROUP = 80, MOST_GROUPS = 256 };

static struct {
    pthread_mutex_t lock;
    bool tried, reading;
    const struct sandbox *sandbox;
    const char *tag;
    pid_t pid;
    FILE *stream;
    pthread_t reader;
} follower = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *read_entries(void *unused)
{
    scoped_free char *line = NULL;
    for (size_t room = 0; getline(&line, &room, follower.stream) > 0;) {
        json_t *entry = json_loads(line, 0, NULL);
        const char *text = json_string_value(json_object_get(entry, "eventMessage"));
        scoped_free char *message = text ? strdup(text) : NULL;
        if (message)
            violation_report(follower.sandbox, follower.tag, message);
        json_decref(entry);
    }
    return unused;
}

/* Any process may write to the log, so only the kernel's entries are asked for. */
static int spawn_log(int output)
{
    char predicate[160];
    snprintf(predicate, sizeof predicate, "processIdentifier == 0 AND eventMessage ENDSWITH \"%s\"",
             follower.tag);
    const char *argv[] = {SYSTEM_LOG,    "stream",  "--style", "ndjson",
                          "--predicate", predicate, NULL};
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP |
                                              POSIX_SPAWN_CLOEXEC_DEFAULT);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int error = posix_spawn(&follower.pid, SYSTEM_LOG, &actions, &attributes, (char *const *)argv,
                            (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -error;
}

static bool follow(void)
{
    int ends[2];
    if (forward_make_pair(ends) != 0)
        return false;
    scoped_fd int own = ends[0];
    scoped_fd int far = ends[1];
    if (spawn_log(far) != 0 || !(follower.stream = fdopen(own, "r")))
        return false;
    /* It prints a heading once it is listening. */
    poll(&(struct pollfd){.fd = scoped_take(&own), .events = POLLIN}, 1, START_MILLISECONDS);
    return pthread_create(&follower.reader, NULL, read_entries, NULL) == 0;
}

bool system_log_is_available(void)
{
    int groups[MOST_GROUPS], count = MOST_GROUPS;
    const struct passwd *user = getpwuid(geteuid());
    bool administrator = geteuid() == 0;
    if (user && getgrouplist(user->pw_name, (int)user->pw_gid, groups, &count) >= 0)
        for (int i = 0; i < count; i++)
            administrator |= groups[i] == ADMIN_GROUP;
    return administrator && access(SYSTEM_LOG, X_OK) == 0;
}

void system_log_start(const struct sandbox *sandbox, const char *tag)
{
    pthread_mutex_lock(&follower.lock);
    if (!follower.tried) {
        follower.tried = true;
        follower.sandbox = sandbox;
        follower.tag = tag;
        follower.reading = system_log_is_available() && follow();
    }
    pthread_mutex_unlock(&follower.lock);
}

void system_log_stop(void)
{
    pthread_mutex_lock(&follower.lock);
    follower.tried = true;
    if (follower.reading) {
        poll(NULL, 0, DRAIN_MILLISECONDS);
        /* If it has ended by itself it has been reaped, and its id may be another's. */
        if (recv(fileno(follower.stream), &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) != 0)
            kill(follower.pid, SIGTERM);
        pthread_join(follower.reader, NULL);
        follower.reading = false;
    }
    pthread_mutex_unlock(&follower.lock);
}
