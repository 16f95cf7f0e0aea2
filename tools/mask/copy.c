/* Reads a masked file, outside the sandbox and the supervisor, and hands back its copy. */
#include "tools/mask/copy.h"

#include "interpose/system/process.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/log/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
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

/* Git would record the stand-ins as the file's content, and a later checkout would write them over
 * the secrets. This guards against a mistake: any program may copy what it reads. */
static bool is_git_staging(pid_t thread)
{
    static const char *const commands[] = {"add", "stage", "commit", "stash", "update-index"};
    char words[4096];
    ssize_t length = process_arguments(thread, words, sizeof words);
    if (length <= 0 || strcmp(path_last_name(words), "git") != 0)
        return false;
    for (const char *word = words; word < words + length; word += strlen(word) + 1)
        for (size_t i = 0; i < COUNT(commands); i++)
            if (strcmp(word, commands[i]) == 0)
                return true;
    return false;
}

/* -ECANCELED if git must not have it. */
static int make_copy(const struct dotenv_rules *rules, const char *text, size_t size, pid_t thread)
{
    scoped_free char *copy = malloc(size + 1);
    int error = copy ? dotenv_mask(rules, text, size, copy) : -ENOMEM;
    if (error)
        return error;
    if (memcmp(copy, text, size) != 0 && is_git_staging(thread))
        return -ECANCELED;
    scoped_fd int fd = store_nameless_file();
    return fd < 0 ? fd : file_write_fd(fd, copy, size) ?: scoped_take(&fd);
}

int mask_copy_answer(const struct dotenv_rules *rules, const char *fields, struct problem *problem)
{
    char *path;
    pid_t thread = (pid_t)strtol(fields, &path, 10);
    uintmax_t device = strtoumax(path, &path, 10), inode = strtoumax(path, &path, 10);
    path += *path == ' ';
    scoped_free char *text = NULL;
    size_t size = 0;
    int result = read_original(path, device, inode, &text, &size);
    if (text)
        result = make_copy(rules, text, size, thread);
    if (result == -ECANCELED)
        return problem_set(
            problem, ECANCELED,
            "git may not stage %s, since it would record stand-ins; add the file to "
            ".gitignore, name the other files, or stage it outside the sandbox. If git tracks it, "
            "`git update-index --assume-unchanged` on it makes git pass it over",
            path);
    if (result == -EFBIG)
        return problem_set(problem, EFBIG,
                           "cannot mask %s: it is larger than %d KiB; shorten it, or give it an "
                           "allow or deny rule",
                           path, DOTENV_SIZE_LIMIT >> 10);
    if (result < 0)
        return problem_set(problem, -result, "cannot mask %s: %s", path, file_error(result));
    return result;
}
