/*
 * Knows which servers are the sandbox's own, or those of another run of its session.
 *
 * Sockets are recorded by cookie in a file that only grows, and the kernel is asked each time who
 * is listening. So a record says nothing of a port or a path once its socket has gone.
 */
#include "interpose/supervisor/net/servers.h"

#include "interpose/supervisor/events.h"
#include "interpose/supervisor/net/kernel.h"
#include "interpose/supervisor/resolved_path.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define RECORD_VERSION 1
#define BOOT_ID_LENGTH 36

struct server_record {
    uint32_t version;
    uint32_t inode;
    uint64_t cookie;
    uint64_t file_device;
    uint64_t file_inode;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int records = -1;

int servers_share(const char *session_dir, struct problem *problem)
{
    /* Cookies start again when the machine does, and the directory may outlast that. */
    char boot[BOOT_ID_LENGTH + 1] = "", path[PATH_MAX];
    scoped_fd int id = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (id < 0 || read(id, boot, BOOT_ID_LENGTH) != BOOT_ID_LENGTH)
        return problem_set(problem, EIO,
                           "cannot read /proc/sys/kernel/random/boot_id, which "
                           "sessions need; run without --session");
    snprintf(path, sizeof path, "%s/servers-%s", session_dir, boot);
    records = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (records < 0)
        return problem_set(problem, errno, "cannot open %s: %s; remove it, or use another session",
                           path, strerror(errno));
    return 0;
}

/* Searches from the newest record to the oldest. Members of `wanted` that are 0 match any. */
static bool find(struct server_record *wanted)
{
    struct server_record batch[256];
    struct stat status;
    if (records < 0 || fstat(records, &status) < 0)
        return false;
    for (size_t end = status.st_size / sizeof *batch; end > 0;) {
        size_t count = end < COUNT(batch) ? end : COUNT(batch);
        end -= count;
        if (pread(records, batch, count * sizeof *batch, end * sizeof *batch) !=
            (ssize_t)(count * sizeof *batch))
            return false;
        for (const struct server_record *at = batch + count; at-- > batch;)
            if (at->version == RECORD_VERSION && (!wanted->inode || at->inode == wanted->inode) &&
                (!wanted->cookie || at->cookie == wanted->cookie) &&
                (!wanted->file_inode || (at->file_inode == wanted->file_inode &&
                                         at->file_device == wanted->file_device))) {
                *wanted = *at;
                return true;
            }
    }
    return false;
}

int servers_add(const struct socket_copy *sock, const struct stat *file)
{
    struct server_record record = {RECORD_VERSION, sock->inode, socket_copy_cookie(sock),
                                   file ? file->st_dev : 0, file ? file->st_ino : 0};
    pthread_mutex_lock(&lock);
    if (records < 0)
        records = memfd_create("servers", MFD_CLOEXEC);
    bool written = write(records, &record, sizeof record) == sizeof record;
    pthread_mutex_unlock(&lock);
    return written ? 0 : -ENOBUFS;
}

void servers_check_kernel(void)
{
    static atomic_bool checked;
    if (!atomic_exchange(&checked, true) && !kernel_lists_sockets())
        events_notice("this kernel does not list its sockets, so the proxy cannot be "
                      "used and the sandbox's own servers need rules; load the "
                      "modules tcp_diag and unix_diag");
}

bool servers_has_inode(ino_t inode)
{
    return inode && find(&(struct server_record){.inode = inode});
}

/* With SO_REUSEPORT or a wildcard several may answer, and one stranger among them is enough. */
static void count_server(uint64_t cookie, void *context)
{
    enum server *server = context;
    bool own =
        *server != SERVER_FOREIGN && cookie && find(&(struct server_record){.cookie = cookie});
    *server = own ? SERVER_OWN : SERVER_FOREIGN;
}

enum server servers_at_port(const struct endpoint *endpoint)
{
    enum server server = SERVER_NONE;
    return kernel_each_listener(endpoint, count_server, &server) < 0 ? SERVER_FOREIGN : server;
}

enum server servers_at_abstract(const char *name, size_t length, int type)
{
    enum server server = SERVER_NONE;
    int error = kernel_each_abstract(name, length, type, count_server, &server);
    return error < 0 ? SERVER_FOREIGN : server;
}

/* A datagram socket finds out whether anything is bound to a file without the server knowing. */
static bool is_stale(int file)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", fd_proc_path(file).text);
    scoped_fd int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return probe >= 0 && connect(probe, (struct sockaddr *)&address, sizeof address) < 0 &&
           errno == ECONNREFUSED;
}

enum server servers_at_file(int file, const struct stat *status)
{
    /* While a socket lives it holds its file, so no other can have been given that inode. */
    struct server_record record = {.file_device = status->st_dev, .file_inode = status->st_ino};
    uint32_t bound;
    if (status->st_ino && find(&record) &&
        kernel_bound_file(record.inode, record.cookie, &bound) == 0)
        return SERVER_OWN;
    return is_stale(file) ? SERVER_NONE : SERVER_FOREIGN;
}
