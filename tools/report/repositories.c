/*
 * Looks into the repositories and todo files that a run made. Their content is hostile, so only
 * what is known to be harmless passes.
 */
#include "tools/report/repositories.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/formats/git_config.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define FILE_LIMIT (1 << 20)
#define WARNINGS 10

/* What init, clone and everyday work write. */
static const char *const harmless_settings[] = {
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "core.autocrlf",
    "core.eol",
    "core.worktree",
    "core.sparsecheckout*",
    "core.sharedrepository",
    "extensions.objectformat",
    "extensions.refstorage",
    "extensions.worktreeconfig",
    "extensions.relativeworktrees",
    "remote.*.url",
    "remote.*.fetch",
    "remote.*.tagopt",
    "remote.*.mirror",
    "remote.*.promisor",
    "remote.*.partialclonefilter",
    "branch.*.remote",
    "branch.*.merge",
    "branch.*.rebase",
    "submodule.*.url",
    "submodule.*.active",
    "submodule.active",
    "user.name",
    "user.email",
    "index.sparse",
    "init.defaultbranch",
    "gc.auto",
    "advice.*",
    "receive.denynonfastforwards",
};

void repositories_note(struct repositories *repositories, const char *path)
{
    for (size_t i = 0; i < repositories->count; i++)
        if (strcmp(repositories->paths[i], path) == 0)
            return;
    /* A test suite makes and removes repositories by the hundred. */
    for (size_t i = repositories->count == REPOSITORIES_LIMIT ? repositories->count : 0; i-- > 0;) {
        if (access(repositories->paths[i], F_OK) < 0 && errno == ENOENT) {
            free(repositories->paths[i]);
            repositories->paths[i] = repositories->paths[--repositories->count];
        }
    }
    char *copy = repositories->count < REPOSITORIES_LIMIT ? strdup(path) : NULL;
    if (copy)
        repositories->paths[repositories->count++] = copy;
    else
        repositories->overflowed = true;
}

/* Never waits on a FIFO, nor reads a device. */
static int read_text(int directory, const char *name, char **text)
{
    struct stat status;
    size_t size;
    if (fstatat(directory, name, &status, 0) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EINVAL;
    scoped_fd int fd = or_errno(openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    int error = fd < 0 ? fd : file_read_fd(fd, FILE_LIMIT, text, &size);
    return error == 0 && strlen(*text) != size ? -EINVAL : error;
}

static void note_risky_setting(const struct git_setting *setting, void *risky)
{
    bool harmless = false;
    for (size_t i = 0; i < COUNT(harmless_settings) && !harmless; i++)
        harmless = gitconfig_is(setting, harmless_settings[i]);
    /* A URL with `::` names a remote helper. */
    *(bool *)risky |= !harmless || (setting->value && strstr(setting->value, "::"));
}

static bool has_risky_setting(int directory, const char *name)
{
    scoped_free char *text = NULL;
    int error = read_text(directory, name, &text);
    if (error < 0 || !text)
        return error != -ENOENT;
    bool risky = false;
    return gitconfig_parse(text, strlen(text), note_risky_setting, &risky) != 0 || risky;
}

static bool has_hook(int directory)
{
    int fd = openat(directory, "hooks", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT;
    scoped_dir DIR *hooks = fdopendir(fd);
    if (!hooks)
        return close(fd) == 0;
    for (const struct dirent *file; (file = readdir(hooks));)
        if (file->d_name[0] != '.' && fnmatch("*.sample", file->d_name, 0) != 0)
            return true;
    return false;
}

/* Opens the directory that a one-line file names, relative to `directory`; or gives -errno. */
static int follow_pointer(int directory, const char *name, const char *prefix)
{
    scoped_free char *text = NULL;
    int error = read_text(directory, name, &text);
    if (error < 0 || !text)
        return error < 0 ? error : -EINVAL;
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return -ENOENT;
    size_t length = strlen(text);
    while (length > 0 && strchr("\r\n", text[length - 1]))
        text[--length] = '\0';
    return or_errno(openat(directory, text + strlen(prefix), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static int open_git_directory(const char *path)
{
    int fd = or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (fd != -ENOTDIR)
        return fd;
    const char *slash = strrchr(path, '/');
    scoped_free char *name = slash ? strndup(path, slash + 1 - path) : NULL;
    scoped_fd int parent = name ? open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return follow_pointer(parent, path, "gitdir: ");
}

/* Whether it is the workspace's own repository, whose hooks and settings the policy protects. */
static bool is_workspace_repository(int directory, const char *workspace)
{
    char path[PATH_MAX];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "%s/.git", workspace);
    scoped_fd int own = open_git_directory(path);
    scoped_fd int common = own < 0 ? own : follow_pointer(own, "commondir", "");
    return fstat(common >= 0 ? common : own, &ours) == 0 && fstat(directory, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static const char *judge_repository(const char *path, const char *workspace, bool workspace_is_new)
{
    static const char settings[] = "a repository with settings that may run programs";
    scoped_fd int directory = open_git_directory(path);
    if (directory < 0)
        return directory == -ENOENT ? NULL : "a repository that cannot be inspected";
    if (has_risky_setting(directory, "config.worktree"))
        return settings;
    scoped_fd int common = follow_pointer(directory, "commondir", "");
    if (common < 0 && common != -ENOENT)
        return "a repository that cannot be inspected";
    if (common >= 0 && !workspace_is_new && is_workspace_repository(common, workspace))
        return NULL;
    if (has_risky_setting(common >= 0 ? common : directory, "config"))
        return settings;
    return has_hook(common >= 0 ? common : directory) ? "a repository with hooks" : NULL;
}

static const char *judge_todo(const char *path)
{
    scoped_free char *text = NULL;
    int error = read_text(AT_FDCWD, path, &text);
    if (error < 0)
        return error == -ENOENT ? NULL : "a rebase's todo file that cannot be inspected";
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " \t\r");
        if (line[0] == 'x' || strncmp(line, "exec", 4) == 0)
            return "a rebase's todo file with exec lines";
    }
    return NULL;
}

static bool was_noted(const struct repositories *repositories, const char *workspace)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.git", workspace);
    for (size_t i = 0; i < repositories->count; i++)
        if (strcmp(repositories->paths[i], path) == 0)
            return true;
    return false;
}

struct warnings {
    struct formatter *output;
    size_t count;
};

static void warn(const char *finding, const char *path, void *context)
{
    struct warnings *warnings = context;
    struct formatter *output = warnings->output;
    if (warnings->count++ >= WARNINGS)
        return;
    format_add(output, STYLE_PLAIN, "cordon: ");
    format_add(output, STYLE_YELLOW, "warning: ");
    format_add(output, STYLE_PLAIN, "the command left %s: ", finding);
    format_path(output, STYLE_BOLD, path);
    format_end_line(output);
    format_line(
        output,
        strstr(finding, "protected file")
            ? "  a checkout outside the sandbox would apply it; review it first"
            : "  git can run code from it, outside the sandbox; look before you use git there");
}

void repositories_warn(struct repositories *repositories, const struct staged *staged,
                       const struct policy *policy, struct formatter *output)
{
    const char *workspace = output->dirs->workspace;
    bool workspace_is_new = was_noted(repositories, workspace);
    struct warnings warnings = {.output = output};
    for (size_t i = 0; i < repositories->count; i++) {
        scoped_free char *path = repositories->paths[i];
        const char *finding = fnmatch("*/.git", path, FNM_CASEFOLD) == 0
                                  ? judge_repository(path, workspace, workspace_is_new)
                                  : judge_todo(path);
        if (finding)
            warn(finding, path, &warnings);
    }
    if (staged_has_changed(staged))
        staged_inspect(staged, policy, warn, &warnings);
    if (repositories->overflowed || warnings.count > WARNINGS)
        format_line(
            output,
            "cordon: warning: the command left too many repositories or staged changes to list or "
            "inspect; git may run code from them outside the sandbox");
    *repositories = (struct repositories){0};
}
