/* Reads one line of a log into a record. */
#include "policy/base/scoped.h"
#include "tools/formats/log/fields.h"

#include <string.h>

/* So that sums of counts cannot overflow. */
#define NUMBER_LIMIT 999999999999LL

/* What is left of a record_space. No string grows by being decoded, so those cannot run out. */
struct unused_space {
    char *strings;
    const char **words, **words_end;
};

/* Turns the characters that stand for raw bytes, EE BE 80 to EE BF BF, back into those. */
void record_restore_bytes(char *string)
{
    unsigned char *from = (unsigned char *)strchr(string, 0xee), *to = from;
    if (!from)
        return;
    while (*from) {
        if (from[0] == 0xee && (from[1] & 0xfe) == 0xbe && (from[2] & 0xc0) == 0x80) {
            *to++ = (from[1] & 3) << 6 | (from[2] & 0x3f);
            from += 3;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

static bool read_string(struct unused_space *space, const json_t *value, const char **result)
{
    if (!json_is_string(value))
        return false;
    char *string = memcpy(space->strings, json_string_value(value), json_string_length(value) + 1);
    space->strings += json_string_length(value) + 1;
    record_restore_bytes(string);
    *result = string;
    return true;
}

static bool read_list(struct unused_space *space, const json_t *array, const char *const **result)
{
    size_t count = 0;
    if (!json_is_array(array) || space->words_end - space->words <= RECORD_LIST_LIMIT)
        return false;
    for (; count < json_array_size(array) && count < RECORD_LIST_LIMIT; count++)
        if (!read_string(space, json_array_get(array, count), &space->words[count]))
            return false;
    space->words[count] = NULL;
    *result = space->words;
    space->words += count + 1;
    return true;
}

static bool read_fields(struct unused_space *space, const json_t *object, void *base,
                        const struct field *fields);

static bool read_field(struct unused_space *space, const json_t *value, void *base,
                       const struct field *field)
{
    switch (field->kind) {
    case FIELD_STRING:
        return read_string(space, value, &FIELD_OF(const char *, base, field));
    case FIELD_NUMBER: {
        long long number = FIELD_OF(long long, base, field) = json_integer_value(value);
        return json_is_integer(value) && number >= 0 && number <= NUMBER_LIMIT;
    }
    case FIELD_FLAG:
        FIELD_OF(bool, base, field) = json_is_true(value);
        return json_is_boolean(value);
    case FIELD_LIST:
        return read_list(space, value, &FIELD_OF(const char *const *, base, field));
    default:
        return read_fields(space, value, (char *)base + field->offset, rule_fields);
    }
}

/* Fields that a later release added are passed over. */
static bool read_fields(struct unused_space *space, const json_t *object, void *base,
                        const struct field *fields)
{
    for (const struct field *field = fields; field->name; field++) {
        const json_t *value = json_object_get(object, field->name);
        if (value && !json_is_null(value) && !read_field(space, value, base, field))
            return false;
    }
    return json_is_object(object);
}

int record_decode(const char *line, size_t length, struct record_space *space,
                  struct record *record)
{
    *record = (struct record){0};
    json_auto_t *object = length > RECORD_LINE_LIMIT ? NULL : json_loadb(line, length, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(object, "v"));
    const char *type = json_string_value(json_object_get(object, "type"));
    if (version > RECORD_VERSION)
        return -ENOTSUP;
    struct unused_space unused = {space->strings, space->words, space->words + COUNT(space->words)};
    if (version <= 0 || !type || !read_fields(&unused, object, record, record_fields))
        return -EINVAL;
    for (int known = RECORD_START; known <= RECORD_END; known++)
        if (strcmp(type, record_type_names[known]) == 0)
            record->type = known;
    return record_decides(record) && !(record->verdict && record->op && record->target) ? -EINVAL
                                                                                        : 0;
}
