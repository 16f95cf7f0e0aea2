/* Makes a patch by running `git diff --no-index` on two private trees. */
#include "tools/undo/patch.h"

#include "interpose/journal/content.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/project/untrusted_path.h"
#include "tools/undo/store.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SYSTEM_PATH "/usr/bin:/bin"
#define HEADER "diff --git "

enum { GIT_FOUND_DIFFERENCES = 1, GIT_NOT_FOUND = 127 };

char *patch_search_path(const struct project *project)
{
    scoped_free char *rest = untrusted_path_filter(project->policy);
    return string_format(SYSTEM_PATH ":%s", rest);
}

int patch_begin(const struct project *project, struct patch *patch, struct problem *problem)
{
    scoped_free char *root = undo_store_root(project);
    *patch = (struct patch){string_format("%s/" PATCH_DIRECTORY_PREFIX "XXXXXX", root), -1};
    if (mkdtemp(patch->directory))
        patch->fd = open(patch->directory, O_DIRECTORY | O_CLOEXEC);
    if (patch->fd < 0 || flock(patch->fd, LOCK_EX) < 0 || mkdirat(patch->fd, "a", 0700) < 0 ||
        mkdirat(patch->fd, "b", 0700) < 0)
        return problem_set(problem, errno, "cannot make a patch in %s: %s; --stat needs no space",
                           root, strerror(errno));
    return 0;
}

void patch_release(struct patch *patch)
{
    if (!patch->directory)
        return;
    file_remove_tree(patch->directory);
    scoped_close(&patch->fd);
    free(patch->directory);
}

/* Makes and opens the directory for `*name`, following no link, and leaves its last component. */
static int open_parent(const struct patch *patch, enum patch_side side, const char **name)
{
    int flags = O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = (int)or_errno(openat(patch->fd, side == PATCH_BEFORE ? "a" : "b", flags));
    for (const char *slash; fd >= 0 && (slash = strchr(*name, '/')); *name = slash + 1) {
        scoped_free char *component = string_format("%.*s", (int)(slash - *name), *name);
        scoped_fd int parent = fd;
        mkdirat(parent, component, 0700);
        fd = (int)or_errno(openat(parent, component, flags));
    }
    return fd;
}

int patch_add_file(struct patch *patch, enum patch_side side, const char *name, mode_t mode, int fd)
{
    scoped_fd int parent = open_parent(patch, side, &name);
    if (parent < 0)
        return parent;
    scoped_fd int copy = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy < 0 || fchmod(copy, 0600 | (mode & S_IXUSR)) < 0)
        return -errno;
    return content_clone(fd, copy) == 0 ? 0 : content_copy(fd, copy);
}

int patch_add_symlink(struct patch *patch, enum patch_side side, const char *name,
                      const char *target)
{
    scoped_fd int parent = open_parent(patch, side, &name);
    return parent < 0 ? parent : (int)or_errno(symlinkat(target, parent, name));
}

/* git gets no repository, configuration or attributes, so no file can make it run anything. */
static pid_t start_git(const char *program, const struct patch *patch, int output)
{
    static const char *const argv[] = {"git",
                                       "diff",
                                       "--no-index",
                                       "--no-ext-diff",
                                       "--no-textconv",
                                       "--no-color",
                                       "--binary",
                                       "--no-prefix",
                                       "-M",
                                       "a",
                                       "b",
                                       NULL};
    static const char *const envp[] = {"GIT_DIR=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                                       "GIT_ATTR_NOSYSTEM=1", NULL};
    pid_t pid = (pid_t)or_errno(fork());
    if (pid != 0)
        return pid;
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (fchdir(patch->fd) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0)
        execve(program, (char *const *)argv, (char *const *)envp);
    _exit(GIT_NOT_FOUND);
}

/* Where git names the two trees other than as the prefixes a/ and b/, mends that in place. No line
 * of a file can pass for such a header, since each starts with a space, + or -. */
static size_t mend_header(char *line, size_t length)
{
    if (strncmp(line, "rename ", strlen("rename ")) == 0) {
        char *tree = strchr(line, '/') - 1;
        memmove(tree, tree + 2, length - (tree + 2 - line));
        return length - 2;
    }
    if (strncmp(line, HEADER, strlen(HEADER)) != 0)
        return length;
    char *first = line + strlen(HEADER);
    size_t half = (length - strlen(HEADER)) / 2, quoted = first[0] == '"';
    if (memcmp(first, first + half, half - 1) == 0) {
        first[quoted] = 'a';
        first[half + quoted] = 'b';
    }
    return length;
}

int patch_write(const struct project *project, const struct patch *patch, FILE *out,
                struct problem *problem)
{
    scoped_free char *path = patch_search_path(project);
    scoped_free char *program = file_search_program("git", path);
    if (!program)
        return problem_set(problem, ENOENT,
                           "a patch needs git, which is not in %s; install it, or use --stat",
                           path);
    scoped_fd int fd = openat(patch->fd, "patch", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    pid_t pid = fd < 0 ? -errno : start_git(program, patch, fd);
    int status = 0;
    if (pid > 0 && waitpid(pid, &status, 0) < 0)
        pid = -errno;
    if (pid < 0)
        return problem_set(problem, -pid, "cannot run %s: %s", program, strerror(-pid));
    if (!WIFEXITED(status) || WEXITSTATUS(status) > GIT_FOUND_DIFFERENCES)
        return problem_set(problem, EIO, "%s could not compare the files; --stat lists them",
                           program);
    lseek(fd, 0, SEEK_SET);
    scoped_file FILE *lines = fdopen(scoped_take(&fd), "r");
    scoped_free char *line = NULL;
    size_t room = 0;
    for (ssize_t length; lines && (length = getline(&line, &room, lines)) > 0;)
        fwrite(line, 1, mend_header(line, length), out);
    return 0;
}
