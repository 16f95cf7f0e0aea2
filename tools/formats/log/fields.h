/* The fields of a record, in the one table that encoding, decoding and copying share. */
#pragma once

#include "tools/formats/log/record.h"

enum field_kind { FIELD_STRING, FIELD_NUMBER, FIELD_FLAG, FIELD_LIST, FIELD_RULE };

struct field {
    const char *name; /* NULL ends a table */
    enum field_kind kind;
    size_t offset;
    enum record_type always; /* written even when empty in this type of record */
};

extern const struct field record_fields[], rule_fields[];
extern const char *const record_type_names[RECORD_END + 1];

#define FIELD_OF(type, base, field) (*(type *)((char *)(base) + (field)->offset))

/* A byte that is not UTF-8 is written as this private-use code point plus its value. */
#define RAW_BYTE_BASE 0xef00
