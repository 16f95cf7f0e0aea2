/* Decides whether a denied deletion is part of removing a whole worktree. */
#include "tools/git/worktree_removal.h"

#include "interpose/system/process.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "policy/explain/explain.h"
#include "tools/project/removable.h"

#include <string.h>
#include <sys/stat.h>

#define MATCH_LIMIT 32

/* A program can claim these arguments, and gains only the removal. They keep a checkout that
 * deletes one protected file from removing its worktree. */
static bool runs_git_worktree(pid_t pid, const char *verb)
{
    char arguments[4096], wanted[32];
    ssize_t size = process_arguments(pid, arguments, sizeof arguments);
    int length = snprintf(wanted, sizeof wanted, "%cworktree%c%s", 0, 0, verb);
    return size > 0 && strcmp(path_last_name(arguments), "git") == 0 &&
           memmem(arguments, (size_t)size, wanted, (size_t)length + 1);
}

static struct worktree *innermost(struct worktree *list, const char *path)
{
    struct worktree *found = NULL;
    for (; list; list = list->next) {
        if (path_beneath(path, list->git_dir))
            return list;
        if (path_beneath(path, list->tree) && (!found || path_beneath(list->tree, found->tree)))
            found = list;
    }
    return found;
}

static bool is_gone(const struct worktree *worktree)
{
    scoped_free char *marker = file_join(worktree->tree, ".git");
    struct stat status;
    return lstat(marker, &status) < 0 && errno == ENOENT;
}

/* A command can register any directory as a worktree. Its removal must not take protected files
 * from another worktree, nor stop the runs of all the projects in a temporary directory. */
static bool concerns_others(const struct project *project, const struct worktree *worktree)
{
    const char *tree = worktree->tree, *tmpdir = project->dirs.tmpdir;
    for (const struct worktree *other = project->worktrees; other; other = other->next)
        if (strcmp(other->tree, tree) != 0 &&
            (path_beneath(tree, other->tree) || path_beneath(other->tree, tree)) && !is_gone(other))
            return true;
    return path_beneath("/tmp", tree) || (tmpdir && path_beneath(tmpdir, tree));
}

static bool has_match(const struct match *matches, size_t count, int rule)
{
    while (count > 0 && matches[count - 1].rule != rule)
        count--;
    return count > 0;
}

/* Whether only the worktree's own rules set the path apart from an ordinary name in `directory`. */
static bool only_worktree_objects(const struct policy *policy, const char *path,
                                  const char *directory, const char *own_source,
                                  const char *other_source)
{
    scoped_free char *ordinary = file_join(directory, ".cordon.tmp");
    struct request request = {.op = OP_DELETE, .path = path};
    struct request probe = {.op = OP_DELETE, .path = ordinary};
    struct match matches[MATCH_LIMIT], usual[MATCH_LIMIT];
    size_t count = policy_matches(policy, &request, matches, MATCH_LIMIT);
    size_t usual_count = policy_matches(policy, &probe, usual, MATCH_LIMIT);
    if (count > MATCH_LIMIT || usual_count > MATCH_LIMIT ||
        policy_decide(policy, &probe).verdict != VERDICT_ALLOW)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct rule rule = policy_rule(policy, matches[i].rule);
        bool own = rule.layer == LAYER_BUILTIN &&
                   (strcmp(rule.file, other_source) == 0 || strcmp(rule.file, own_source) == 0);
        if (rule.verdict != VERDICT_ALLOW && !own &&
            !has_match(usual, usual_count, matches[i].rule))
            return false;
    }
    return true;
}

char *worktree_removal_judge(const struct project *project, pid_t pid, const char *path)
{
    const struct policy *policy = project->policy;
    struct worktree *worktree = innermost(project->worktrees, path);
    if (!worktree || path_beneath(project->dirs.workspace, worktree->tree) ||
        concerns_others(project, worktree))
        return NULL;
    scoped_free char *marker = file_join(worktree->tree, ".git");
    scoped_free char *list = file_parent(worktree->git_dir);
    scoped_free char *source = string_format(WORKTREE_RULES " %s", worktree->tree);
    bool allowed =
        path_beneath(path, worktree->git_dir)
            ? is_gone(worktree) &&
                  (runs_git_worktree(pid, "remove") || runs_git_worktree(pid, "prune")) &&
                  only_worktree_objects(policy, path, list, source, "built-in repository")
            : runs_git_worktree(pid, "remove") &&
                  only_worktree_objects(policy, path, worktree->tree, source, WORKTREE_RULES) &&
                  only_worktree_objects(policy, marker, worktree->tree, source, WORKTREE_RULES);
    if (!allowed || (!worktree->recorded && removable_record_removal(project, worktree) < 0))
        return NULL;
    worktree->recorded = true;
    return string_format("%s", marker);
}
