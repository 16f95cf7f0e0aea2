/* Asks the kernel, over netlink, about its sockets and routes. */
#include "interpose/supervisor/net/kernel.h"

#include "interpose/system/address.h"
#include "policy/base/scoped.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/uio.h>

struct netlink_request {
    int protocol;
    uint16_t type;
    bool dump;
    void *body;
    size_t size;
    void (*hear)(const struct nlmsghdr *answer, void *context);
    void *context;
};

static int listen_for_answers(int fd, const struct netlink_request *question)
{
    _Alignas(struct nlmsghdr) char buffer[8192];
    for (;;) {
        ssize_t size = recv(fd, buffer, sizeof buffer, MSG_DONTWAIT);
        if (size <= 0)
            return -EIO;
        for (struct nlmsghdr *answer = (void *)buffer; NLMSG_OK(answer, size);
             answer = NLMSG_NEXT(answer, size)) {
            if (answer->nlmsg_type == NLMSG_DONE || answer->nlmsg_type == NLMSG_ERROR)
                return *(const int *)NLMSG_DATA(answer);
            question->hear(answer, question->context);
            if (!question->dump)
                return 0;
        }
    }
}

static int ask(const struct netlink_request *question)
{
    struct nlmsghdr header = {
        .nlmsg_len = NLMSG_LENGTH(question->size),
        .nlmsg_type = question->type,
        .nlmsg_flags = NLM_F_REQUEST | (question->dump ? NLM_F_DUMP : 0),
    };
    const struct iovec parts[] = {{&header, sizeof header}, {question->body, question->size}};
    scoped_fd int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, question->protocol);
    if (fd < 0 || writev(fd, parts, COUNT(parts)) < 0)
        return -errno;
    return listen_for_answers(fd, question);
}

/* Finds an attribute of an answer whose fixed part has that size. */
static const struct rtattr *attribute(const struct nlmsghdr *answer, size_t fixed, int type)
{
    int left = (int)answer->nlmsg_len - (int)NLMSG_SPACE(fixed);
    for (const struct rtattr *at = (const void *)((const char *)answer + NLMSG_SPACE(fixed));
         RTA_OK(at, left); at = RTA_NEXT(at, left))
        if (at->rta_type == type)
            return at;
    return NULL;
}

static uint64_t join_cookie(const uint32_t halves[2])
{
    return (uint64_t)halves[1] << 32 | halves[0];
}

static void hear_route(const struct nlmsghdr *answer, void *owner)
{
    const struct rtmsg *route = NLMSG_DATA(answer);
    if (route->rtm_type != RTN_ANYCAST) /* which this host shares with others */
        *(enum address_owner *)owner = route->rtm_type == RTN_LOCAL ? ADDRESS_OWN : ADDRESS_FOREIGN;
}

enum address_owner kernel_address_owner(const uint8_t address[16])
{
    size_t length = address_is_v4(address) ? 4 : 16;
    struct {
        struct rtmsg route;
        struct rtattr destination;
        uint8_t address[16];
    } body = {
        .route = {.rtm_family = length == 4 ? AF_INET : AF_INET6, .rtm_dst_len = length * 8},
        .destination = {RTA_LENGTH(length), RTA_DST},
    };
    memcpy(body.address, address + 16 - length, length);
    enum address_owner owner = ADDRESS_UNKNOWN;
    int error = ask(&(struct netlink_request){NETLINK_ROUTE, RTM_GETROUTE, false, &body,
                                              sizeof body - 16 + length, hear_route, &owner});
    return error == -ENETUNREACH || error == -EHOSTUNREACH ? ADDRESS_FOREIGN : owner;
}

struct search {
    const struct endpoint *endpoint;
    const char *name;
    size_t length;
    int type;
    void (*visit)(uint64_t, void *);
    void *context;
};

static bool might_take(const struct nlmsghdr *answer, const uint8_t wanted[16])
{
    const struct inet_diag_msg *socket = NLMSG_DATA(answer);
    uint8_t bound[16] = {[10] = 0xff, [11] = 0xff};
    size_t length = socket->idiag_family == AF_INET ? 4 : 16;
    memcpy(bound + 16 - length, socket->id.idiag_src, length);
    if (!address_is_wildcard(bound))
        return memcmp(bound, wanted, sizeof bound) == 0;
    if (address_is_v4(bound) == address_is_v4(wanted))
        return true;
    const struct rtattr *v6_only = attribute(answer, sizeof *socket, INET_DIAG_SKV6ONLY);
    return !address_is_v4(bound) && !(v6_only && *(const uint8_t *)RTA_DATA(v6_only));
}

static void hear_listener(const struct nlmsghdr *answer, void *context)
{
    const struct search *search = context;
    const struct inet_diag_msg *socket = NLMSG_DATA(answer);
    if (might_take(answer, search->endpoint->address))
        search->visit(join_cookie(socket->id.idiag_cookie), search->context);
}

int kernel_each_listener(const struct endpoint *endpoint, void (*visit)(uint64_t, void *),
                         void *context)
{
    /* The older form of the question covers both families in one walk of the table. */
    struct inet_diag_req body = {
        .idiag_states = 1 << TCP_LISTEN,
        .id.idiag_sport = htons(endpoint->port),
    };
    struct search search = {.endpoint = endpoint, .visit = visit, .context = context};
    if (endpoint->port == 0)
        return 0;
    return ask(&(struct netlink_request){NETLINK_SOCK_DIAG, TCPDIAG_GETSOCK, true, &body,
                                         sizeof body, hear_listener, &search});
}

static void hear_abstract(const struct nlmsghdr *answer, void *context)
{
    const struct search *search = context;
    const struct unix_diag_msg *socket = NLMSG_DATA(answer);
    const struct rtattr *name = attribute(answer, sizeof *socket, UNIX_DIAG_NAME);
    if (name && socket->udiag_type == search->type && RTA_PAYLOAD(name) == search->length &&
        memcmp(RTA_DATA(name), search->name, search->length) == 0)
        search->visit(join_cookie(socket->udiag_cookie), search->context);
}

int kernel_each_abstract(const char *name, size_t length, int type, void (*visit)(uint64_t, void *),
                         void *context)
{
    struct unix_diag_req body = {
        .sdiag_family = AF_UNIX,
        .udiag_states = type == SOCK_DGRAM ? ~0U : 1 << TCP_LISTEN,
        .udiag_show = UDIAG_SHOW_NAME,
    };
    struct search search = {NULL, name, length, type, visit, context};
    return ask(&(struct netlink_request){NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, true, &body,
                                         sizeof body, hear_abstract, &search});
}

static void hear_cookie(const struct nlmsghdr *answer, void *cookie)
{
    const struct inet_diag_msg *socket = NLMSG_DATA(answer);
    *(uint64_t *)cookie = join_cookie(socket->id.idiag_cookie);
}

uint64_t kernel_peer_cookie(int connection)
{
    union inet_address near = {0}, far = {0};
    socklen_t near_size = sizeof near, far_size = sizeof far;
    if (getsockname(connection, &near.any, &near_size) < 0 ||
        getpeername(connection, &far.any, &far_size) < 0)
        return 0;
    struct inet_diag_req_v2 body = {
        .sdiag_family = AF_INET,
        .sdiag_protocol = IPPROTO_TCP,
        .id = {far.v4.sin_port,
               near.v4.sin_port,
               {far.v4.sin_addr.s_addr},
               {near.v4.sin_addr.s_addr},
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    uint64_t cookie = 0;
    ask(&(struct netlink_request){NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, false, &body, sizeof body,
                                  hear_cookie, &cookie});
    return cookie;
}

static void hear_file(const struct nlmsghdr *answer, void *file)
{
    const struct rtattr *found = attribute(answer, sizeof(struct unix_diag_msg), UNIX_DIAG_VFS);
    if (found)
        *(uint32_t *)file = ((const struct unix_diag_vfs *)RTA_DATA(found))->udiag_vfs_ino;
}

int kernel_bound_file(ino_t inode, uint64_t cookie, uint32_t *file)
{
    struct unix_diag_req body = {
        .sdiag_family = AF_UNIX,
        .udiag_ino = inode,
        .udiag_show = UDIAG_SHOW_VFS,
        .udiag_cookie = {(uint32_t)cookie, cookie >> 32},
    };
    *file = 0;
    int error = ask(&(struct netlink_request){NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, false, &body,
                                              sizeof body, hear_file, file});
    return error == 0 && *file == 0 ? -ENOENT : error;
}

static void ignore(uint64_t cookie, void *context)
{
    (void)cookie;
    (void)context;
}

bool kernel_lists_sockets(void)
{
    return kernel_each_listener(&(struct endpoint){.port = 1}, ignore, NULL) == 0 &&
           kernel_each_abstract("", 0, SOCK_STREAM, ignore, NULL) == 0;
}
