/*
 * Decides reads in-process in audit mode, where the floor refuses none.
 *
 * The file is opened first and named afterwards. That takes one system call however long the path
 * is, and none for the many files that a compiler looks for and does not find.
 */
#include "interpose/preload/linux/gate.h"

#include "interpose/protocol.h"
#include "policy/base/text.h"
#include "policy/match/policy.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Kept short for the sake of small stacks. The supervisor takes longer paths. */
enum { LONGEST_PATH = 512 };

static const struct policy *map_policy(int fd)
{
    long size = SYSTEM_CALL(SYS_lseek, fd, 0, SEEK_END);
    long block = SYSTEM_CALL(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd);
    if (block < 0)
        return NULL;
    const struct policy *policy = policy_from_block((const void *)block, size);
    if (!policy)
        SYSTEM_CALL(SYS_munmap, block, size);
    return policy;
}

/* NULL while another thread fetches it, and for good if that fails: the supervisor then decides. */
static const struct policy *shared_policy(void)
{
    static const struct policy *_Atomic policy;
    static atomic_flag asked = ATOMIC_FLAG_INIT;
    if (policy || atomic_flag_test_and_set(&asked))
        return policy;
    long fd;
    do
        fd = SYSTEM_CALL(SYS_ioctl, -1, MESSAGE_QUERY, (long)"policy");
    while (fd == -EINTR);
    if (fd >= 0) {
        policy = map_policy((int)fd);
        SYSTEM_CALL(SYS_close, fd);
    }
    return policy;
}

/* Whether the components of `given` that follow its last ".." are also the last of `resolved`. If
 * not, a symlink was followed, and a rule may name the link itself. */
static bool ends_alike(const char *given, const char *resolved, size_t length)
{
    for (size_t end = strlen(given), start; end > 0; end = start ? start - 1 : 0) {
        for (start = end; start > 0 && given[start - 1] != '/';)
            start--;
        size_t size = end - start;
        if (size == 2 && given[start] == '.' && given[start + 1] == '.')
            break;
        if (size == 0 || (size == 1 && given[start] == '.'))
            continue;
        if (length <= size || resolved[length - size - 1] != '/' ||
            memcmp(resolved + length - size, given + start, size) != 0)
            return false;
        length -= size + 1;
    }
    return true;
}

static bool is_allowed(const char *given, int fd)
{
    const struct policy *policy = shared_policy();
    if (!policy)
        return false;
    char link[32], path[LONGEST_PATH];
    struct text text = text_start(link, sizeof link);
    text_add(&text, "/proc/self/fd/");
    text_add_number(&text, fd);
    path[0] = '\0';
    long length = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, (long)link, (long)path, sizeof path);
    if (length <= 0 || length == sizeof path || path[0] != '/')
        return false;
    path[length] = '\0';
    return ends_alike(given, path, length) &&
           policy_decide(policy, &(struct request){.op = OP_READ, .path = path}).verdict ==
               VERDICT_ALLOW;
}

long audit_read(const struct hooked_call *hooked, int fd)
{
    if (is_allowed(hooked->name.path, fd))
        return fd;
    /* The second open is only for the record, and must not wait for a FIFO's second writer. */
    struct hooked_call again = *hooked;
    again.flags |= O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
    struct system_call call = translate_to_syscall(&again);
    long second = syscall_to_supervisor(&call, hooked->site, false);
    if (second >= 0)
        SYSTEM_CALL(SYS_close, second);
    if (second != -EACCES)
        return fd;
    SYSTEM_CALL(SYS_close, fd);
    return second;
}
