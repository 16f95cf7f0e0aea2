/* Changes a policy file atomically, and keeps its trust as it was. */
#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/import/import.h"
#include "tools/project/policy_text.h"

#include <string.h>

static int validate(const struct project *project, const char *path, const struct content *content,
                    struct problem *problem)
{
    scoped_free struct policy *policy = NULL;
    return content_compile(project, path, content, &policy, problem);
}

static int check_rules(const struct new_rule *rules, size_t count, struct problem *problem)
{
    for (size_t i = 0; i < count; i++) {
        if (strpbrk(rules[i].target, "\r\n"))
            return problem_set(problem, EINVAL, "%.200s: a rule cannot hold a line break",
                               rules[i].target);
    }
    return 0;
}

/* Through a planted link, an edit meant for one project could land in the user's own policy. */
static int check_destination(const struct project *project, const char *path,
                             struct problem *problem)
{
    scoped_free char *target = file_resolve(path);
    if (path_beneath(target, project->dirs.workspace))
        return 0;
    return problem_set(problem, EPERM,
                       "%s leads out of the workspace and is not trusted; review it with "
                       "'cordon trust' first",
                       path);
}

/* With `accept`, the file and its trust record both change or neither does. */
static int save(const struct project *project, const char *path, bool user, bool accept,
                const struct content *content, struct problem *problem)
{
    scoped_free char *directory = file_parent(path);
    scoped_staged struct staged_file staged = {0};
    scoped_content struct content accepted = {0};
    int error = user ? file_make_directories(directory, 0700) : 0;
    if (!error)
        error = file_stage(path, content->data, content->size, user ? 0600 : 0666, &staged);
    if (!error && accept) {
        trust_recall(project, &accepted);
        if ((error = trust_accept(project, content, problem)))
            return error;
    }
    if (!error)
        error = file_commit(&staged);
    if (error && accepted.data)
        trust_accept(project, &accepted, problem);
    if (error)
        return problem_set(problem, -error, "cannot write %s: %s", path, file_error(error));
    return 0;
}

/* Returns how many lines were removed, or -errno. */
static int edit(const struct project *project, bool user, bool removes,
                const struct new_rule *rules, size_t count, struct problem *problem)
{
    const char *path = user ? project->local_file : project->policy_file;
    scoped_free char *own_file = file_join(project->dirs.workspace, PROJECT_FILE);
    scoped_content struct content content;
    int error = content_read(path, &content, problem);
    bool needs_trust = strcmp(path, own_file) == 0;
    bool trusted = !needs_trust || !content.data || trust_holds(project, &content);
    /* Any file that only denies is no wider, so that says nothing of where a link leads. */
    if (!error && needs_trust && content.data && !trust_is_exact(project, &content))
        error = check_destination(project, path, problem);
    if (!content.data)
        content.data = memory_allocate(1, 1);
    if (!error)
        error = validate(project, path, &content, problem);
    if (error)
        return error;

    size_t old_size = content.size;
    int removed = 0;
    for (size_t i = 0; i < count && !removes; i++)
        policy_text_add(&content, &rules[i]);
    for (size_t i = 0; i < count && removes; i++) {
        int lines = policy_text_remove(project, path, &content, &rules[i], problem);
        if (lines < 0)
            return lines;
        removed += lines;
    }
    if (content.size == old_size)
        return 0;
    error = validate(project, path, &content, problem);
    if (!error)
        error = save(project, path, user, needs_trust && trusted, &content, problem);
    if (!error && !trusted)
        command_say("%s has changes that you have not accepted, so its allows are ignored until "
                    "you run 'cordon trust'",
                    path);
    return error ?: removed;
}

static int lock_and_edit(const struct project *project, bool user, bool removes,
                         const struct new_rule *rules, size_t count, struct problem *problem)
{
    if (sandbox_is_inside())
        return problem_set(problem, EPERM, "a policy cannot be edited from inside a sandbox");
    if (!user && import_recognises(project->policy_file))
        return problem_set(problem, EINVAL,
                           "%s is another tool's settings; convert it with 'cordon import' first",
                           project->policy_file);
    int error = check_rules(rules, count, problem);
    scoped_fd int lock = error ? error : trust_lock(project, problem);
    return lock < 0 ? lock : edit(project, user, removes, rules, count, problem);
}

int project_add_rules(const struct project *project, bool user, const struct new_rule *rules,
                      size_t count, struct problem *problem)
{
    return lock_and_edit(project, user, false, rules, count, problem);
}

int project_remove_rule(const struct project *project, bool user, const struct new_rule *rule,
                        struct problem *problem)
{
    return lock_and_edit(project, user, true, rule, 1, problem);
}
