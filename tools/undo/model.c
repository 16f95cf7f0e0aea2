/* The nodes of an effect, and what they stand for. */
#include "tools/undo/model.h"

#include "policy/base/scoped.h"
#include "tools/command.h"

#include <fcntl.h>
#include <sys/param.h>

#define BLOCK_SIZE (64 << 10)

struct block {
    struct block *next;
    bool holds_nodes;
    size_t used, size;
    char bytes[];
};

static size_t aligned(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* Nodes have blocks of their own, so that their hash tables can be found and freed. The first two
 * blocks in the list are the ones being filled. */
static void *allocate(struct effect *effect, size_t size, bool is_node)
{
    struct block **link = is_node ? &effect->blocks : &effect->blocks->next, *block = *link;
    size = aligned(size);
    if (block->size - block->used < size) {
        struct block *full = block;
        *link = block = memory_allocate(1, sizeof *block + MAX(size, BLOCK_SIZE));
        *block = (struct block){full->next, is_node, .size = MAX(size, BLOCK_SIZE)};
        full->next = effect->blocks->next->next;
        effect->blocks->next->next = full;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

void *effect_allocate(struct effect *effect, size_t size)
{
    return allocate(effect, size, false);
}

struct node *node_new(struct effect *effect, const char *name, size_t length)
{
    struct node *node = allocate(effect, sizeof *node + length + 1, true);
    memcpy(node->name, name, length);
    return node;
}

struct effect *effect_new(size_t count)
{
    struct effect *effect = memory_allocate(1, sizeof *effect);
    effect->journals = memory_allocate(count + 1, sizeof *effect->journals);
    effect->count = count;
    effect->blocks = memory_allocate(1, sizeof *effect->blocks);
    effect->blocks->next = memory_allocate(1, sizeof *effect->blocks);
    effect->root = node_new(effect, "", 0);
    effect->root->earlier = effect->root;
    effect->root->on_disk = true;
    return effect;
}

void effect_free(struct effect *effect)
{
    if (!effect)
        return;
    cursor_release(&effect->cursor);
    HASH_CLEAR(hh, effect->renumbered);
    HASH_CLEAR(hh, effect->retimed);
    HASH_CLEAR(hh, effect->groups);
    for (struct block *block = effect->blocks; block; block = block->next) {
        for (size_t at = 0; block->holds_nodes && at < block->used;) {
            struct node *node = (struct node *)(block->bytes + at);
            HASH_CLEAR(hh, node->children);
            at += aligned(sizeof *node + strlen(node->name) + 1);
        }
    }
    for (struct block *block = effect->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    for (size_t i = 0; i < effect->count; i++) {
        journal_reader_close(&effect->journals[i].reader);
        free(effect->journals[i].seal.entries);
    }
    free(effect->journals);
    free(effect);
}

struct node *node_find(const struct node *directory, const char *name)
{
    struct node *child = NULL;
    if (directory)
        HASH_FIND(hh, directory->children, name, strlen(name), child);
    return child;
}

struct node *node_child(struct effect *effect, struct node *directory, const char *name,
                        size_t length)
{
    struct node *child;
    HASH_FIND(hh, directory->children, name, length, child);
    if (child)
        return child;
    child = node_new(effect, name, length);
    child->parent = directory;
    child->on_disk = directory->on_disk;
    child->earlier = child->on_disk ? child : NULL;
    child->earlier_name = directory->earlier_name ? child->earlier : NULL;
    HASH_ADD_KEYPTR(hh, directory->children, child->name, length, child);
    return child;
}

struct node *node_earlier_at(struct effect *effect, const char *path)
{
    struct node *node = effect->root;
    for (size_t length; node && *path && path[1]; path += length) {
        length = strcspn(++path, "/");
        node = node_child(effect, node, path, length)->earlier;
    }
    return node;
}

static char *path_of(const struct node *node, bool earlier)
{
    size_t length = 0;
    const struct node *start = earlier ? node->earlier_name : node;
    for (node = start; node->parent; node = earlier ? node->parent->earlier_name : node->parent)
        length += 1 + strlen(node->name);
    char *path = memory_allocate(length + 1, 1);
    for (node = start; node->parent; node = earlier ? node->parent->earlier_name : node->parent) {
        length -= strlen(node->name);
        memcpy(path + length, node->name, strlen(node->name));
        path[--length] = '/';
    }
    return path;
}

char *node_later_path(const struct node *node)
{
    return path_of(node, false);
}

char *node_earlier_path(const struct node *node)
{
    return path_of(node, true);
}

/* Of a node that was only passed through, all that is known is that it is a directory. */
struct file_version node_after(const struct node *node)
{
    if (node && node->left)
        return sealed_version(node->left);
    return (struct file_version){node && node->children ? S_IFDIR | 0755 : 0, .link_text = ""};
}

struct file_version node_before(const struct node *node)
{
    struct file_version version = node_after(node);
    if (node && node->metadata) {
        struct file_state state = journal_parse(node->metadata).head.state;
        version = (struct file_version){state.mode, state.size, state.modified,
                                        node->saved ? journal_parse(node->saved).other
                                                    : version.link_text};
    }
    return version;
}

bool node_is_gone(const struct node *node)
{
    return !node || (node->left && !node->left->mode);
}

void node_observe(struct effect *effect, struct node *node, const char *path)
{
    if (node->left || !node->on_disk || !node->parent)
        return;
    char text[PATH_MAX] = "";
    struct file_ref file;
    struct stat status;
    if (cursor_reach(&effect->cursor, path, 0, &file) < 0 ||
        fstatat(file.directory, file.name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        (S_ISLNK(status.st_mode) && readlinkat(file.directory, file.name, text, PATH_MAX - 1) < 0))
        status = (struct stat){0};
    struct file_version version = version_of_status(&status);
    struct sealed_file *left = effect_allocate(effect, sizeof *left + strlen(text) + 1);
    *left = (struct sealed_file){version.mode, version.size, version.modified};
    memcpy(left->link_text, text, strlen(text) + 1);
    node->left = left;
}

static int by_name(const struct node *a, const struct node *b)
{
    return strcmp(a->name, b->name);
}

void node_sort(struct node *directory)
{
    HASH_SORT(directory->children, by_name);
}

void node_expand(struct effect *effect, struct node *node, const char *path)
{
    node_observe(effect, node, path);
    if (node->expanded || !node->on_disk || !S_ISDIR(node_after(node).mode))
        return;
    node->expanded = true;
    struct listed_entry *entries;
    long count = cursor_list(&effect->cursor, path, &entries);
    for (long i = 0; i < count; i++)
        node_child(effect, node, entries[i].name, strlen(entries[i].name));
    cursor_free_list(entries, count);
    node_sort(node);
}

uint32_t effect_journal_of(const struct effect *effect, const struct stored_record *record)
{
    uint32_t index = 0;
    while ((uintptr_t)record - (uintptr_t)effect->journals[index].reader.bytes >=
           effect->journals[index].reader.size)
        index++;
    return index + 1;
}

char *effect_saved_path(const struct effect *effect, const struct stored_record *record)
{
    return journal_saved_path(&effect->journals[effect_journal_of(effect, record) - 1].reader,
                              record);
}

int effect_open_saved(const struct effect *effect, const struct stored_record *record)
{
    scoped_free char *path = effect_saved_path(effect, record);
    return open_whatever_mode(AT_FDCWD, path);
}
