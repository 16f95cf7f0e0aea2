/* The directory and the sockets through which one run's programs reach its collector. */
#include "interpose/backends/best_effort/runtime_dir.h"

#include "interpose/backends/best_effort/talk.h"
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

static int listen_for_hooks(struct site *site)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(site->socket, sizeof site->socket, "%s/collector", site->directory);
    memcpy(address.sun_path, site->socket, sizeof site->socket);
    site->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (site->listener < 0 || fcntl(site->listener, F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(site->listener, F_SETFL, O_NONBLOCK) != 0 ||
        bind(site->listener, (struct sockaddr *)&address, sizeof address) != 0)
        return -errno;
    return or_errno(listen(site->listener, SOMAXCONN));
}

static int write_policy(struct site *site, const struct policy *policy)
{
    snprintf(site->policy, sizeof site->policy, "%s/policy", site->directory);
    int fd = site->policy_fd = open(site->policy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    ssize_t written = fd < 0 ? -1 : write(fd, policy, policy_size(policy));
    if (written < 0)
        return -errno;
    return (size_t)written == policy_size(policy) ? 0 : -ENOSPC;
}

/* Other sandboxes can write in /tmp, and a link left under this name would have the collector hand
 * out any file. */
int site_open_policy(const struct site *site)
{
    struct stat written, found;
    scoped_fd int fd = open(site->policy, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &found) < 0 || fstat(site->policy_fd, &written) < 0)
        return -errno;
    return found.st_dev == written.st_dev && found.st_ino == written.st_ino ? scoped_take(&fd)
                                                                            : -ESTALE;
}

/* The loader splits its list at spaces and colons, and has no way to quote them. */
static int name_preload(struct site *site, const char *library)
{
    if (!library || !strpbrk(library, " :$")) {
        snprintf(site->preload, sizeof site->preload, "%s", library ? library : "");
        return 0;
    }
    snprintf(site->preload, sizeof site->preload, "%s%s", site->directory, strrchr(library, '/'));
    return or_errno(symlink(library, site->preload));
}

static int furnish(struct site *site, const struct sandbox *sandbox)
{
    int error = listen_for_hooks(site);
    if (!error)
        error = write_policy(site, sandbox->policy);
    if (!error)
        error = name_preload(site, sandbox->preload);
    if (error)
        return error;
    site->proxy = proxy_listen(&site->public.proxy_port, &site->variables);
    return site->proxy < 0 ? site->proxy : 0;
}

int site_make(struct site *site, const struct sandbox *sandbox, struct problem *problem)
{
    *site = (struct site){.directory = TEMPLATE, .policy_fd = -1, .listener = -1, .proxy = -1};
    int error = mkdtemp(site->directory) ? 0 : -errno;
    if (!error) {
        site->public.directory = site->directory;
        site->public.tag = strrchr(site->directory, '/') + 1;
        error = furnish(site, sandbox);
    }
    if (error)
        return problem_set(problem, -error,
                           "cannot make the sockets through which the hooks report, in /tmp and "
                           "on loopback: %s",
                           strerror(-error));
    return 0;
}

void site_remove(const struct site *site)
{
    if (!site->public.directory)
        return;
    int fd = open(site->directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    scoped_dir DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        unlinkat(fd, entry->d_name, 0);
    rmdir(site->directory);
}

static int add_preload(const char *library)
{
    const char *others = getenv(PRELOAD_VARIABLE);
    scoped_free char *list = NULL;
    if (others && *others && asprintf(&list, "%s:%s", others, library) < 0)
        return -1;
    return setenv(PRELOAD_VARIABLE, list ? list : library, 1);
}

int site_enter(const struct site *site, char *const *envp)
{
    environ = (char **)envp;
    int failed = setenv(ALONE_VARIABLE, site->socket, 1);
    for (const char *const *entry = site->variables.list; *entry && !failed; entry++)
        failed = strchr(*entry, '=') ? putenv((char *)*entry) : unsetenv(*entry);
    if (!failed && site->preload[0])
        failed = add_preload(site->preload);
    return failed ? -errno : 0;
}
