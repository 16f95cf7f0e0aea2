/* Makes fstat give a masked file's copy the identity of the file. cp and install compare the two,
 * and would skip the file as "replaced while being copied". */
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/gate.h"
#include "policy/base/text.h"

_Static_assert(sizeof(struct stat) == sizeof(struct stat64), "fstat64 is fstat");

static const char *read_number(const char *at, uint64_t *number)
{
    for (*number = 0; *at >= '0' && *at <= '9'; at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at + (*at == ' ');
}

static void restore_identity(int fd, struct stat *status)
{
    static const char prefix[] = "/memfd:" MASKED_COPY_NAME;
    char link[32], name[sizeof prefix + 64] = "";
    struct text text = text_start(link, sizeof link);
    text_add(&text, "/proc/self/fd/");
    text_add_number(&text, fd);
    SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, (long)link, (long)name, sizeof name - 1);
    for (size_t i = 0; prefix[i]; i++)
        if (name[i] != prefix[i])
            return;
    uint64_t device, inode;
    read_number(read_number(name + sizeof prefix - 1, &device), &inode);
    status->st_dev = device;
    status->st_ino = inode;
    status->st_nlink = 1;
}

/* glibc before 2.33 has no such function to call. */
static int stat_with(__typeof__(fstat) *next, int fd, struct stat *status)
{
    int result = next ? next(fd, status) : hook_result(SYSTEM_CALL(SYS_fstat, fd, (long)status));
    if (result == 0 && status->st_nlink == 0 && S_ISREG(status->st_mode) &&
        !platform_has_own_filter())
        restore_identity(fd, status);
    return result;
}

int hook_fstat(int fd, struct stat *status)
{
    return stat_with(NEXT(fstat), fd, status);
}

int hook_fstat64(int fd, struct stat64 *status)
{
    return stat_with((__typeof__(fstat) *)NEXT(fstat64), fd, (struct stat *)status);
}
