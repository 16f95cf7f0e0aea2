/* Judges and performs connect and bind on Unix sockets. */
#include "interpose/supervisor/net/unix.h"

#include "interpose/supervisor/files/change.h"
#include "interpose/supervisor/net/datagram.h"
#include "interpose/supervisor/net/kernel.h"
#include "interpose/supervisor/net/servers.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <string.h>

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

struct abstract_name {
    char text[sizeof(struct sockaddr_un)];
};

static bool is_well_formed(const struct socket_address *address)
{
    return address->size > PATH_OFFSET && address->size <= sizeof address->local &&
           address->any.sa_family == AF_UNIX;
}

static const char *path_of(const struct socket_address *address)
{
    return address->bytes + PATH_OFFSET;
}

/* As `ss` shows it, with @ for each NUL, but without the padding that some runtimes add. */
static struct abstract_name spell_abstract(const struct socket_address *address)
{
    struct abstract_name name = {""};
    const char *bytes = path_of(address);
    size_t length = address->size - PATH_OFFSET;
    while (length > 1 && !bytes[length - 1])
        length--;
    for (size_t i = 0; i < length; i++)
        name.text[i] = bytes[i] ? bytes[i] : '@';
    return name;
}

/* libc tries these for each user or host that it looks up, and does without them. */
static bool is_name_cache(const char *path)
{
    static const char *const places[] = {"/run/nscd", "/var/run/nscd", "/run/systemd/userdb"};
    for (size_t i = 0; i < COUNT(places); i++)
        if (path_beneath(path, places[i]))
            return true;
    return false;
}

/* 0 for a server that a rule allows, 1 for the sandbox's own, or -errno. */
static int judge_server(const struct call *call, const struct socket_copy *sock,
                        const struct socket_address *address, const struct resolved_path *resolved)
{
    struct abstract_name abstract = spell_abstract(address);
    const char *given = path_of(address), *name = resolved ? resolved->path : abstract.text;
    struct request request = {.op = OP_CONNECT, .endpoint.unix_path = name};
    struct decision decision = policy_decide(call->sandbox->policy, &request);
    enum server server = SERVER_FOREIGN;
    if (decision.verdict != VERDICT_ALLOW)
        server = resolved ? servers_at_file(resolved->object, &resolved->status)
                          : servers_at_abstract(given, address->size - PATH_OFFSET, sock->type);
    if (server == SERVER_NONE || (decision.verdict == VERDICT_DENY && is_name_cache(name)))
        return -ECONNREFUSED;
    int error =
        server == SERVER_OWN ? 0 : call_enforce(call, &request, decision, resolved ? given : NULL);
    if (error < 0 || sock->type != SOCK_DGRAM || datagram_is_mediated(call->sandbox))
        return error < 0 ? error : server == SERVER_OWN;
    const struct refusal refusal = {
        "socket", name,
        "datagrams can be sent only under a policy that has a udp: rule, such as "
        "--allow connect=udp:localhost:9"};
    return call_refuse(call, EACCES, &refusal);
}

static int find_socket_file(const struct call *call, const char *path,
                            struct resolved_path *resolved)
{
    int error = caller_impersonate(call, false);
    if (error < 0)
        return error;
    error = resolve_path(call, AT_FDCWD, path, LOOKUP_FOLLOW, resolved);
    if (error == 0 && resolved->object < 0)
        error = -ENOENT;
    if (error == 0 && faccessat(resolved->object, "", W_OK, AT_EACCESS | AT_EMPTY_PATH) < 0 &&
        errno == EACCES)
        error = -EACCES;
    caller_end_impersonation(call);
    return error == 0 && !S_ISSOCK(resolved->status.st_mode) ? -ECONNREFUSED : error;
}

/* gpg-agent's main socket exports private keys, and sets the environment of the programs that the
 * agent starts. Its restricted socket signs and decrypts only, but gpg has no option to use it. So
 * a client that may not reach the first is sent to the second, and is judged for that. */
static void divert_gpg_client(const struct call *call, struct resolved_path *resolved)
{
    struct request request = {.op = OP_CONNECT, .endpoint.unix_path = resolved->path};
    const char *name = strrchr(resolved->path, '/');
    if (!name || strcmp(name, "/S.gpg-agent") != 0 || call->sandbox->audit ||
        policy_decide(call->sandbox->policy, &request).verdict != VERDICT_DENY ||
        servers_at_file(resolved->object, &resolved->status) != SERVER_FOREIGN)
        return;
    char restricted[sizeof resolved->path + sizeof ".extra"];
    snprintf(restricted, sizeof restricted, "%s.extra", resolved->path);
    scoped_resolved_path struct resolved_path other = RESOLVED_PATH_INIT;
    if (find_socket_file(call, restricted, &other) < 0)
        return;
    resolved_path_close(resolved);
    *resolved = other;
    other.parent = other.object = -1;
}

int unix_aim(const struct call *call, const struct socket_copy *sock,
             struct socket_address *address, struct resolved_path *resolved)
{
    if (!is_well_formed(address))
        return -EINVAL;
    if (!*path_of(address))
        return judge_server(call, sock, address, NULL);
    int error = find_socket_file(call, path_of(address), resolved);
    if (error == 0)
        divert_gpg_client(call, resolved);
    if (error < 0 || (error = judge_server(call, sock, address, resolved)) < 0)
        return error;
    snprintf(address->local.sun_path, sizeof address->local.sun_path, "%s",
             fd_proc_path(resolved->object).text);
    address->size = sizeof address->local;
    return 0;
}

int unix_connect(const struct call *call, const struct socket_copy *sock,
                 struct socket_address *address)
{
    scoped_resolved_path struct resolved_path resolved = RESOLVED_PATH_INIT;
    int by_name =
        address->any.sa_family == AF_UNSPEC ? 0 : unix_aim(call, sock, address, &resolved);
    if (by_name < 0)
        return by_name;
    int result = socket_copy_connect(call, sock, &address->any, address->size, true);
    if (result < 0 || !by_name ||
        servers_at_abstract(path_of(address), address->size - PATH_OFFSET, sock->type) !=
            SERVER_FOREIGN)
        return result;
    shutdown(sock->fd, SHUT_RDWR);
    return -ECONNREFUSED;
}

static int find_vacancy(const struct call *call, const char *path, struct resolved_path *resolved)
{
    int error = caller_impersonate(call, false);
    if (error < 0)
        return error;
    error = resolve_path(call, AT_FDCWD, path, LOOKUP_ENTRY, resolved);
    if (error == 0 && resolved->object >= 0)
        error = -EADDRINUSE;
    else if (error == 0 && strchr(resolved->name, '/'))
        error = -ENOENT;
    else if (error == 0)
        error = or_errno(faccessat(resolved->parent, "", W_OK, AT_EACCESS | AT_EMPTY_PATH));
    caller_end_impersonation(call);
    return error;
}

/* The name may already stand for another socket, which must not come to count as the sandbox's. */
static int record_bound_file(const struct socket_copy *sock, const struct resolved_path *resolved)
{
    struct stat file;
    uint32_t bound;
    if (fstatat(resolved->parent, resolved->name, &file, AT_SYMLINK_NOFOLLOW) < 0 ||
        kernel_bound_file(sock->inode, socket_copy_cookie(sock), &bound) < 0 ||
        bound != (uint32_t)file.st_ino)
        return servers_add(sock, NULL);
    return servers_add(sock, &file);
}

static int bind_path(const struct call *call, const struct socket_copy *sock, const char *given)
{
    scoped_resolved_path struct resolved_path resolved = RESOLVED_PATH_INIT;
    struct request listen = {.op = OP_LISTEN, .endpoint.unix_path = resolved.path};
    int error = find_vacancy(call, given, &resolved);
    if (error < 0 || (error = call_authorize(call, &listen, given)) < 0 ||
        (error = caller_impersonate(call, false)) < 0)
        return error;
    scoped_resolved_path struct resolved_path cwd = RESOLVED_PATH_INIT;
    if (resolve_path(call, AT_FDCWD, ".", LOOKUP_FOLLOW, &cwd) < 0)
        resolved_path_close(&cwd);
    error = (int)change_make(
        call, &(struct change){CHANGE_BIND, &resolved, &cwd, .fd = sock->fd, .text = given});
    caller_end_impersonation(call);
    return error < 0 ? error : record_bound_file(sock, &resolved);
}

int unix_bind(const struct call *call, const struct socket_copy *sock,
              struct socket_address *address)
{
    int error = 0;
    if (is_well_formed(address) && *path_of(address))
        return bind_path(call, sock, path_of(address));
    if (is_well_formed(address)) {
        struct abstract_name name = spell_abstract(address);
        struct request request = {.op = OP_LISTEN, .endpoint.unix_path = name.text};
        error = call_authorize(call, &request, NULL);
    } else if (address->size != PATH_OFFSET) { /* with no name at all, the kernel picks one */
        error = -EINVAL;
    }
    if (error < 0 || (error = socket_copy_bind(call, sock, &address->any, address->size)) < 0)
        return error;
    return servers_add(sock, NULL);
}
