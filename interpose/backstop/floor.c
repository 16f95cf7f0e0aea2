/*
 * Builds the Landlock ruleset (the floor) from the policy. Only mixed directories, which contain
 * both allowed and denied names, are listed, so the work does not grow with the size of any tree.
 */
#include "interpose/backstop/floor.h"

#include "interpose/system/fd.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Writing can be left to the supervisor, so unnamed directories get rules only up to a budget.
 * So can reading, except for directories and programs, because execve needs the rule. */
#define WRITE_BUDGET 48
#define WRITE_LISTING_LIMIT 128
/* If a directory has more mixed subdirectories than this, such as submodules, none is entered. */
#define MAX_MIXED_CHILDREN 12
#define READ_FILE_BUDGET 256
/* A rule pins its inode, so deleting the file would free no space until the sandbox ends. */
#define LARGEST_PINNED_FILE (1024 * 1024)

struct walk {
    struct floor *floor;
    struct floor_rules *rules;
    const struct policy *policy;
    char path[PATH_MAX];
    int budget;
    bool unsupervised; /* so a file without a rule could not be read at all */
    int error;
};

/* The children of a directory that rules name. */
struct names {
    void *tree;
    char **list;
    size_t count;
    bool failed;
};

struct node {
    int fd;
    struct stat status;
};

typedef void visitor(struct walk *walk, const struct node *node);

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static bool names_have(const struct names *names, const char *name)
{
    return tfind(name, &names->tree, compare_names);
}

static void names_add(const char *name, void *context)
{
    struct names *names = context;
    if (names_have(names, name))
        return;
    char *copy = strdup(name);
    char **list = copy ? reallocarray(names->list, names->count + 1, sizeof *list) : NULL;
    if (list)
        names->list = list;
    if (list && tsearch(copy, &names->tree, compare_names)) {
        list[names->count++] = copy;
    } else {
        free(copy);
        names->failed = true;
    }
}

static void names_release(struct names *names)
{
    tdestroy(names->tree, free);
    free(names->list);
}
#define scoped_names __attribute__((cleanup(names_release)))

static enum cover name_children(struct walk *walk, enum op op, struct names *names)
{
    enum cover others = policy_cover_children(walk->policy, op, walk->path, names_add, names);
    if (!names->failed)
        return others;
    walk->error = -ENOMEM;
    return COVER_NONE;
}

static void grant(struct walk *walk, const struct node *node, unsigned rights)
{
    struct floor *floor = walk->floor;
    bool is_directory = S_ISDIR(node->status.st_mode);
    /* Some file systems take no rule. The supervisor serves those. */
    if (floor->ruleset >= 0 &&
        landlock_grant(floor->ruleset, floor->abi, node->fd, is_directory, rights) < 0)
        return;
    struct floor_rule *list = reallocarray(walk->rules->list, walk->rules->count + 1, sizeof *list);
    char *path = list ? strdup(walk->path) : NULL;
    if (list)
        walk->rules->list = list;
    if (!path) {
        walk->error = -ENOMEM;
        return;
    }
    list[walk->rules->count++] =
        (struct floor_rule){path, rights, node->status.st_dev, node->status.st_ino};
}

/* On every open Landlock looks for the right to truncate too, up to the root if need be, which is
 * 8% of a search. Under the filter that right allows nothing by itself: truncate and O_RDONLY |
 * O_TRUNC always go to the supervisor, and every other way needs the file open for writing. */
static void grant_reading(struct walk *walk, const struct node *node)
{
    grant(walk, node, RIGHT_READ | (walk->unsupervised ? 0 : RIGHT_TRUNCATE));
}

static void grant_beyond_policy(struct walk *walk, const struct node *node)
{
    if (!walk->floor->exceeded[0])
        memcpy(walk->floor->exceeded, walk->path, strlen(walk->path) + 1);
    grant_reading(walk, node);
}

/* Appends a name to the walk's path, and returns the length to cut it back to; 0 if too long. */
static size_t descend(struct walk *walk, const char *name)
{
    size_t length = strlen(walk->path), start = length == 1 ? 0 : length;
    size_t size = strlen(name) + 1;
    if (start + 1 + size > sizeof walk->path)
        return 0;
    walk->path[start] = '/';
    memcpy(walk->path + start + 1, name, size);
    return length;
}

static enum cover child_cover(struct walk *walk, enum op op, const char *name)
{
    size_t length = descend(walk, name);
    if (!length)
        return COVER_NONE;
    enum cover cover = policy_cover(walk->policy, op, walk->path);
    walk->path[length] = '\0';
    return cover;
}

/* Fills in the type and identity from the kernel's cache: fstat on the root of a FUSE or network
 * mount waits for its server, which may never answer. */
static bool identify(struct node *node)
{
    struct statx info;
    if (statx(node->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &info) < 0)
        return false;
    node->status.st_mode = info.stx_mode;
    node->status.st_dev = makedev(info.stx_dev_major, info.stx_dev_minor);
    node->status.st_ino = info.stx_ino;
    return true;
}

/* Returns false if there is no such child. A rule added through a symlink would grant its target,
 * so links are never followed. */
static bool visit_child(struct walk *walk, int parent, const char *name, visitor *visit)
{
    scoped_fd int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct node node = {.fd = fd};
    if (fd < 0 || !identify(&node))
        return errno != ENOENT;
    size_t length = S_ISLNK(node.status.st_mode) ? 0 : descend(walk, name);
    if (length) {
        visit(walk, &node);
        walk->path[length] = '\0';
    }
    return true;
}

static bool allows(const struct walk *walk, enum op op)
{
    struct request request = {.op = op, .path = walk->path};
    return policy_decide(walk->policy, &request).verdict == VERDICT_ALLOW;
}

/* Whether a regular file in a mixed directory gets a rule for reading. */
static bool file_gets_rule(struct walk *walk, int parent, const char *name)
{
    struct statx info;
    int flags = AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC;
    if (walk->unsupervised || statx(parent, name, flags, STATX_MODE | STATX_SIZE, &info) < 0 ||
        info.stx_mode & 0111)
        return true;
    return info.stx_size <= LARGEST_PINNED_FILE && walk->budget-- > 0;
}

/* Visits the children that no rule names, among the first `limit` entries. */
static void visit_others(struct walk *walk, const struct node *node, const struct names *named,
                         bool with_files, size_t limit, visitor *visit)
{
    /* A plan may be made inside a sandbox, where listing this would be a denial. */
    if (walk->floor->ruleset < 0 && !allows(walk, OP_READ))
        return;
    scoped_fd int fd = openat(node->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char buffer[4096]; /* readdir would fetch eight times as much */
    ssize_t size;
    while (fd >= 0 && (size = getdents64(fd, buffer, sizeof buffer)) > 0) {
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(buffer + offset);
            offset += entry->d_reclen;
            if (!limit--)
                return;
            const char *name = entry->d_name;
            bool wanted = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN ||
                          (with_files && entry->d_type == DT_REG);
            if (wanted && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
                !names_have(named, name) &&
                (entry->d_type != DT_REG || file_gets_rule(walk, node->fd, name)))
                visit_child(walk, node->fd, name, visit);
        }
    }
}

/* Whether a directory that is made here later can be given a spare. */
static bool reserve_spare(struct walk *walk, const struct node *node)
{
    struct floor *floor = walk->floor;
    bool can = floor->spare_mount && fd_mount_id(node->fd) == floor->spare_mount;
    floor->needs_spares |= can;
    return can;
}

static visitor add_reads;

/* Returns false if a program could appear here that no rule added now would cover. */
static bool add_mixed_reads(struct walk *walk, const struct node *node)
{
    scoped_names struct names named = {0};
    enum cover others = name_children(walk, OP_READ, &named);
    /* What may be written in /dev is devices, which come and go, and are no programs. */
    bool may_have_programs = strcmp(walk->path, "/dev") != 0;
    if (may_have_programs && name_children(walk, OP_WRITE, &named) != COVER_NONE)
        return false;
    for (size_t i = 0; i < named.count; i++) {
        const char *name = named.list[i];
        if (child_cover(walk, OP_READ, name) != COVER_NONE &&
            !visit_child(walk, node->fd, name, add_reads) && may_have_programs &&
            child_cover(walk, OP_WRITE, name) != COVER_NONE && !reserve_spare(walk, node))
            return false;
    }
    if (others != COVER_NONE)
        visit_others(walk, node, &named, true, SIZE_MAX,
                     others == COVER_ALL ? grant_reading : add_reads);
    return true;
}

static void add_reads(struct walk *walk, const struct node *node)
{
    if (!S_ISDIR(node->status.st_mode)) {
        if (allows(walk, OP_READ))
            grant_reading(walk, node);
        return;
    }
    enum cover cover = policy_cover(walk->policy, OP_READ, walk->path);
    if (cover == COVER_ALL)
        grant_reading(walk, node);
    else if (cover == COVER_DEEP || (cover == COVER_MIXED && !add_mixed_reads(walk, node)))
        grant_beyond_policy(walk, node);
}

/* The supervisor opens the pseudo-terminal multiplexer, to learn which terminals are the
 * sandbox's own. */
static bool is_plain_device(const struct walk *walk, const struct node *node)
{
    return S_ISCHR(node->status.st_mode) && strcmp(strrchr(walk->path, '/'), "/ptmx") != 0;
}

static visitor add_writes;

static void add_writes_within_budget(struct walk *walk, const struct node *node)
{
    if (walk->budget-- > 0)
        add_writes(walk, node);
}

static void add_named_writes(struct walk *walk, const struct node *node, const struct names *named)
{
    const char *mixed[MAX_MIXED_CHILDREN];
    size_t count = 0;
    for (size_t i = 0; i < named->count; i++) {
        enum cover cover = child_cover(walk, OP_WRITE, named->list[i]);
        if (cover == COVER_MIXED && count++ < MAX_MIXED_CHILDREN)
            mixed[count - 1] = named->list[i];
        else if (cover != COVER_MIXED && cover != COVER_NONE)
            visit_child(walk, node->fd, named->list[i], add_writes);
    }
    for (size_t i = 0; i < count && count <= MAX_MIXED_CHILDREN; i++)
        visit_child(walk, node->fd, mixed[i], add_writes);
}

static void add_writes(struct walk *walk, const struct node *node)
{
    if (!S_ISDIR(node->status.st_mode)) {
        if (is_plain_device(walk, node) && allows(walk, OP_WRITE))
            grant(walk, node, RIGHT_WRITE);
        return;
    }
    enum cover cover = policy_cover(walk->policy, OP_WRITE, walk->path);
    if (cover != COVER_ALL && cover != COVER_MIXED)
        return;
    /* What is journalled gets no rule, so that every change to it comes to the supervisor. */
    enum cover skipped =
        walk->floor->journals ? policy_cover(walk->policy, OP_UNDO, walk->path) : COVER_ALL;
    if (cover == COVER_ALL && skipped == COVER_ALL) {
        bool deletes = policy_cover(walk->policy, OP_DELETE, walk->path) == COVER_ALL;
        grant(walk, node, RIGHT_WRITE | (deletes ? RIGHT_DELETE : 0));
        return;
    }
    scoped_names struct names named = {0};
    enum cover others = skipped == COVER_ALL ? skipped : name_children(walk, OP_UNDO, &named);
    if (others != COVER_NONE && others != COVER_DEEP)
        others = name_children(walk, OP_WRITE, &named);
    add_named_writes(walk, node, &named);
    if (others != COVER_NONE && others != COVER_DEEP && walk->budget > 0)
        visit_others(walk, node, &named, false, WRITE_LISTING_LIMIT, add_writes_within_budget);
}

static void add_best_effort_writes(struct walk *walk, const struct node *node)
{
    scoped_names struct names named = {0};
    if (!S_ISDIR(node->status.st_mode)) {
        if (allows(walk, OP_WRITE))
            grant(walk, node, RIGHT_WRITE);
    } else if (strcmp(walk->path, "/dev") == 0 ||
               name_children(walk, OP_WRITE, &named) != COVER_NONE) {
        grant(walk, node, RIGHTS_ALL);
    } else {
        for (size_t i = 0; i < named.count; i++)
            if (child_cover(walk, OP_WRITE, named.list[i]) != COVER_NONE)
                visit_child(walk, node->fd, named.list[i], add_best_effort_writes);
    }
}

static void add_audited_reads(struct walk *walk, const struct node *root)
{
    (policy_has(walk->policy, TRAIT_ADMIN_LIMITS_READS) ? grant_beyond_policy
                                                        : grant_reading)(walk, root);
}

static void add_best_effort_reads(struct walk *walk, const struct node *root)
{
    walk->unsupervised = true;
    add_reads(walk, root);
    grant(walk, root, RIGHT_LIST);
}

static int walk_from_root(struct walk walk, visitor *visit)
{
    if (!walk.floor->abi)
        return 0;
    scoped_fd int fd = open("/", O_PATH | O_CLOEXEC);
    struct node root = {.fd = fd};
    if (fd < 0 || fstat(fd, &root.status) < 0)
        return -errno;
    visit(&walk, &root);
    return walk.error;
}

int floor_build_reads(struct floor *floor, const struct policy *policy, enum floor_kind kind)
{
    static visitor *const visitors[] = {[FLOOR_EXACT] = add_reads,
                                        [FLOOR_AUDIT] = add_audited_reads,
                                        [FLOOR_BEST_EFFORT] = add_best_effort_reads};
    return walk_from_root(
        (struct walk){floor, &floor->reads, policy, "/", .budget = READ_FILE_BUDGET},
        visitors[kind]);
}

int floor_build_writes(struct floor *floor, const struct policy *policy, enum floor_kind kind)
{
    return walk_from_root((struct walk){floor, &floor->writes, policy, "/", .budget = WRITE_BUDGET},
                          kind == FLOOR_BEST_EFFORT ? add_best_effort_writes : add_writes);
}

int floor_build(struct floor *floor, const struct policy *policy, enum floor_kind kind)
{
    return floor_build_reads(floor, policy, kind) ?: floor_build_writes(floor, policy, kind);
}

static void release_rules(struct floor_rules *rules)
{
    while (rules->count)
        free(rules->list[--rules->count].path);
    free(rules->list);
    rules->list = NULL;
}

void floor_release(struct floor *floor)
{
    release_rules(&floor->reads);
    release_rules(&floor->writes);
}

void floor_add_late(struct floor *floor, const char *path, const struct stat *status)
{
    char *copy = strdup(path);
    if (!copy)
        return;
    floor->late[floor->late_count] =
        (struct floor_rule){copy, RIGHTS_ALL, status->st_dev, status->st_ino};
    floor->late_count++;
}

static bool any_grants(const struct floor_rule *rules, size_t count, const char *path,
                       enum right right)
{
    for (const struct floor_rule *rule = rules; count--; rule++) {
        if (!(rule->rights & right) || !path_beneath(path, rule->path))
            continue;
        /* The rule is on the inode, and the name may have been given to another since. */
        struct stat status;
        if (lstat(rule->path, &status) == 0 && status.st_dev == rule->device &&
            status.st_ino == rule->inode)
            return true;
    }
    return false;
}

bool floor_allows(const struct floor *floor, const char *path, enum right right)
{
    return any_grants(floor->reads.list, floor->reads.count, path, right) ||
           any_grants(floor->writes.list, floor->writes.count, path, right) ||
           any_grants(floor->late, floor->late_count, path, right);
}
