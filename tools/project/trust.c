/* Keeps, for each workspace, a line that names the format and then the accepted bytes. */
#include "tools/project/trust.h"

#include "interpose/system/lock.h"
#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/project/widening.h"
#include "tools/project/worktrees.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define LOCK_FILE "edit.lock"
#define LOCK_STUCK                                                                             \
    "%s is locked by another command, which may be stopped; continue or end that command, or " \
    "remove the file"
#define EDITOR_WAIT_SECONDS 10
#define READER_WAIT_SECONDS 2
#define FORMAT "cordon-trust 1\n"
#define FORMAT_SIZE (sizeof FORMAT - 1)

void content_release(struct content *content)
{
    free(content->data);
    *content = (struct content){0};
}

/* An error quotes the line that it is in, so a planted link could have Cordon print a secret. The
 * name that was checked is opened as no link, since a running command can swap one in. */
static int read_project_file(const char *path, struct content *content)
{
    int error = file_read_no_link(path, POLICY_SIZE_LIMIT, &content->data, &content->size);
    scoped_free char *target = error == -ELOOP ? realpath(path, NULL) : NULL;
    const char *extension = target ? strrchr(target, '.') : NULL;
    if (extension && strcmp(extension, ".ini") == 0)
        return file_read_no_link(target, POLICY_SIZE_LIMIT, &content->data, &content->size);
    return error;
}

int content_read(const char *path, struct content *content, struct problem *problem)
{
    *content = (struct content){0};
    struct stat info;
    int error = or_errno(lstat(path, &info));
    if (path_is_absent(error) || error == -ENAMETOOLONG)
        return 0;
    bool of_project = strcmp(strrchr(path, '/') + 1, PROJECT_FILE) == 0;
    if (!error)
        error = of_project ? read_project_file(path, content)
                           : file_read(path, POLICY_SIZE_LIMIT, &content->data, &content->size);
    if (error == -ELOOP && of_project)
        return problem_set(problem, EINVAL,
                           "%s: a symlink that does not lead to a file named *.ini; remove it",
                           path);
    if (error == -EFBIG)
        return problem_set(problem, EFBIG, "%s: larger than %d MB, the limit for a policy", path,
                           POLICY_SIZE_LIMIT >> 20);
    if (error == -EISDIR || error == -ENODEV || error == -ENOENT)
        return problem_set(problem, -error, "%s: %s; mend or remove it", path, file_error(error));
    return error ? path_refuse(path, error, problem) : 0;
}

int content_compile(const struct project *project, const char *path, const struct content *content,
                    struct policy **policy, struct problem *problem)
{
    struct source source = {.layer = LAYER_PROJECT, .name = path};
    struct builder *builder = builder_new(&project->dirs);
    if (!builder)
        return problem_set(problem, ENOMEM, "out of memory");
    int error = builder_add_text(builder, &source, content->data, content->size, problem);
    if (!error)
        error = builder_finish(builder, policy, problem);
    builder_free(builder);
    return error;
}

static char *record_path(const struct project *project, const char *workspace)
{
    scoped_free char *file = file_join(workspace, "accepted.txt");
    return string_format("%s/trust%s", project->state_dir, file);
}

static void read_record(const struct project *project, const char *workspace,
                        struct content *accepted)
{
    scoped_free char *path = record_path(project, workspace);
    *accepted = (struct content){0};
    if (file_read(path, POLICY_SIZE_LIMIT + FORMAT_SIZE, &accepted->data, &accepted->size) < 0 ||
        strncmp(accepted->data, FORMAT, FORMAT_SIZE) != 0) {
        content_release(accepted);
        return;
    }
    accepted->size -= FORMAT_SIZE;
    memmove(accepted->data, accepted->data + FORMAT_SIZE, accepted->size + 1);
}

void trust_recall(const struct project *project, struct content *accepted)
{
    read_record(project, project->dirs.workspace, accepted);
}

static bool is_equal(const struct content *one, const struct content *other)
{
    return one->data && other->data && one->size == other->size &&
           memcmp(one->data, other->data, one->size) == 0;
}

bool trust_is_exact(const struct project *project, const struct content *content)
{
    scoped_content struct content accepted;
    trust_recall(project, &accepted);
    return is_equal(&accepted, content);
}

struct offer {
    const struct project *project;
    const struct content *content;
};

static bool was_accepted_in(const char *workspace, void *context)
{
    const struct offer *offer = context;
    const struct content *content = offer->content;
    scoped_content struct content accepted;
    read_record(offer->project, workspace, &accepted);
    if (!accepted.data)
        return false;
    scoped_free char *there = file_parent(workspace);
    scoped_free char *here = file_parent(offer->project->dirs.workspace);
    bool moved = strcmp(here, there) != 0;
    if (!moved && is_equal(&accepted, content))
        return true;
    return widening_is_absent(accepted.data, accepted.size, content->data, content->size, moved);
}

bool trust_holds(const struct project *project, const struct content *content)
{
    const char *workspace = project->dirs.workspace;
    struct offer offer = {project, content};
    return content->data && (was_accepted_in(workspace, &offer) ||
                             worktrees_visit(workspace, was_accepted_in, &offer));
}

static int state_problem(const char *path, int error, struct problem *problem)
{
    return problem_set(problem, -error, "cannot write %s: %s; %s", path, file_error(error),
                       file_state_remedy(error));
}

int trust_accept(const struct project *project, const struct content *content,
                 struct problem *problem)
{
    scoped_free char *path = record_path(project, project->dirs.workspace);
    scoped_free char *directory = file_parent(path);
    scoped_free char *record = memory_allocate(FORMAT_SIZE + content->size + 1, 1);
    memcpy(stpcpy(record, FORMAT), content->data, content->size);
    int error = file_make_directories(directory, 0700);
    if (!error)
        error = file_replace(path, record, FORMAT_SIZE + content->size, 0600);
    return error ? state_problem(path, error, problem) : 0;
}

struct withdrawal {
    const struct project *project;
    struct problem *problem;
    int error;
};

/* Returns true if it failed. */
static bool withdraw_in(const char *workspace, void *context)
{
    struct withdrawal *withdrawal = context;
    scoped_free char *path = record_path(withdrawal->project, workspace);
    if (unlink(path) < 0 && errno != ENOENT)
        withdrawal->error = state_problem(path, -errno, withdrawal->problem);
    return withdrawal->error;
}

int trust_withdraw(const struct project *project, struct problem *problem)
{
    struct withdrawal withdrawal = {project, problem, 0};
    if (!withdraw_in(project->dirs.workspace, &withdrawal))
        worktrees_visit(project->dirs.workspace, withdraw_in, &withdrawal);
    return withdrawal.error;
}

int trust_lock(const struct project *project, struct problem *problem)
{
    /* In the state directory, where no sandboxed command can open it and hold it for ever. */
    scoped_free char *path = file_join(project->state_dir, LOCK_FILE);
    int error = file_make_directories(project->state_dir, 0700);
    scoped_fd int fd = error ? error : or_errno(open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    error = fd < 0 ? fd : lock_wait(fd, LOCK_EX, EDITOR_WAIT_SECONDS);
    if (error == -EWOULDBLOCK)
        return problem_set(problem, EWOULDBLOCK, LOCK_STUCK, path);
    return error ? state_problem(path, error, problem) : scoped_take(&fd);
}

int trust_lock_shared(const struct project *project)
{
    scoped_free char *path = file_join(project->state_dir, LOCK_FILE);
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? -errno : lock_wait(fd, LOCK_SH, READER_WAIT_SECONDS);
    /* Going on is safe: at worst the policy looks untrusted, and its allows are ignored. */
    if (error == -EWOULDBLOCK)
        command_say(LOCK_STUCK, path);
    return error ? -1 : scoped_take(&fd);
}
