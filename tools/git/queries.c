/* Answers the supervisor's questions about git's configuration, rewrites and denied commands. */
#include "tools/git/queries.h"

#include "interpose/protocol.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/git/config_change.h"
#include "tools/git/worktree_removal.h"
#include "tools/log/store.h"
#include "tools/project/git_dir.h"
#include "tools/undo/transaction.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define COMPARED_LIMIT (4 << 20)

static int answer_with(const char *text)
{
    scoped_fd int fd = store_nameless_file();
    int error = fd < 0 ? fd : file_write_fd(fd, text, strlen(text));
    if (error)
        return error;
    lseek(fd, 0, SEEK_SET);
    return scoped_take(&fd);
}

/* `git remote remove origin` would drop each upstream and remote-tracking branch before it came to
 * the change that is denied, so its first change is denied too. */
static bool is_removing_origin(pid_t pid)
{
    static const char remove[] = "\0remote\0remove\0origin", rm[] = "\0remote\0rm\0origin";
    scoped_free char *path = string_format("/proc/%d/cmdline", pid), *words = NULL;
    size_t size;
    return file_read(path, COMPARED_LIMIT, &words, &size) == 0 &&
           (memmem(words, size, remove, sizeof remove) || memmem(words, size, rm, sizeof rm));
}

static int judge_config(const struct policy *policy, const char *fields)
{
    char *rest;
    pid_t pid = (pid_t)strtol(fields, &rest, 10);
    size_t path_length = strtoul(rest, &rest, 10), old_length = strtoul(rest, &rest, 10);
    size_t length = strlen(rest);
    if (path_length >= length || old_length >= length - path_length)
        return -EINVAL;
    scoped_free char *path = string_format("%.*s", (int)path_length, rest + 1);
    rest += 1 + path_length;
    scoped_free char *old = string_format("%.*s", (int)old_length, rest);
    scoped_free char *reason = config_change_judge(policy, path, old, rest + old_length);
    if (!reason && is_removing_origin(pid))
        return answer_with("it would remove remote.origin.url, after which git would take that "
                           "name for a directory; run that git command outside the sandbox");
    return answer_with(reason ? reason : "");
}

static bool contains(const char *path, const char *word)
{
    scoped_free char *text = NULL;
    size_t size;
    return file_read(path, COMPARED_LIMIT, &text, &size) == 0 &&
           memmem(text, size, word, strlen(word));
}

/* Hook managers write their hooks again whenever packages are installed. */
static bool is_reinstalling_hooks(pid_t pid, const char *path)
{
    scoped_free char *environment = string_format("/proc/%d/environ", pid);
    scoped_free char *arguments = string_format("/proc/%d/cmdline", pid);
    return (strstr(path, "/.husky/_/") || strstr(path, "/hooks/")) &&
           (contains(environment, "npm_lifecycle_event=prepare") ||
            contains(environment, "npm_lifecycle_event=postinstall") ||
            contains(arguments, "bin/husky") || contains(arguments, "bin/lefthook") ||
            contains(arguments, "bin/pre-commit"));
}

/* cp and its like have opened the source by the time that they open the destination. */
static bool has_copy_open(pid_t pid, const char *path)
{
    struct stat target, found;
    scoped_free char *directory = string_format("/proc/%d/fd", pid), *wanted = NULL;
    scoped_dir DIR *dir =
        stat(path, &target) == 0 && target.st_size > 0 ? opendir(directory) : NULL;
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        scoped_free char *source = file_join(directory, entry->d_name), *content = NULL;
        size_t size, wanted_size = (size_t)target.st_size;
        if (stat(source, &found) == 0 && S_ISREG(found.st_mode) && found.st_ino != target.st_ino &&
            found.st_size == target.st_size &&
            (wanted || file_read(path, COMPARED_LIMIT, &wanted, &wanted_size) == 0) &&
            file_read(source, COMPARED_LIMIT, &content, &size) == 0 && size == wanted_size &&
            memcmp(content, wanted, size) == 0)
            return true;
    }
    return false;
}

static int expect_same(const char *fields)
{
    char *path;
    pid_t pid = (pid_t)strtol(fields, &path, 10);
    path += *path == ' ';
    return is_reinstalling_hooks(pid, path) || has_copy_open(pid, path) ? answer_with("") : -EPERM;
}

/* That of a linked worktree may be where nothing is journalled, as in /tmp. */
static bool journals_git_directory(const struct policy *policy)
{
    scoped_free char *git_dir = git_dir_find(policy_workspace(policy));
    scoped_free char *index = git_dir ? file_join(git_dir, "index") : NULL;
    return !index || policy_journals(policy, index);
}

static int revert_command(const struct policy *policy, const char *journal, const char *fields)
{
    char *rest;
    struct period periods[QUERY_REVERT_PERIODS];
    struct transaction transaction = {(uint32_t)strtoul(fields, &rest, 10), periods,
                                      COUNT(periods)};
    long segment = strtol(rest, &rest, 10);
    for (size_t i = 0; i < COUNT(periods); i++) {
        periods[i].start = strtoll(rest, &rest, 10);
        periods[i].end = strtoll(rest, &rest, 10);
    }
    if (!journal || !transaction.id)
        return -EINVAL;
    if (!journals_git_directory(policy))
        return answer_with("[undo] skips the git directory");
    if (segment < 0)
        return answer_with("");
    scoped_free char *directory =
        segment ? string_format("%s.%ld", journal, segment) : string_format("%s", journal);
    struct problem problem;
    int error = transaction_revert(directory, &transaction, policy, &problem);
    return answer_with(error < 0 ? problem.text : "");
}

static int judge_removal(const struct project *project, const char *fields)
{
    char *path;
    pid_t pid = (pid_t)strtol(fields, &path, 10);
    scoped_free char *marker = *path ? worktree_removal_judge(project, pid, path + 1) : NULL;
    return marker ? answer_with(marker) : -EPERM;
}

int git_queries_answer(const struct project *project, const char *journal, const char *question)
{
    const struct policy *policy = project->policy;
    if (strncmp(question, QUERY_WORKTREE, strlen(QUERY_WORKTREE)) == 0)
        return judge_removal(project, question + strlen(QUERY_WORKTREE));
    if (strncmp(question, QUERY_GIT_CONFIG, strlen(QUERY_GIT_CONFIG)) == 0)
        return judge_config(policy, question + strlen(QUERY_GIT_CONFIG));
    if (strncmp(question, QUERY_REWRITE, strlen(QUERY_REWRITE)) == 0)
        return expect_same(question + strlen(QUERY_REWRITE));
    if (strncmp(question, QUERY_REVERT, strlen(QUERY_REVERT)) == 0)
        return revert_command(policy, journal, question + strlen(QUERY_REVERT));
    return -EINVAL;
}
