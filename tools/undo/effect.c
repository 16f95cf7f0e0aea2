/* Walks the earlier and the later tree side by side. */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/undo/model.h"

bool selection_has(struct selection selection, const char *path)
{
    for (size_t i = 0; i < selection.count; i++)
        if (path_beneath(path, selection.paths[i]))
            return true;
    return selection.count == 0;
}

bool selection_is_beneath(struct selection selection, const char *path)
{
    for (size_t i = 0; i < selection.count; i++)
        if (!*path || path_beneath(selection.paths[i], path))
            return true;
    return false;
}

struct walk {
    struct effect *effect;
    struct selection selection;
    bool expand;
    void (*visit)(const struct change *change, void *context);
    void *context;
};

/* A name, as the walk comes to it. */
struct position {
    const char *earlier_path;
    const char *later_path; /* NULL within a directory that is replaced by a moved one */
    bool in_directory;      /* the later tree has the directory that holds it */
    bool in_moved, in_selected_move;
};

/* A file is saved when it is opened for writing, whether or not it is then written. */
static bool has_same_content(struct effect *effect, const struct change *change)
{
    struct file_version before = change->net.before, after = change->net.after;
    const struct node *earlier = change->earlier;
    if (!earlier || !change->later || (before.mode ^ after.mode) & S_IFMT)
        return false;
    if (!earlier->saved || !S_ISREG(before.mode))
        return strcmp(before.link_text, after.link_text) == 0;
    struct stat status;
    if (before.size != after.size || !same_time(before.modified, after.modified) ||
        cursor_lstat(&effect->cursor, change->later_path, &status) < 0 ||
        !version_same(version_of_status(&status), after))
        return false;
    scoped_fd int saved = effect_open_saved(effect, earlier->saved);
    scoped_fd int present = cursor_open(&effect->cursor, change->later_path);
    return same_content(saved, present);
}

static void emit(const struct walk *walk, struct change *change)
{
    struct net_change *net = &change->net;
    net->before = node_before(change->earlier);
    net->after = node_after(change->later);
    net->earlier = change->earlier;
    if (!net->before.mode && !net->after.mode && !net->lost)
        return;
    if (!selection_has(walk->selection, net->path) &&
        !(net->moved_to && selection_has(walk->selection, net->moved_to)))
        return;
    net->same_content = has_same_content(walk->effect, change);
    walk->visit(change, walk->context);
}

static void walk_pair(const struct walk *walk, struct node *name, struct node *later,
                      struct position at);

static void walk_entry(const struct walk *walk, const char *entry, struct node *name,
                       struct node *later, struct position at)
{
    scoped_free char *earlier_path = path_child(at.earlier_path, entry);
    scoped_free char *later_path = at.later_path ? path_child(at.later_path, entry) : NULL;
    at.earlier_path = earlier_path;
    at.later_path = later_path;
    if (strlen(earlier_path) < PATH_MAX)
        walk_pair(walk, name, later, at);
}

static void walk_entries(const struct walk *walk, struct node *earlier, struct node *later,
                         struct position at)
{
    at.in_directory = S_ISDIR(node_after(later).mode);
    for (struct node *name = earlier ? earlier->children : NULL; name; name = name->hh.next)
        walk_entry(walk, name->name, name, node_find(later, name->name), at);
    if (!later || later == earlier)
        return;
    node_sort(later);
    for (struct node *child = later->children; child; child = child->hh.next)
        if (!node_find(earlier, child->name))
            walk_entry(walk, child->name, NULL, child, at);
}

/* A file that both trees have, under the same name or another. */
static void walk_survivor(const struct walk *walk, struct change change, struct position at)
{
    struct node *file = change.later = change.earlier;
    bool moved = file->earlier_name != file;
    scoped_free char *moved_to = moved || !at.later_path ? node_later_path(file) : NULL;
    change.later_path = at.later_path = moved_to ? moved_to : at.later_path;
    at.in_moved |= moved;
    /* What is selected within a moved directory has no other change to stand for it. */
    bool expands = at.in_moved && (walk->expand || !at.in_selected_move);
    at.in_selected_move |= at.in_moved && (selection_has(walk->selection, at.earlier_path) ||
                                           selection_has(walk->selection, at.later_path));
    if (expands && (walk->expand || !at.in_selected_move))
        node_expand(walk->effect, file, at.later_path);
    if (moved || file->metadata || file->lost || expands) {
        node_observe(walk->effect, file, at.later_path);
        if (at.later_path && strcmp(at.earlier_path, at.later_path) != 0)
            change.net.moved_to = at.later_path;
        emit(walk, &change);
    }
    walk_entries(walk, file, file, at);
}

static void walk_pair(const struct walk *walk, struct node *name, struct node *later,
                      struct position at)
{
    struct node *earlier = name ? name->earlier : NULL;
    struct change change = {
        .net = {at.earlier_path, .lost = earlier ? earlier->lost : name && name->lost},
        .earlier = earlier,
        .vacant = earlier && earlier != later && node_is_gone(later) ? at.later_path : NULL,
        .in_directory = at.in_directory};
    if (!at.in_directory && !walk->selection.count)
        change.vacant = NULL; /* the check of its directory covers it */
    bool moves_away = later && later->earlier_name;
    if (earlier && earlier->on_disk) {
        if (later && !moves_away)
            walk_pair(walk, NULL, later, at);
        walk_survivor(walk, change, at);
        return;
    }
    change.later = moves_away ? NULL : later;
    change.later_path = at.later_path;
    if (!earlier && at.later_path && (change.later || change.net.lost))
        change.net.path = at.later_path;
    emit(walk, &change);
    if (moves_away)
        at.later_path = NULL;
    walk_entries(walk, earlier, change.later, at);
}

void effect_walk(struct effect *effect, struct selection selection, bool expand,
                 void (*visit)(const struct change *change, void *context), void *context)
{
    struct walk walk = {effect, selection, expand, visit, context};
    walk_entries(&walk, effect->root, effect->root,
                 (struct position){.earlier_path = "", .later_path = ""});
    cursor_release(&effect->cursor);
}

struct net_visitor {
    void (*visit)(const struct net_change *change, void *context);
    void *context;
};

static void visit_if_different(const struct change *change, void *context)
{
    const struct net_visitor *visitor = context;
    struct net_change copy = change->net, *net = &copy;
    /* A file that was rewritten in a directory that was moved. */
    if (net->before.mode && net->after.mode && change->later_path &&
        strcmp(net->path, change->later_path) != 0)
        net->moved_to = change->later_path;
    if (net->lost || net->moved_to || !net->same_content || !change->earlier->saved ||
        net->before.mode != net->after.mode || S_ISDIR(net->before.mode))
        visitor->visit(net, visitor->context);
}

void effect_visit(struct effect *effect, struct selection selection, bool expand,
                  void (*visit)(const struct net_change *change, void *context), void *context)
{
    effect_walk(effect, selection, expand, visit_if_different,
                &(struct net_visitor){visit, context});
}

const struct node *effect_earlier(struct effect *effect, const char *path,
                                  struct file_version *version)
{
    struct node *node = node_earlier_at(effect, path);
    if (node && node->on_disk) {
        scoped_free char *later_path = node_later_path(node);
        node_observe(effect, node, later_path);
        cursor_release(&effect->cursor);
    }
    *version = node_before(node);
    return version->mode ? node : NULL;
}

int effect_open(struct effect *effect, const struct node *earlier)
{
    if (!S_ISREG(node_before(earlier).mode))
        return -ENODEV;
    if (earlier->group && earlier->group->saved)
        return effect_open_saved(effect, earlier->group->saved);
    if (earlier->saved)
        return effect_open_saved(effect, earlier->saved);
    scoped_free char *path = node_later_path(earlier);
    int fd = cursor_open(&effect->cursor, path);
    cursor_release(&effect->cursor);
    return fd;
}
