/* Builds the earlier tree, by reverting each record in memory from the last to the first. */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/undo/model.h"

struct replay {
    struct effect *effect;
    uint32_t journal;
};

static struct interference *note_interference(const struct replay *replay, const char *path)
{
    struct effect *effect = replay->effect;
    struct interference *found = effect_allocate(effect, sizeof *found + strlen(path) + 1);
    *found = (struct interference){effect->interferences, .journal = replay->journal};
    memcpy(found->path, path, strlen(path) + 1);
    return effect->interferences = found;
}

/* The name that a record is about. Its directories existed then, whatever later records say. */
static struct node *name_at(struct effect *effect, const char *path)
{
    for (struct node *directory = effect->root;;) {
        size_t length = strcspn(++path, "/");
        struct node *name = node_child(effect, directory, path, length);
        if (!*(path += length))
            return name;
        directory = name->earlier;
        if (!directory ||
            ((directory->left || directory->metadata) && !S_ISDIR(node_before(directory).mode)))
            directory = name->earlier = node_new(effect, "", 0);
    }
}

/* What is left in a directory when its creation is reverted was put there by someone else. */
static void note_strangers(const struct replay *replay, const struct node *directory,
                           const char *path)
{
    for (const struct node *name = directory->children; name; name = name->hh.next) {
        const struct node *file = name->earlier;
        if (!file || !node_before(file).mode || strlen(path) >= PATH_MAX)
            continue;
        scoped_free char *child = path_child(path, name->name);
        if (file->seen_by && file->seen_by != replay->journal)
            note_interference(replay, child);
        else
            note_strangers(replay, file, child);
    }
}

struct link_group *effect_group(const struct effect *effect, uint64_t device, uint64_t inode)
{
    unsigned char key[sizeof(struct inode_key)];
    memcpy(key, &(struct inode_key){device, inode}, sizeof key);
    struct link_group *group;
    HASH_FIND(hh, effect->groups, key, sizeof key, group);
    return group;
}

static void note_links(const struct replay *replay, const struct stored_record *stored,
                       const struct journal_record *head)
{
    if (S_ISDIR(head->state.mode) || head->state.links < 2)
        return;
    struct link_group *group = effect_group(replay->effect, head->state.device, head->state.inode);
    if (!group) {
        group = effect_allocate(replay->effect, sizeof *group);
        group->key = (struct inode_key){head->state.device, head->state.inode};
        group->last_journal = replay->journal;
        HASH_ADD(hh, replay->effect->groups, key, sizeof group->key, group);
    }
    group->metadata = stored;
    if (head->kind == JOURNAL_SAVED) {
        group->saved = stored;
        group->last_saved = group->last_saved ? group->last_saved : stored;
        group->rewritten |= !(head->flags & RECORD_REMOVED);
    }
}

/* A writer that was killed before it could read a file's attributes had not changed them, so those
 * of the file's next record are the earlier ones too. */
static const struct stored_record *with_attributes_of(struct effect *effect,
                                                      const struct stored_record *later,
                                                      struct file_state state)
{
    struct journal_record head = journal_parse(later).head;
    void *merged = memcpy(effect_allocate(effect, head.size), later, head.size);
    state.inode_flags = head.state.inode_flags;
    head.state = state;
    return memcpy(merged, &head, sizeof head);
}

static void revert_state(const struct replay *replay, struct node *name,
                         const struct stored_record *stored, const struct journal_record *head)
{
    struct node *file = name->earlier;
    bool same_type = file && (node_before(file).mode & S_IFMT) == (head->state.mode & S_IFMT);
    if (head->kind == JOURNAL_SAVED) {
        /* A file with other names stays itself, so that it is restored for them too. */
        if (head->flags & RECORD_REMOVED || head->state.links < 2 || !file ||
            (!same_type && (file->left || file->metadata)))
            file = name->earlier = node_new(replay->effect, "", 0);
        file->saved = stored;
    } else if (!file || (!same_type && (file->saved || !file->on_disk))) {
        return; /* it was lost, or someone else replaced it */
    }
    bool merges = head->flags & RECORD_UNOPENED && file->metadata && same_type;
    file->metadata =
        merges ? with_attributes_of(replay->effect, file->metadata, head->state) : stored;
    file->first = file->dated = stored;
    file->dated_by_entry = false;
    file->seen_by = replay->journal;
    note_links(replay, stored, head);
}

static void revert_move(const struct replay *replay, struct node *name,
                        const struct stored_record *stored, const struct parsed_record *record)
{
    struct node *other = name_at(replay->effect, record->other), *file = other->earlier;
    other->earlier = record->head.kind == JOURNAL_EXCHANGED ? name->earlier : NULL;
    name->earlier = file;
    if (file)
        file->first = stored;
}

/* What was moved out of a tree whose changes were not recorded has unrecorded entries too. */
static void mark_whole_tree(struct node *file, unsigned depth)
{
    file->whole_tree = true;
    for (struct node *name = file->children; name && depth < PATH_MAX / 2; name = name->hh.next)
        if (name->earlier)
            mark_whole_tree(name->earlier, depth + 1);
}

static void revert_record(const struct replay *replay, const struct stored_record *stored)
{
    struct parsed_record record = journal_parse(stored);
    struct node *name = name_at(replay->effect, record.path);
    if (record.head.flags & RECORD_HAS_PARENT) {
        name->parent->dated = stored;
        name->parent->dated_by_entry = true;
    }
    switch (record.head.kind) {
    case JOURNAL_CREATED:
    case JOURNAL_CREATED_TREE:
        if (name->earlier) {
            if (record.head.kind == JOURNAL_CREATED_TREE)
                mark_whole_tree(name->earlier, 0);
            note_strangers(replay, name->earlier, record.path);
        }
        name->earlier = NULL;
        break;
    case JOURNAL_SAVED:
    case JOURNAL_METADATA:
        revert_state(replay, name, stored, &record.head);
        break;
    case JOURNAL_MOVED:
    case JOURNAL_EXCHANGED:
        /* No kernel moves a directory into itself. */
        if (!path_beneath(record.path, record.other) && !path_beneath(record.other, record.path))
            revert_move(replay, name, stored, &record);
        break;
    default:
        (name->earlier ? name->earlier : name)->lost = true;
    }
}

/* The last run to touch a file says what is on disk. Earlier runs must agree with later ones. */
static void apply_sealed(const char *path, const struct sealed_file *left, void *context)
{
    const struct replay *replay = context;
    struct node *file = node_earlier_at(replay->effect, path);
    if (file)
        file->seen_by = replay->journal;
    if (file && file->on_disk && !file->left) {
        file->left = left;
        file->left_by = replay->journal;
    } else if (!version_same(node_before(file), sealed_version(left))) {
        struct interference *found = note_interference(replay, path);
        found->left = left;
        found->found = node_before(file);
        found->record = file ? file->first : NULL;
    }
}

/* Inode numbers are used again, so a file joins a group only if that cannot have happened. */
static void join_group(const struct effect *effect, struct node *file)
{
    struct file_state state = journal_parse(file->first).head.state;
    struct link_group *group = effect_group(effect, state.device, state.inode);
    if (!group)
        return;
    struct file_state shared = journal_parse(group->metadata).head.state;
    uint32_t journal = effect_journal_of(effect, file->first);
    uint32_t group_journal = effect_journal_of(effect, group->metadata);
    bool is_later = journal == group_journal ? (uintptr_t)file->first > (uintptr_t)group->metadata
                                             : journal > group_journal;
    if ((state.links < 2 && !is_later) || (state.mode ^ shared.mode) & S_IFMT ||
        (is_later && state.links < 2 && group->names >= shared.links))
        return;
    if (journal != group_journal && state.links < 2 && group->last_journal < journal &&
        !group->rewritten && state.size != shared.size)
        return;
    file->group = group;
    group->names++;
    group->on_disk |= file->on_disk && !node_is_gone(file);
}

/* What lies deeper than any path can name is left out. */
static void settle(const struct effect *effect, struct node *file, size_t length)
{
    if (file->first)
        join_group(effect, file);
    node_sort(file);
    for (struct node *name = file->children; name; name = name->hh.next) {
        size_t longer = length + 1 + strlen(name->name);
        if (longer >= PATH_MAX)
            name->earlier = NULL;
        if (name->earlier) {
            name->earlier->earlier_name = name;
            settle(effect, name->earlier, longer);
        }
    }
}

void effect_replay(struct effect *effect)
{
    for (struct replay replay = {effect, (uint32_t)effect->count}; replay.journal;
         replay.journal--) {
        const struct loaded_journal *journal = &effect->journals[replay.journal - 1];
        seal_each(&journal->seal, apply_sealed, &replay);
        for (size_t i = journal->seal.head.records; i--;)
            revert_record(&replay, journal->reader.records[i]);
    }
    effect->root->earlier_name = effect->root;
    settle(effect, effect->root, 0);
}
