/* Wraps the Landlock system calls, with the definitions that older kernel headers lack. */
#include "interpose/backstop/landlock.h"

#include "interpose/backstop/machine.h"
#include "interpose/protocol.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/syscall.h>

#define FS(name) LANDLOCK_ACCESS_FS_##name
#define FS_REFER (UINT64_C(1) << 13)
#define FS_TRUNCATE (UINT64_C(1) << 14)
#define TCP_BIND_AND_CONNECT 3
#define ABSTRACT_SOCKETS_AND_SIGNALS 3

struct ruleset_attributes {
    uint64_t files, network, scopes;
};

static uint64_t access_for(int abi, bool is_directory, unsigned rights)
{
    uint64_t access = 0;
    if (rights & RIGHT_READ)
        access |= FS(READ_FILE) | (is_directory ? FS(READ_DIR) : 0);
    if (rights & RIGHT_LIST)
        access |= FS(READ_DIR);
    if (rights & RIGHT_WRITE)
        access |= FS(WRITE_FILE);
    if (rights & (RIGHT_WRITE | RIGHT_TRUNCATE) && abi >= LANDLOCK_WITH_TRUNCATE)
        access |= FS_TRUNCATE;
    if (rights & RIGHT_WRITE && is_directory)
        access |= FS(MAKE_DIR) | FS(MAKE_REG) | FS(MAKE_FIFO) | FS(MAKE_SOCK);
    /* Where something may not be deleted, a symlink could stand on the way to its name, and a
     * directory that is moved in would bring its own rights. */
    if (rights & RIGHT_DELETE && is_directory)
        access |= FS(REMOVE_DIR) | FS(REMOVE_FILE) | FS(MAKE_SYM) | FS_REFER;
    return access;
}

static int create(struct ruleset_attributes attributes)
{
    return (int)or_errno(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0));
}

static int add(int ruleset, int fd, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    return (int)or_errno(
        syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0));
}

int landlock_new(int abi, bool isolates)
{
    uint64_t files = access_for(abi, true, RIGHTS_ALL);
    return create((struct ruleset_attributes){
        .files = files | FS(MAKE_CHAR) | FS(MAKE_BLOCK),
        .network = isolates && abi >= LANDLOCK_WITH_TCP ? TCP_BIND_AND_CONNECT : 0,
        .scopes = isolates && abi >= LANDLOCK_WITH_SCOPES ? ABSTRACT_SOCKETS_AND_SIGNALS : 0,
    });
}

int landlock_grant(int ruleset, int abi, int fd, bool is_directory, unsigned rights)
{
    return add(ruleset, fd, access_for(abi, is_directory, rights));
}

int landlock_enter(int ruleset)
{
    return (int)or_errno(syscall(SYS_landlock_restrict_self, ruleset, 0, 0, 0, 0, GATE_MARK));
}

int landlock_enter_wide(void)
{
    /* Any domain forbids moving files between directories unless it grants that. */
    scoped_fd int ruleset = create((struct ruleset_attributes){.files = FS_REFER});
    if (ruleset < 0)
        return ruleset;
    scoped_fd int root = open("/", O_PATH | O_CLOEXEC);
    int error = root < 0 ? -errno : add(ruleset, root, FS_REFER);
    return error ? error : landlock_enter(ruleset);
}
