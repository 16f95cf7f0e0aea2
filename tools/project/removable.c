/* Keeps the record of removed worktrees, and protects the places where they were. */
#include "tools/project/removable.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/project/git_dir.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

/* Each entry has these fields, each ended by a NUL. One that a full disk cut short is skipped. */
enum field { FIELD_MAGIC, FIELD_TIME, FIELD_COMMON, FIELD_TREE, FIELD_COUNT };
#define MAGIC "cordon-removed-worktree 1"
#define RECORD_FILE "removed-worktrees"
#define RECORD_LIMIT (16 << 20)
#define REMEMBERED_SECONDS (30L * 24 * 60 * 60)

static const char reason[] = "git would take this for a repository where a worktree is or lately "
                             "was; use another path, or add the worktree outside the sandbox";

/* Without its `.git`, git looks for one in each parent, and for the HEAD of a bare repository. */
static void protect_way_up(struct layers *layers, const char *tree)
{
    scoped_free char *directory = string_format("%s", tree);
    layers_deny_in(layers, tree, "HEAD", reason);
    while (path_go_up(directory) && directory[1] && !git_dir_type_of(layers, directory, ".git")) {
        layers_deny_in(layers, directory, ".git", reason);
        layers_deny_in(layers, directory, "HEAD", reason);
    }
}

void removable_add(struct layers *layers, const char *common, const char *git_dir, const char *tree)
{
    size_t size = strlen(common) + strlen(git_dir) + strlen(tree) + 3;
    struct worktree *worktree = memory_allocate(1, sizeof *worktree + size);
    char *second = stpcpy(worktree->strings, common) + 1, *third = stpcpy(second, git_dir) + 1;
    stpcpy(third, tree);
    worktree->common = worktree->strings;
    worktree->git_dir = second;
    worktree->tree = third;
    worktree->next = layers->worktrees;
    layers->worktrees = worktree;
    protect_way_up(layers, tree);
}

/* A run there would get the workspace around it, and not the worktree's own policy. */
static void refuse_if_inside(struct layers *layers, const char *tree)
{
    const struct base_dirs *dirs = &layers->project->dirs;
    if (!layers->error && (path_beneath(dirs->cwd, tree) || path_beneath(dirs->workspace, tree)))
        layers->error = problem_set(layers->problem, EPERM,
                                    "%s is no longer a worktree, since a sandboxed command removed "
                                    "it; rename or delete that directory, or make it one again "
                                    "with 'git worktree add' outside the sandbox",
                                    tree);
}

static void protect_entry(struct layers *layers, const char *common, const char *const *fields)
{
    const char *tree = fields[FIELD_TREE];
    const struct base_dirs *dirs = &layers->project->dirs;
    bool of_repository = common && strcmp(common, fields[FIELD_COMMON]) == 0;
    if (time(NULL) - strtoll(fields[FIELD_TIME], NULL, 10) > REMEMBERED_SECONDS || tree[0] != '/' ||
        !(of_repository || path_beneath(tree, dirs->workspace) || path_beneath(dirs->cwd, tree) ||
          path_beneath(dirs->workspace, tree)))
        return;
    mode_t marker = git_dir_type_of(layers, tree, ".git");
    if (!marker)
        refuse_if_inside(layers, tree);
    /* The user may have made a repository there since. */
    if (marker == S_IFDIR)
        return;
    layers->source = WORKTREE_RULES;
    layers_deny_in(layers, tree, ".git", reason);
    protect_way_up(layers, tree);
    layers->source = NULL;
}

void removable_protect_removed(struct layers *layers, const char *common)
{
    scoped_free char *path = file_join(layers->project->state_dir, RECORD_FILE), *text = NULL;
    size_t size = 0, count = 0;
    int error = file_read(path, RECORD_LIMIT, &text, &size);
    if (!layers->error)
        layers->error = error != -EFBIG
                            ? path_check(path, error, layers->problem)
                            : problem_set(layers->problem, EFBIG,
                                          "%s is over %d MB; delete what is left of the "
                                          "worktrees that it lists, then remove it",
                                          path, RECORD_LIMIT >> 20);
    const char *fields[FIELD_COUNT];
    for (const char *at = text; at && at < text + size && !layers->error; at += strlen(at) + 1) {
        bool starts = strcmp(at, MAGIC) == 0;
        if (starts)
            count = 0;
        if (starts || count > 0)
            fields[count++] = at;
        if (count == FIELD_COUNT) {
            protect_entry(layers, common, fields);
            count = 0;
        }
    }
}

int removable_record_removal(const struct project *project, const struct worktree *worktree)
{
    scoped_free char *path = file_join(project->state_dir, RECORD_FILE), *entry = NULL;
    int size = asprintf(&entry, "%c" MAGIC "%c%lld%c%s%c%s%c", 0, 0, (long long)time(NULL), 0,
                        worktree->common, 0, worktree->tree, 0);
    if (size < 0) {
        entry = NULL;
        return -ENOMEM;
    }
    scoped_fd int fd = (int)or_errno(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    return fd < 0 ? fd : file_write_fd(fd, entry, (size_t)size);
}
