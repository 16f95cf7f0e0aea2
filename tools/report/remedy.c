/* A fix must work on the next run, so it covers the whole act and names no made-up file. */
#include "tools/report/remedy.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/project/area.h"
#include "tools/project/risk.h"
#include "tools/report/staged.h"

#include <fnmatch.h>
#include <string.h>

#define DNS_PORT 53
#define SMALLEST_DISTINCT_PID 100 /* a smaller number is in a name by chance */
#define LOCK_SUFFIX ".lock"
#define NAME_CHANGES "the name changes with each run, "

/* Paths that the same act goes on to write, or that stand for a temporary name. */
struct related {
    char *paths[FIX_RULE_LIMIT];
    size_t count;
};

static bool is_temporary_name(const struct record *record, const char *path)
{
    /* Python's and Rust's tempfile and coreutils' mktemp make their names up without libc. */
    const char *name = strrchr(path, '/');
    return (record->call && fnmatch("mk*temp*", record->call, 0) == 0) ||
           fnmatch("/tmp????????", name, 0) == 0 || fnmatch("/tmp.??????????", name, 0) == 0 ||
           fnmatch("/.tmp??????", name, 0) == 0 ||
           (record->pid >= SMALLEST_DISTINCT_PID && area_holds_pid(name, record->pid));
}

static bool has_entry(const char *directory, const char *name)
{
    scoped_free char *path = file_join(directory, name);
    return access(path, F_OK) == 0;
}

/* A push writes a repository's objects, then its references, and locks HEAD if that names the
 * branch. It needs neither the hooks nor the configuration. */
static bool relate_push(const char *path, struct related *related)
{
    static const char *const names[] = {"objects", "refs", "HEAD.lock"};
    if (fnmatch("*/objects/tmp_objdir-*", path, 0) != 0)
        return false;
    scoped_free char *objects = file_parent(path), *repository = file_parent(objects);
    if (!has_entry(repository, "HEAD") || !has_entry(repository, "refs"))
        return false;
    for (size_t i = 0; i < COUNT(names); i++)
        related->paths[related->count++] = file_join(repository, names[i]);
    return true;
}

/* FILE.lock beside FILE is about to replace it. */
static void relate_lock(const char *path, struct related *related)
{
    const char *suffix = strrchr(path, '.');
    if (!suffix || strcmp(suffix, LOCK_SUFFIX) != 0)
        return;
    struct stat info;
    char *file = string_format("%.*s", (int)(suffix - path), path);
    if (lstat(file, &info) == 0 && S_ISREG(info.st_mode))
        related->paths[related->count++] = file;
    else
        free(file);
}

static bool is_by_git(const struct record *record)
{
    return record->argv && record->argv[0] && strcmp(path_last_name(record->argv[0]), "git") == 0;
}

static bool has_argument(const struct record *record, const char *pattern)
{
    for (const char *const *word = record->argv; word && *word; word++)
        if (fnmatch(pattern, *word, 0) == 0)
            return true;
    return false;
}

static bool is_denied_by_rule(const struct policy *policy, const char *path)
{
    struct decision decision =
        policy_decide(policy, &(struct request){.op = OP_WRITE, .path = path});
    return decision.verdict == VERDICT_DENY && decision.rule != RULE_NONE && !decision.mandatory;
}

/* If a file in the work tree is protected, adds the outermost protected name on the way to it. */
static void relate_protected(const struct policy *policy, const char *path, struct related *related)
{
    const char *rest = path_beneath(path, policy_workspace(policy));
    if (!rest || !rest[0] || fnmatch("*/.git", rest, FNM_LEADING_DIR) == 0 ||
        related->count == COUNT(related->paths) || !is_denied_by_rule(policy, path))
        return;
    for (size_t i = 0; i < related->count; i++)
        if (path_beneath(path, related->paths[i]))
            return;
    char *outer = NULL;
    do {
        free(outer);
        rest += 1 + strcspn(rest + 1, "/");
        outer = string_format("%.*s", (int)(rest - path), path);
    } while (!is_denied_by_rule(policy, outer));
    related->paths[related->count++] = outer;
}

/* Git is stopped at its first protected file, and which others it would change is unknown. So these
 * are all that it tracks; and if it was removing untracked files, all that exist. */
static bool relate_checkout(const struct record *record, const struct policy *policy,
                            const char *path, struct related *related)
{
    if (is_by_git(record))
        relate_protected(policy, path, related);
    if (related->count == 0)
        return false;
    const char *workspace = policy_workspace(policy);
    __attribute__((cleanup(gitindex_release))) struct git_index index = {0};
    if (staged_read_index(workspace, &index) < 0)
        gitindex_release(&index);
    bool untracked = access(path, F_OK) == 0;
    for (size_t i = 0; i < index.count; i++) {
        scoped_free char *tracked = string_format("%s/%s", workspace, index.entries[i].path);
        untracked &= !path_beneath(tracked, path);
        relate_protected(policy, tracked, related);
    }
    for (int i = 0; untracked && i < policy_rule_count(policy); i++) {
        const char *named = policy_rule(policy, i).pattern;
        if (path_beneath(named, workspace) && access(named, F_OK) == 0)
            relate_protected(policy, named, related);
    }
    return true;
}

static void suggest(const struct policy *policy, struct related *related,
                    const struct request *request, struct fix *fix)
{
    struct request earlier[FIX_RULE_LIMIT];
    for (size_t i = 0; i < related->count; i++)
        earlier[i] = (struct request){.op = OP_WRITE, .path = related->paths[i]};
    policy_suggest_with(policy, earlier, related->count, request, fix);
    for (size_t i = 0; i < related->count; i++)
        free(related->paths[i]);
}

static void suggest_for_write(const struct record *record, const struct project *project,
                              const struct request *request, struct fix *fix)
{
    struct related related = {0};
    if (relate_push(request->path, &related) || !is_temporary_name(record, request->path)) {
        relate_lock(request->path, &related);
        suggest(project->policy, &related, request, fix);
        return;
    }
    scoped_free char *parent = file_parent(request->path);
    bool shared = area_is_shared(&project->dirs, parent, strlen(parent));
    if (!shared)
        related.paths[related.count++] = string_format("%s", parent);
    suggest(project->policy, &related, request, fix);
    if (fix->advice)
        return;
    if (shared) {
        const char *preset = fix->preset;
        fix_release(fix);
        fix->preset = preset;
    }
    fix->advice = shared ? NAME_CHANGES "and other programs keep files there too; `cordon audit "
                                        "--dry-run` and `cordon learn` may find a pattern"
                         : NAME_CHANGES "so the rule names its directory";
}

/* What to do where a rule for the denied target would not be enough; or NULL. */
static const char *advise_instead(const struct record *record, const struct request *request)
{
    /* Each daemon picks its port afresh. */
    if (request->op == OP_CONNECT && fnmatch("udp:127.0.0.1:*", record->target, 0) == 0 &&
        has_argument(record, "org.gradle.*"))
        return "another Gradle daemon has a lock that this build needs: run `gradle --stop` "
               "outside the sandbox, or use --allow connect=udp:localhost, which opens every UDP "
               "service on this machine";
    if (request->op == OP_DELETE && is_by_git(record) && fnmatch("*/.git", request->path, 0) == 0 &&
        (has_argument(record, "deinit") || has_argument(record, "mv") ||
         has_argument(record, "move")))
        return "git would go on to change other protected files; run that command outside the "
               "sandbox";
    return NULL;
}

static void grade(struct record *record, struct description *description,
                  const struct project *project)
{
    const struct fix *fix = &description->fix;
    const struct risk *risk = NULL;
    for (size_t i = 0; !risk && i < COUNT(fix->rules) && fix->rules[i]; i++)
        risk = risk_of_option(project->policy, &project->dirs, fix->rules[i]);
    record->risk = risk ? risk->effect : NULL;
    record->safer = risk ? risk->safer : NULL;
    if (fix->preset)
        description->preset_opens = risk_list_preset(project->policy, &project->dirs, fix->preset);
    record->preset_opens = description->preset_opens;
}

void remedy_find(struct record *record, struct description *description,
                 const struct project *project, const struct request *request)
{
    struct fix *fix = &description->fix;
    struct request with_caller = *request;
    if (request->op != OP_EXEC)
        with_caller.argv = record->argv;
    struct related checkout = {0};
    const char *instead = advise_instead(record, request);
    if (instead)
        fix->advice = instead;
    else if ((request->op == OP_WRITE || request->op == OP_DELETE) &&
             relate_checkout(record, project->policy, request->path, &checkout))
        suggest(project->policy, &checkout, &with_caller, fix);
    else if (request->op == OP_WRITE)
        suggest_for_write(record, project, &with_caller, fix);
    else
        policy_suggest(project->policy, &with_caller, fix);
    for (size_t i = 0; i < COUNT(fix->rules); i++)
        description->fix_rules[i] = fix->rules[i];
    record->fix = fix->options;
    record->fix_rules = fix->rules[0] ? description->fix_rules : NULL;
    record->preset = fix->preset;
    record->advice = fix->advice;
    if (!fix->advice && request->op == OP_CONNECT && request->endpoint.udp &&
        request->endpoint.port == DNS_PORT)
        record->advice = "the program looks names up by itself: better to have it use "
                         "$HTTPS_PROXY, since allowing DNS lets it query any name";
    if (!fix->advice && request->op == OP_WRITE && is_by_git(record) &&
        has_argument(record, "worktree") && has_argument(record, "-b"))
        record->advice = "git has made the branch already, so repeat the command as `git worktree "
                         "add PATH BRANCH`";
    grade(record, description, project);
}
