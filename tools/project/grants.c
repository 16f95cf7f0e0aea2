/* A grant's file is named KIND.UNTIL.HASH, and its first line names the workspace. */
#include "tools/project/grants.h"

#include "policy/base/file.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"
#include "tools/project/policy_text.h"
#include "tools/project/session.h"

#include <inttypes.h>

#define CREATE_TRIES 5

const struct source grant_source = {.layer = LAYER_LOCAL, .name = "grant"};

static const char *const kinds[] = {[GRANT_ONCE] = "once",
                                    [GRANT_SESSION] = "session",
                                    [GRANT_TIMED] = "timed",
                                    [GRANT_VARIABLES] = "variables"};

char *grants_workspace_directory(const struct project *project)
{
    return string_format("%s/approvals/%016" PRIx64, project->state_dir,
                         hash_string(project->dirs.workspace));
}

char *grants_session_directory(const struct project *project)
{
    return project->session_dir ? file_join(project->session_dir, "grants") : NULL;
}

int grants_create_file(const char *path, const char *text)
{
    scoped_free char *directory = file_parent(path);
    int error = -ENOENT;
    /* Another process may remove the directory while it is empty. */
    for (int tries = 0; error == -ENOENT && tries < CREATE_TRIES; tries++)
        error =
            file_make_directories(directory, 0700) ?: file_create(path, text, strlen(text), 0600);
    return error;
}

int grants_remove_file(const char *path)
{
    if (unlink(path) < 0)
        return -errno;
    scoped_free char *directory = file_parent(path);
    rmdir(directory);
    return 0;
}

/* A command can choose a directory's name, and so its hash. */
static char *heading_of(const struct project *project)
{
    scoped_free char *workspace = string_printable(project->dirs.workspace);
    return string_format("; %s\n", workspace);
}

int grants_add(const struct project *project, enum grant_kind kind, time_t until, const char *rules,
               struct problem *problem)
{
    scoped_free char *heading = heading_of(project), *text = string_format("%s%s", heading, rules);
    scoped_free struct policy *checked = NULL;
    int error = content_compile(project, grant_source.name, &(struct content){text, strlen(text)},
                                &checked, problem);
    if (error)
        return error;
    scoped_free char *directory = kind == GRANT_SESSION ? grants_session_directory(project)
                                                        : grants_workspace_directory(project);
    scoped_free char *path = string_format("%s/%s.%lld.%016" PRIx64, directory, kinds[kind],
                                           (long long)until, hash_string(text));
    error = grants_create_file(path, text);
    if (error && error != -EEXIST)
        return problem_set(problem, -error, "cannot keep a grant in %s: %s; %s", directory,
                           file_error(error), file_state_remedy(error));
    return 0;
}

static bool parse_name(const char *name, struct grant *grant)
{
    char kind[16], last;
    long long until;
    if (sscanf(name, "%15[a-z].%18lld.%*16[0-9a-f]%c", kind, &until, &last) != 2)
        return false;
    grant->until = (time_t)until;
    for (grant->kind = 0; grant->kind < COUNT(kinds); grant->kind++)
        if (strcmp(kind, kinds[grant->kind]) == 0)
            return true;
    return false;
}

static void load_file(const struct project *project, const char *directory, const char *name,
                      struct grant **list)
{
    struct grant found = {0};
    if (!parse_name(name, &found))
        return;
    scoped_free char *path = file_join(directory, name), *heading = heading_of(project);
    scoped_free char *text = NULL;
    if (found.until && found.until <= time(NULL)) {
        grants_remove_file(path);
        return;
    }
    if (file_read_no_link(path, POLICY_SIZE_LIMIT, &text, &(size_t){0}) < 0 ||
        strncmp(text, heading, strlen(heading)) != 0)
        return;
    while (*list && strcmp((*list)->path, path) < 0)
        list = &(*list)->next;
    found.next = *list;
    found.path = string_format("%s", path);
    found.text = string_format("%s", text);
    *list = memory_allocate(1, sizeof found);
    **list = found;
}

struct grant *grants_load(const struct project *project)
{
    char *directories[] = {grants_workspace_directory(project), grants_session_directory(project)};
    struct grant *list = NULL;
    for (size_t i = 0; i < COUNT(directories); i++) {
        scoped_free char *directory = directories[i];
        scoped_dir DIR *dir = directory ? opendir(directory) : NULL;
        for (const struct dirent *entry; dir && (entry = readdir(dir));)
            load_file(project, directory, entry->d_name, &list);
    }
    return list;
}

void grants_release(struct grant **grants)
{
    for (struct grant *grant; (grant = *grants);) {
        *grants = grant->next;
        free(grant->path);
        free(grant->text);
        free(grant);
    }
}

struct revocation {
    const struct new_rule *rule;
    struct problem *problem;
    int count; /* or -errno */
};

static int revoke_in(const struct project *project, const struct grant *grant,
                     const struct revocation *revocation)
{
    struct content content = {grant->text, strlen(grant->text)};
    int count =
        policy_text_remove(project, grant->path, &content, revocation->rule, revocation->problem);
    if (count <= 0)
        return count;
    bool has_rules = strchr(strchr(content.data, '\n'), '=');
    int error = has_rules ? file_replace(grant->path, content.data, content.size, 0600)
                          : grants_remove_file(grant->path);
    if (error && error != -ENOENT)
        return problem_set(revocation->problem, -error, "cannot change the grant in %s: %s",
                           grant->path, file_error(error));
    return 1;
}

static void revoke_in_all(const struct project *project, struct timespec used, void *context)
{
    (void)used;
    struct revocation *revocation = context;
    scoped_grants struct grant *list = grants_load(project);
    for (const struct grant *grant = list; grant && revocation->count >= 0; grant = grant->next) {
        int result = revoke_in(project, grant, revocation);
        revocation->count = result < 0 ? result : revocation->count + result;
    }
}

int grants_revoke(const struct project *project, const struct new_rule *rule,
                  struct problem *problem)
{
    struct revocation revocation = {rule, problem, 0};
    revoke_in_all(project, (struct timespec){0}, &revocation);
    session_each(project, revoke_in_all, &revocation);
    return revocation.count;
}
