/* Reads a masked file, outside the sandbox and the supervisor, and hands back its copy. */
#include "tools/mask/copy.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

static bool is_file(const struct stat *status, uintmax_t device, uintmax_t inode)
{
    return (uintmax_t)status->st_dev == device && status->st_ino == inode;
}

/* The path may lead elsewhere by now, so only the inode that the supervisor judged is read. */
static int read_original(const char *path, uintmax_t device, uintmax_t inode, char **text,
                         size_t *size)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENODEV;
    scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    return is_file(&status, device, inode) ? file_read_fd(fd, DOTENV_SIZE_LIMIT, text, size)
                                           : -ESTALE;
}

static int make_copy(const struct dotenv_rules *rules, const char *text, size_t size)
{
    scoped_free char *copy = malloc(size + 1);
    scoped_fd int fd = copy ? store_nameless_file() : -ENOMEM;
    int error = fd < 0 ? fd : dotenv_mask(rules, text, size, copy) ?: file_write_fd(fd, copy, size);
    return error ?: scoped_take(&fd);
}

int mask_copy_answer(const struct dotenv_rules *rules, const char *fields, struct problem *problem)
{
    char *path;
    uintmax_t device = strtoumax(fields, &path, 10), inode = strtoumax(path, &path, 10);
    path += *path == ' ';
    scoped_free char *text = NULL;
    size_t size = 0;
    int result = read_original(path, device, inode, &text, &size) ?: make_copy(rules, text, size);
    if (result == -EFBIG)
        return problem_set(problem, EFBIG,
                           "cannot mask %s: it is larger than %d KiB; shorten it, or give it an "
                           "allow or deny rule",
                           path, DOTENV_SIZE_LIMIT >> 10);
    if (result < 0)
        return problem_set(problem, -result, "cannot mask %s: %s", path, file_error(result));
    return result;
}
