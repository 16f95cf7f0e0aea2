/*
 * The undo journal on disk. It is stored state, so a change here needs a new version and a reader
 * for the old one.
 *
 * A journal is a directory. Its file `journal` holds JOURNAL_MAGIC and then records, each written
 * before the change that it describes. A saved file's content is in a file named after the offset
 * of its record, in hexadecimal. Reverting the records from the last to the first gives the
 * earlier tree. Changes are made one at a time, so if the writer was killed, only the last change
 * (the last record without RECORD_CONTINUES, and those after it) may not have happened.
 */
#pragma once

#include "policy/base/hash.h"

#include <stddef.h>
#include <stdint.h>

#define JOURNAL_MAGIC "cordon-journal 1\n"
#define JOURNAL_FILE "journal"

enum journal_record_kind {
    JOURNAL_LABEL = 1, /* the first record: `other` describes the run */
    JOURNAL_CREATED,   /* `path` did not exist */
    /* The same, for a directory beneath which changes are not recorded: all in it is the run's. */
    JOURNAL_CREATED_TREE,
    JOURNAL_SAVED,     /* `path` was as `state` says; `other` is a symlink's text */
    JOURNAL_METADATA,  /* the same, but only its mode, owner, times, flags or attributes change */
    JOURNAL_MOVED,     /* `path`, which `state` describes, is renamed to `other`, which is free */
    JOURNAL_EXCHANGED, /* `path`, which `state` describes, and `other` swap names */
    JOURNAL_LOST,      /* `path` changes, and could not be saved because of `error` */
};

enum journal_record_flag {
    RECORD_CONTINUES = 1 << 0, /* it is of the same change as the record before it */
    RECORD_REMOVED = 1 << 1,   /* the saved entry loses its name, and is not changed in place */
    RECORD_HAS_PARENT = 1 << 2,
    RECORD_UNOPENED = 1 << 3, /* its attributes and inode flags are not known */
};

struct journal_time {
    int64_t seconds, nanoseconds;
};

struct file_state {
    uint32_t mode; /* with the type */
    uint32_t user, group;
    uint32_t inode_flags;
    uint64_t device, inode, links, size;
    struct journal_time accessed, modified;
};

/* Little-endian. It is followed by `path` and `other`, each ending in a NUL; by the extended
 * attributes, each a name that ends in a NUL, a 32-bit size and a value; and by no padding. */
struct journal_record {
    uint64_t checksum; /* journal_checksum of the rest, with all that follows */
    uint32_t size;     /* with all that follows */
    uint16_t kind, flags;
    union {
        int32_t error;        /* of JOURNAL_LOST */
        uint32_t transaction; /* of the others: see struct journal_change */
    };
    uint32_t attributes_size;
    struct file_state state;
    struct journal_time parent_modified; /* of the directory of `path`, with RECORD_HAS_PARENT */
};

_Static_assert(sizeof(struct journal_record) == 120, "the layout is fixed");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are not converted");

/* FNV-1a. It finds damage, not forgery: no sandbox can reach the store. */
static inline uint64_t journal_checksum(const void *record, size_t size)
{
    if (size <= sizeof(uint64_t))
        return HASH_START;
    return hash_add(HASH_START, (const char *)record + sizeof(uint64_t), size - sizeof(uint64_t));
}
