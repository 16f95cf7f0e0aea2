/* Works out from a policy what a container gets of the host, and which rules that alone holds. */
#include "interpose/backends/container/plan.h"

#include "interpose/backends/container/channel.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* A rule for one of these is about the image's files, which the host's must not replace. */
static const char *const image_trees[] = {"/bin",  "/dev",  "/etc", "/lib", "/lib64",
                                          "/proc", "/sbin", "/sys", "/usr", GUEST_ROOT};
static const char *const image_directories[] = {"/", "/run", "/tmp", "/var", "/private/tmp"};

static bool belongs_to_image(const char *path)
{
    for (size_t i = 0; i < COUNT(image_trees); i++)
        if (path_beneath(path, image_trees[i]))
            return true;
    for (size_t i = 0; i < COUNT(image_directories); i++)
        if (strcmp(path, image_directories[i]) == 0)
            return true;
    return false;
}

static struct decision decide(const struct plan *plan, enum op op, const char *path)
{
    return policy_decide(plan->policy, &(struct request){.op = op, .path = path});
}

enum mount_kind plan_kind_at(const struct plan *plan, const char *path)
{
    const struct mount *inner = NULL;
    for (const struct mount *mount = plan->mounts; mount < plan->mounts + plan->count; mount++)
        if (path_beneath(path, mount->path) && (!inner || path_beneath(mount->path, inner->path)))
            inner = mount;
    return inner ? inner->kind : MOUNT_NONE;
}

static void add(struct plan *plan, const char *path, enum mount_kind kind, bool directory)
{
    struct mount *mount = plan->mounts;
    while (mount < plan->mounts + plan->count && strcmp(mount->path, path) != 0)
        mount++;
    if (mount == plan->mounts + plan->count) {
        if (plan->count == MOUNT_LIMIT || !(mount->path = strdup(path))) {
            plan->error = plan->count == MOUNT_LIMIT ? -E2BIG : -ENOMEM;
            return;
        }
        plan->count++;
    }
    mount->kind = kind;
    mount->directory = directory;
}

struct walk {
    struct plan *plan;
    const char *directory;
    bool needs_writing;
};

static bool join(char path[PATH_MAX], const char *directory, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

/* A writable directory can have a mount of its own. A file is replaced through its parent. */
static void note_writable_file(const char *name, void *context)
{
    struct walk *walk = context;
    char path[PATH_MAX];
    struct stat status;
    if (join(path, walk->directory, name) &&
        policy_cover(walk->plan->policy, OP_WRITE, path) != COVER_NONE)
        walk->needs_writing |= lstat(path, &status) != 0 || !S_ISDIR(status.st_mode);
}

static enum mount_kind guard_kind(struct plan *plan, const char *path, bool directory)
{
    if (decide(plan, OP_READ, path).verdict != VERDICT_ALLOW)
        return MOUNT_HIDDEN;
    if (!directory)
        return decide(plan, OP_WRITE, path).verdict == VERDICT_ALLOW ? MOUNT_WRITE : MOUNT_READ;
    struct walk walk = {plan, path, false};
    enum cover others =
        policy_cover_children(plan->policy, OP_WRITE, path, note_writable_file, &walk);
    return others != COVER_NONE || walk.needs_writing ? MOUNT_WRITE : MOUNT_READ;
}

static void guard(struct plan *plan, const char *path);

static void guard_child(const char *name, void *context)
{
    const struct walk *walk = context;
    char path[PATH_MAX];
    if (join(path, walk->directory, name))
        guard(walk->plan, path);
}

/* Follows only the names that rules spell out: there is no walk of the tree. */
static void guard(struct plan *plan, const char *path)
{
    struct stat status;
    enum mount_kind outer = plan_kind_at(plan, path);
    if (outer == MOUNT_HIDDEN || lstat(path, &status) != 0 || S_ISLNK(status.st_mode))
        return;
    bool directory = S_ISDIR(status.st_mode);
    enum mount_kind kind = guard_kind(plan, path, directory);
    /* A mount point cannot be renamed, which would take the guards inside it along. */
    bool pin = directory && outer == MOUNT_WRITE &&
               policy_cover(plan->policy, OP_WRITE, path) != COVER_ALL;
    if (kind != outer || pin)
        add(plan, path, kind, directory);
    if (directory && kind != MOUNT_HIDDEN)
        policy_cover_children(plan->policy, OP_WRITE, path, guard_child,
                              &(struct walk){plan, path, false});
}

static void share(struct plan *plan, const char *path, bool writable)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    writable |= decide(plan, OP_WRITE, path).verdict != VERDICT_DENY ||
                policy_cover(plan->policy, OP_WRITE, path) != COVER_NONE;
    enum mount_kind kind = writable ? MOUNT_WRITE : MOUNT_READ;
    if (plan_kind_at(plan, path) < kind)
        add(plan, path, kind, S_ISDIR(status.st_mode));
}

static bool is_granted(const struct plan *plan, enum op op, const char *path)
{
    struct request request = {.op = op, .path = path, .endpoint.unix_path = path};
    return policy_decide(plan->policy, &request).verdict != VERDICT_DENY;
}

static void share_matches(struct plan *plan, enum op op, const char *pattern)
{
    glob_t found;
    if (pattern[0] != '/' || glob(pattern, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc && !plan->error; i++) {
        scoped_free char *path = realpath(found.gl_pathv[i], NULL);
        bool scratch = path && plan->tmpdir && strcmp(path, plan->tmpdir) == 0;
        if (path && !scratch && !belongs_to_image(path) && is_granted(plan, op, path))
            share(plan, path, false);
    }
    globfree(&found);
}

/* The built-in exceptions are the parts of a git directory, which git needs whole. */
static void share_parent(struct plan *plan, const char *pattern)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(pattern, '/') - pattern), pattern);
    share_matches(plan, OP_READ, parent);
}

static void follow_rule(struct plan *plan, const struct rule *rule)
{
    if (rule->verdict == VERDICT_DENY || rule->ignored)
        return;
    bool chosen = rule->layer != LAYER_BUILTIN;
    bool socket = strncmp(rule->pattern, "unix:", 5) == 0;
    if (rule->op == OP_WRITE && rule->exception && !rule->derived)
        share_parent(plan, rule->pattern);
    else if (rule->op == OP_WRITE || (rule->op == OP_READ && chosen))
        share_matches(plan, rule->op, rule->pattern);
    else if (rule->op == OP_CONNECT && socket)
        share_matches(plan, rule->op, rule->pattern + 5);
    else if (rule->op == OP_LISTEN && !socket && chosen)
        plan->network = true;
}

static void add_scratch(struct plan *plan, const char *path)
{
    /* The engines' --tmpfs has no quoting. */
    if (path && path[1] && !strchr(path, ':') && plan_kind_at(plan, path) < MOUNT_HIDDEN)
        add(plan, path, MOUNT_SCRATCH, true);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct mount *)a)->path, ((const struct mount *)b)->path);
}

/* Shares each path afresh, outermost first, so that none is mounted inside another without need,
 * and nothing shows through what is hidden. */
static void nest(struct plan *plan)
{
    struct mount shared[MOUNT_LIMIT];
    size_t count = plan->count;
    memcpy(shared, plan->mounts, count * sizeof *shared);
    qsort(shared, count, sizeof *shared, by_path);
    plan->count = 0;
    for (size_t i = 0; i < count; i++) {
        bool needed = plan_kind_at(plan, shared[i].path) < shared[i].kind;
        if (needed && plan->guarded)
            guard(plan, shared[i].path);
        else if (needed)
            add(plan, shared[i].path, shared[i].kind, shared[i].directory);
        free(shared[i].path);
    }
}

int plan_make(struct plan *plan)
{
    const char *home = policy_home(plan->policy);
    plan->network = plan->audit || policy_has(plan->policy, TRAIT_ALLOWS_HOSTS);
    share(plan, policy_workspace(plan->policy), plan->audit);
    for (int i = 0; i < policy_rule_count(plan->policy); i++) {
        struct rule rule = policy_rule(plan->policy, i);
        follow_rule(plan, &rule);
    }
    /* Without it, git knows no name to commit under. */
    char settings[PATH_MAX];
    struct stat status;
    if (join(settings, home, ".gitconfig") && lstat(settings, &status) == 0 &&
        S_ISREG(status.st_mode) && is_granted(plan, OP_READ, settings))
        share(plan, settings, false);
    nest(plan);
    add_scratch(plan, "/tmp");
    add_scratch(plan, plan->tmpdir);
    add_scratch(plan, home);
    qsort(plan->mounts, plan->count, sizeof *plan->mounts, by_path);
    return plan->error;
}

void plan_release(struct plan *plan)
{
    while (plan->count > 0)
        free(plan->mounts[--plan->count].path);
}

/* Copies the directories before the first wildcard, and returns whether that is all of it. */
static bool literal_head(const char *pattern, char head[PATH_MAX])
{
    size_t length = 0, whole = 1;
    for (; *pattern && !strchr("*?[", *pattern) && length < PATH_MAX - 1; pattern++) {
        if (*pattern == '/' && length > 0)
            whole = length;
        pattern += *pattern == '\\' && pattern[1];
        head[length++] = *pattern;
    }
    head[*pattern ? whole : length] = '\0';
    return !*pattern;
}

/* Whether a mount at least as open as `kind` lies beneath the path where the op is not allowed. */
static bool opens_beneath(const struct plan *plan, const char *path, enum mount_kind kind,
                          enum op op)
{
    for (const struct mount *mount = plan->mounts; mount < plan->mounts + plan->count; mount++)
        if (mount->kind >= kind && path_beneath(mount->path, path) &&
            policy_cover(plan->policy, op, mount->path) != COVER_ALL)
            return true;
    return false;
}

static bool leaves_path_open(const struct plan *plan, const struct rule *rule)
{
    char head[PATH_MAX];
    struct stat status;
    enum mount_kind needed = rule->op == OP_READ ? MOUNT_READ : MOUNT_WRITE;
    bool literal = literal_head(rule->pattern, head);
    enum mount_kind kind = plan_kind_at(plan, head);
    if (!literal)
        return kind >= needed || opens_beneath(plan, head, needed, rule->op);
    if (kind < needed || decide(plan, rule->op, head).verdict == VERDICT_ALLOW)
        return false;
    /* What a link points to has a rule of its own. */
    return kind == MOUNT_WRITE || (lstat(head, &status) == 0 && !S_ISLNK(status.st_mode));
}

bool plan_leaves_open(const struct plan *plan, const struct rule *rule)
{
    if (rule->verdict == VERDICT_ALLOW || rule->ignored)
        return false;
    switch (rule->op) {
    case OP_EXEC:
        return true;
    case OP_CONNECT:
    case OP_LISTEN:
        return plan->network;
    case OP_ENV:
    case OP_HTTP: /* refused or waived before any back end starts */
        return false;
    default:
        return leaves_path_open(plan, rule);
    }
}

const char *plan_excess(const struct plan *plan)
{
    for (const struct mount *mount = plan->mounts; mount < plan->mounts + plan->count; mount++) {
        struct decision decision = decide(plan, OP_WRITE, mount->path);
        if (mount->kind == MOUNT_WRITE && decision.verdict != VERDICT_ALLOW &&
            decision.rule == RULE_NONE)
            return mount->path;
    }
    return NULL;
}

static const char *const plain_runtimes[] = {"runc", "crun", "youki", "io.containerd.runc.v2"};

bool runtime_shares_kernel(const char *runtime)
{
    for (size_t i = 0; runtime && i < COUNT(plain_runtimes); i++)
        if (strcmp(path_last_name(runtime), plain_runtimes[i]) == 0)
            return true;
    return !runtime;
}
