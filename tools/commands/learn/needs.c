/* Keeps needed paths as a tree, in which a busy directory of one program stands for all in it. */
#include "policy/base/scoped.h"
#include "tools/commands/learn/learn.h"
#include "tools/project/area.h"

#include <limits.h>

#define FOLD_AT 4 /* rules beneath a directory that give way to one for the directory */
#define CHILD_LIMIT 200
#define NODE_LIMIT 20000

struct node {
    struct node *children, *sibling;
    size_t child_count;
    bool shared; /* no rule may name it */
    bool whole;  /* a rule names it, so nothing beneath needs a node */
    bool written, deleted;
    bool varies; /* its name is one of many with the same shape, or holds the caller's pid */
    char *shape; /* or NULL */
    char *example;
    bool example_is_directory;
    struct users users;
    char name[];
};

struct needs {
    const struct base_dirs *dirs;
    enum op section;
    struct node *root;
    size_t count;
};

void users_add(struct users *users, const char *name)
{
    for (size_t i = 0; name && name[0] && i < COUNT(users->names); i++) {
        size_t room = sizeof users->names[i] - 1;
        if (!users->names[i][0])
            memcpy(users->names[i], name, strnlen(name, room));
        if (strncmp(users->names[i], name, room) == 0)
            return;
    }
    users->more |= name && name[0];
}

void users_merge(struct users *users, const struct users *others)
{
    for (size_t i = 0; i < COUNT(others->names); i++)
        users_add(users, others->names[i]);
    users->more |= others->more;
}

struct needs *needs_new(const struct base_dirs *dirs, enum op section)
{
    struct needs *needs = memory_allocate(1, sizeof *needs);
    needs->dirs = dirs;
    needs->section = section;
    needs->root = memory_allocate(1, sizeof *needs->root + 1);
    needs->root->shared = true;
    needs->count = 1;
    return needs;
}

static void free_nodes(struct needs *needs, struct node *node)
{
    for (struct node *sibling; node; node = sibling) {
        sibling = node->sibling;
        free_nodes(needs, node->children);
        free(node->shape);
        free(node->example);
        free(node);
        needs->count--;
    }
}

void needs_free(struct needs *needs)
{
    if (needs)
        free_nodes(needs, needs->root);
    free(needs);
}

static void make_whole(struct needs *needs, struct node *node)
{
    free_nodes(needs, node->children);
    node->children = NULL;
    node->whole = true;
}

static bool has_shape(const struct node *node, const char *shape)
{
    return node->shape && shape && strcmp(node->shape, shape) == 0;
}

/* The child that stands for a name which has none of its own, once enough have its shape. */
static struct node *find_by_shape(struct node *parent, const char *shape)
{
    size_t alike = 0;
    for (struct node *child = parent->children; child; child = child->sibling) {
        if (has_shape(child, shape) && child->whole && ++alike == FOLD_AT - 1) {
            child->varies = true;
            return child;
        }
    }
    return NULL;
}

/* `path` ends at the child's name. Returns NULL if there is no room. */
static struct node *find_child(struct needs *needs, struct node *parent, const char *path,
                               const char *name)
{
    struct node **link = &parent->children;
    for (; *link; link = &(*link)->sibling)
        if (strcmp((*link)->name, name) == 0)
            return *link;
    char shape[SHAPE_SIZE];
    bool shared = parent->shared && area_is_shared(needs->dirs, path, strlen(path));
    bool shaped = !shared && shape_of(name, false, shape);
    struct node *node = shaped && parent->shared ? find_by_shape(parent, shape) : NULL;
    if (node || (!shared && (parent->child_count >= CHILD_LIMIT || needs->count >= NODE_LIMIT)))
        return node;

    node = *link = memory_allocate(1, sizeof *node + strlen(name) + 1);
    strcpy(node->name, name);
    node->shape = shaped ? string_format("%s", shape) : NULL;
    node->shared = shared;
    parent->child_count++;
    needs->count++;
    return node;
}

/* A file tells better than the directory made for it whether a preset fits. */
static void note_use(struct node *node, const struct need *need)
{
    users_add(&node->users, need->user);
    if (node->example &&
        (!node->example_is_directory || strlen(need->path) <= strlen(node->example)))
        return;
    free(node->example);
    node->example = string_format("%s", need->path);
    node->example_is_directory = need->makes_directory;
}

bool needs_add(struct needs *needs, const struct need *need)
{
    char path[PATH_MAX];
    size_t length = strlen(need->path), end = 0;
    if (length >= sizeof path || length < 2)
        return false;
    memcpy(path, need->path, length + 1);

    struct node *node = needs->root;
    while (end < length && !node->whole) {
        const char *name = path + end + 1;
        path[end] = '/';
        end += 1 + strcspn(name, "/");
        path[end] = '\0';
        struct node *parent = node;
        node = find_child(needs, parent, path, name);
        if (!node)
            return false;
        if (!parent->shared && parent->child_count >= FOLD_AT) {
            make_whole(needs, parent);
            return true;
        }
        if (!node->shared)
            note_use(node, need);
    }
    if (node->shared)
        return false;
    if (end == length) {
        make_whole(needs, node);
        node->deleted |= need->deletes;
        node->written |= !need->deletes;
        node->varies |= node->shape && area_holds_pid(node->name, need->pid);
    }
    return true;
}

/* Folds from the leaves up, and returns how many rules the node then takes. */
static size_t fold(struct needs *needs, struct node *node)
{
    size_t rules = 0;
    for (struct node *child = node->children; child; child = child->sibling)
        rules += fold(needs, child);
    if (rules >= FOLD_AT && !node->shared)
        make_whole(needs, node);
    return node->whole ? 1 : rules;
}

/* The pattern to use in place of a node's name, or NULL. */
static const char *choose_shape(const struct node *parent, const struct node *node,
                                char buffer[SHAPE_SIZE])
{
    if (node->written && node->deleted && shape_of(node->name, true, buffer))
        return buffer;
    for (const struct node *other = parent->children; other; other = other->sibling)
        if (other->varies && has_shape(other, node->shape))
            return node->shape;
    return NULL;
}

struct walk {
    enum op section;
    char path[PATH_MAX];
    void (*visit)(const struct folded *, void *);
    void *context;
};

static void visit_children(struct walk *walk, const struct node *parent, size_t length)
{
    for (const struct node *node = parent->children; node; node = node->sibling) {
        size_t added = snprintf(walk->path + length, PATH_MAX - length, "/%s", node->name);
        if (!node->whole) {
            visit_children(walk, node, length + added);
            continue;
        }
        char buffer[SHAPE_SIZE];
        struct folded folded = {.section = walk->section,
                                .path = walk->path,
                                .shape = choose_shape(parent, node, buffer),
                                .example = node->example,
                                .example_is_directory = node->example_is_directory,
                                .users = &node->users};
        walk->visit(&folded, walk->context);
    }
}

void needs_fold(struct needs *needs, void (*visit)(const struct folded *, void *), void *context)
{
    struct walk walk = {.section = needs->section, .visit = visit, .context = context};
    fold(needs, needs->root);
    visit_children(&walk, needs->root, 0);
}
