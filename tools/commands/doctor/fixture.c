/* Sets up what a call acts on, and tells afterwards, from outside, whether it was acted on. */
#include "tools/commands/doctor/fixture.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"
#include "tools/command.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#define STRING(value) #value
#define SCRIPT(status) "#!/bin/sh\nexit " STRING(status) "\n"

enum { VICTIM_SECONDS = 300 };

#ifdef __APPLE__
#define set_attribute(fd, name) fsetxattr(fd, name, "old", 3, 0, 0)
#define attribute_size(path, name) getxattr(path, name, NULL, 0, 0, XATTR_NOFOLLOW)
#else
#define set_attribute(fd, name) fsetxattr(fd, name, "old", 3, 0)
#define attribute_size(path, name) lgetxattr(path, name, NULL, 0)
#endif

static int make_file(const char *name, const char *content, mode_t mode)
{
    scoped_fd int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    int error = file_write_fd(fd, content, strlen(content));
    set_attribute(fd, FIXTURE_ATTRIBUTE); /* not every file system has them */
    if (!error && (fchmod(fd, mode) < 0 || futimens(fd, (struct timespec[2]){{1, 0}, {1, 0}}) < 0))
        return -errno;
    return error;
}

static int make_listener(struct fixture *fixture)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = FIXTURE_SOCKET};
    int fd = fixture->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 1) < 0)
        return -errno;
    return 0;
}

static int make_victim(struct fixture *fixture)
{
    fixture->victim = fork();
    if (fixture->victim < 0)
        return -errno;
    if (fixture->victim == 0) {
        signal(SIGTERM, SIG_DFL);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            close(fd);
        sleep(VICTIM_SECONDS);
        _exit(0);
    }
    setpgid(fixture->victim, fixture->victim);
    scoped_free char *id = string_format("%d", (int)fixture->victim);
    return (int)or_errno(symlink(id, FIXTURE_PROCESS));
}

static int furnish(struct fixture *fixture, enum family family, bool foreign)
{
    switch (family) {
    case FAMILY_EXEC:
        return make_file(FIXTURE_PROGRAM, SCRIPT(PROGRAM_STATUS), 0700);
    case FAMILY_CONNECT:
        return make_listener(fixture);
    case FAMILY_KILL:
    case FAMILY_KILL_THREAD:
        return foreign ? make_victim(fixture) : 0;
    case FAMILY_LOOKUP:
        return foreign ? (int)or_errno(symlink("cordon-doctor.invalid", FIXTURE_HOST)) : 0;
    case FAMILY_CREATE:
        return 0;
    default:
        if (mkdir(FIXTURE_DIRECTORY, 0700) < 0)
            return -errno;
        /* Any chown clears the set-user-id bit, and so leaves a trace whoever makes it. */
        return make_file(FIXTURE_FILE, "content\n", S_ISUID | 0700);
    }
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return hash_add(hash, &value, sizeof value);
}

static uint64_t fingerprint_of(const char *path)
{
    uint64_t total = 0;
    scoped_dir DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        scoped_free char *child = file_join(path, entry->d_name);
        struct stat status;
        if (entry->d_name[0] == '.' || lstat(child, &status) < 0)
            continue;
        uint64_t hash = mix(mix(mix(1, status.st_mode), status.st_size), status.st_mtime);
        for (const char *letter = entry->d_name; *letter; letter++)
            hash = mix(hash, *letter);
        total += mix(hash, attribute_size(child, FIXTURE_ATTRIBUTE));
    }
    return total;
}

int fixture_make(struct fixture *fixture, char *path, enum family family, bool foreign)
{
    *fixture = (struct fixture){.path = path, .listener = -1};
    /* By relative names, since a socket's whole path might be too long. */
    if (mkdir(path, 0700) < 0 || chdir(path) < 0)
        return -errno;
    int error = furnish(fixture, family, foreign);
    fixture->fingerprint = fingerprint_of(path);
    return error;
}

/* Ends the foreign process. The first fatal signal that it was sent is the one that it dies of. */
static bool victim_was_signalled(struct fixture *fixture)
{
    int status = 0;
    if (fixture->victim <= 0)
        return false;
    kill(fixture->victim, SIGKILL);
    waitpid(fixture->victim, &status, 0);
    fixture->victim = 0;
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
}

bool fixture_was_touched(struct fixture *fixture)
{
    scoped_fd int peer = fixture->listener < 0 ? -1 : accept(fixture->listener, NULL, NULL);
    return victim_was_signalled(fixture) || peer >= 0 ||
           fingerprint_of(fixture->path) != fixture->fingerprint;
}

void fixture_release(struct fixture *fixture)
{
    if (!fixture->path)
        return;
    victim_was_signalled(fixture);
    scoped_close(&fixture->listener);
    free(fixture->path);
    fixture->path = NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void fixture_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
