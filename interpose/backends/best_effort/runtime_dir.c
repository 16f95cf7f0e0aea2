/* The directory and the sockets through which one run's programs reach its collector. */
#include "interpose/backends/best_effort/runtime_dir.h"

#include "interpose/backends/best_effort/collector_message.h"
#include "policy/base/scoped.h"
#include "policy/seatbelt/seatbelt.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

/* Not $TMPDIR, which may be too long for the address of a socket. */
#ifdef __APPLE__
#define TEMPLATE SEATBELT_RUN_PREFIX "XXXXXX"
#define PRELOAD_VARIABLE "DYLD_INSERT_LIBRARIES"
#else
#define TEMPLATE "/tmp/cordon-site-XXXXXX"
#define PRELOAD_VARIABLE "LD_PRELOAD"
#endif

extern char **environ;

static int listen_for_hooks(struct runtime_dir *runtime_dir)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(runtime_dir->socket, sizeof runtime_dir->socket, "%s/collector",
             runtime_dir->directory);
    memcpy(address.sun_path, runtime_dir->socket, sizeof runtime_dir->socket);
    runtime_dir->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (runtime_dir->listener < 0 || fcntl(runtime_dir->listener, F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(runtime_dir->listener, F_SETFL, O_NONBLOCK) != 0 ||
        bind(runtime_dir->listener, (struct sockaddr *)&address, sizeof address) != 0)
        return -errno;
    return or_errno(listen(runtime_dir->listener, SOMAXCONN));
}

static int write_policy(struct runtime_dir *runtime_dir, const struct policy *policy)
{
    snprintf(runtime_dir->policy, sizeof runtime_dir->policy, "%s/policy", runtime_dir->directory);
    int fd = runtime_dir->policy_fd =
        open(runtime_dir->policy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    ssize_t written = fd < 0 ? -1 : write(fd, policy, policy_size(policy));
    if (written < 0)
        return -errno;
    return (size_t)written == policy_size(policy) ? 0 : -ENOSPC;
}

/* Other sandboxes can write in /tmp, and a link left under this name would have the collector hand
 * out any file. */
int runtime_dir_open_policy(const struct runtime_dir *runtime_dir)
{
    struct stat written, found;
    scoped_fd int fd = open(runtime_dir->policy, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &found) < 0 || fstat(runtime_dir->policy_fd, &written) < 0)
        return -errno;
    return found.st_dev == written.st_dev && found.st_ino == written.st_ino ? scoped_take(&fd)
                                                                            : -ESTALE;
}

/* The loader splits its list at spaces and colons, and has no way to quote them. */
static int name_preload(struct runtime_dir *runtime_dir, const char *library)
{
    if (!library || !strpbrk(library, " :$")) {
        snprintf(runtime_dir->preload, sizeof runtime_dir->preload, "%s", library ? library : "");
        return 0;
    }
    snprintf(runtime_dir->preload, sizeof runtime_dir->preload, "%s%s", runtime_dir->directory,
             strrchr(library, '/'));
    return or_errno(symlink(library, runtime_dir->preload));
}

static int furnish(struct runtime_dir *runtime_dir, const struct sandbox *sandbox)
{
    int error = listen_for_hooks(runtime_dir);
    if (!error)
        error = write_policy(runtime_dir, sandbox->policy);
    if (!error)
        error = name_preload(runtime_dir, sandbox->preload);
    if (error)
        return error;
    runtime_dir->proxy = gateway_listen(&runtime_dir->public.proxy_port, &runtime_dir->variables);
    return runtime_dir->proxy < 0 ? runtime_dir->proxy : 0;
}

int runtime_dir_make(struct runtime_dir *runtime_dir, const struct sandbox *sandbox,
                     struct problem *problem)
{
    *runtime_dir =
        (struct runtime_dir){.directory = TEMPLATE, .policy_fd = -1, .listener = -1, .proxy = -1};
    int error = mkdtemp(runtime_dir->directory) ? 0 : -errno;
    if (!error) {
        runtime_dir->public.directory = runtime_dir->directory;
        runtime_dir->public.tag = strrchr(runtime_dir->directory, '/') + 1;
        error = furnish(runtime_dir, sandbox);
    }
    if (error)
        return problem_set(problem, -error,
                           "cannot make the sockets through which the hooks report, in /tmp and "
                           "on loopback: %s",
                           strerror(-error));
    return 0;
}

void runtime_dir_remove(const struct runtime_dir *runtime_dir)
{
    if (!runtime_dir->public.directory)
        return;
    int fd = open(runtime_dir->directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    scoped_dir DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        unlinkat(fd, entry->d_name, 0);
    rmdir(runtime_dir->directory);
}

static int add_preload(const char *library)
{
    const char *others = getenv(PRELOAD_VARIABLE);
    scoped_free char *list = NULL;
    if (others && *others && asprintf(&list, "%s:%s", others, library) < 0)
        return -1;
    return setenv(PRELOAD_VARIABLE, list ? list : library, 1);
}

int runtime_dir_enter(const struct runtime_dir *runtime_dir, char *const *envp)
{
    environ = (char **)envp;
    int failed = setenv(COLLECTOR_VARIABLE, runtime_dir->socket, 1);
    for (const char *const *entry = runtime_dir->variables.list; *entry && !failed; entry++)
        failed = strchr(*entry, '=') ? putenv((char *)*entry) : unsetenv(*entry);
    if (!failed && runtime_dir->preload[0])
        failed = add_preload(runtime_dir->preload);
    return failed ? -errno : 0;
}
