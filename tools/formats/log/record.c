/* Lists the fields of a record, writes them as JSON and copies them. */
#include "policy/base/scoped.h"
#include "tools/formats/log/fields.h"

#include <string.h>
#include <time.h>

#define ROW(type, member, kind, always)                       \
    {                                                         \
#member, FIELD_##kind, offsetof(type, member), always \
    }
#define FIELD(member, kind) ROW(struct record, member, kind, RECORD_OTHER)
#define ALWAYS(member, kind, type) ROW(struct record, member, kind, type)
#define RULE(member, kind) ROW(struct recorded_rule, member, kind, RECORD_OTHER)

const struct field record_fields[] = {
    FIELD(run, STRING),
    FIELD(time, STRING),
    FIELD(verdict, STRING),
    FIELD(op, STRING),
    FIELD(target, STRING),
    FIELD(pid, NUMBER),
    FIELD(argv, LIST),
    FIELD(command, STRING),
    FIELD(parent, STRING),
    FIELD(step, STRING),
    FIELD(chain, LIST),
    FIELD(via, STRING),
    FIELD(call, STRING),
    FIELD(fix, STRING),
    ALWAYS(rule, RULE, RECORD_DECISION),
    FIELD(reason, STRING),
    FIELD(section, STRING),
    FIELD(given, STRING),
    FIELD(library, STRING),
    FIELD(fix_rules, LIST),
    FIELD(preset, STRING),
    FIELD(advice, STRING),
    FIELD(risk, STRING),
    FIELD(safer, STRING),
    FIELD(preset_opens, STRING),
    FIELD(directory, FLAG),
    FIELD(symlink, FLAG),
    FIELD(program, STRING),
    FIELD(address, STRING),
    FIELD(own_address, FLAG),
    FIELD(quiet, FLAG),
    FIELD(asked, FLAG),
    FIELD(granted, FLAG),
    FIELD(masked, FLAG),
    FIELD(count, NUMBER),
    FIELD(workspace, STRING),
    FIELD(cwd, STRING),
    FIELD(mode, STRING),
    ALWAYS(trace, FLAG, RECORD_START),
    FIELD(session, STRING),
    FIELD(removed_env, LIST),
    FIELD(name, STRING),
    FIELD(text, STRING),
    ALWAYS(status, NUMBER, RECORD_END),
    FIELD(signal, NUMBER),
    ALWAYS(denied, NUMBER, RECORD_END),
    ALWAYS(would_deny, NUMBER, RECORD_END),
    ALWAYS(allowed, NUMBER, RECORD_END),
    FIELD(dropped, NUMBER),
    FIELD(partial, FLAG),
    ALWAYS(created, NUMBER, RECORD_END),
    ALWAYS(modified, NUMBER, RECORD_END),
    ALWAYS(deleted, NUMBER, RECORD_END),
    FIELD(undo, STRING),
    {0},
};

const struct field rule_fields[] = {
    RULE(file, STRING),
    RULE(line, NUMBER),
    RULE(text, STRING),
    RULE(reason, STRING),
    RULE(fallback, FLAG),
    RULE(admin, FLAG),
    {0},
};

const char *const record_type_names[] = {
    [RECORD_OTHER] = "other",   [RECORD_START] = "start",   [RECORD_DECISION] = "decision",
    [RECORD_REPEAT] = "repeat", [RECORD_NOTICE] = "notice", [RECORD_END] = "end",
    [RECORD_SECRET] = "secret",
};

struct timestamp record_now(void)
{
    struct timestamp stamp;
    struct timespec now;
    struct tm fields;
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &fields);
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03dZ",
             (int)(now.tv_nsec / 1000000));
    return stamp;
}

/* The length of the character at `bytes`, or 0 if it is not UTF-8 or would pass for a raw byte. */
static size_t character_length(const unsigned char *bytes)
{
    static const unsigned smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    unsigned point = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    bool reserved = point >= RAW_BYTE_BASE + 0x80 && point <= RAW_BYTE_BASE + 0xff;
    return point < smallest[length] || point > 0x10ffff || surrogate || reserved ? 0 : length;
}

json_t *record_string(const char *bytes)
{
    scoped_free char *valid = bytes ? malloc(3 * strlen(bytes) + 1) : NULL;
    if (!valid)
        return NULL;
    size_t used = 0;
    for (const unsigned char *next = (const unsigned char *)bytes; *next;) {
        size_t length = character_length(next);
        if (length == 0) {
            unsigned point = RAW_BYTE_BASE + *next++;
            valid[used++] = 0xe0 | point >> 12;
            valid[used++] = 0x80 | (point >> 6 & 0x3f);
            valid[used++] = 0x80 | (point & 0x3f);
        }
        while (length-- > 0)
            valid[used++] = *next++;
    }
    return json_stringn_nocheck(valid, used);
}

static json_t *list_to_json(const char *const *words)
{
    json_t *array = words ? json_array() : NULL;
    for (size_t i = 0; array && words[i] && i < RECORD_LIST_LIMIT; i++)
        json_array_append_new(array, record_string(words[i]));
    return array;
}

/* NULL if the field is to be left out. */
static json_t *field_to_json(const void *base, const struct field *field, bool always)
{
    switch (field->kind) {
    case FIELD_STRING:
        return record_string(FIELD_OF(const char *, base, field));
    case FIELD_NUMBER: {
        long long number = FIELD_OF(long long, base, field);
        return number || always ? json_integer(number) : NULL;
    }
    case FIELD_FLAG: {
        bool flag = FIELD_OF(bool, base, field);
        return flag || always ? json_boolean(flag) : NULL;
    }
    case FIELD_LIST:
        return list_to_json(FIELD_OF(const char *const *, base, field));
    case FIELD_RULE:
        return always ? record_rule_to_json(&FIELD_OF(struct recorded_rule, base, field)) : NULL;
    }
    return NULL;
}

static json_t *add_fields(json_t *object, const void *base, const struct field *fields,
                          enum record_type type)
{
    for (const struct field *field = fields; field->name; field++) {
        json_t *value = field_to_json(base, field, field->always && field->always == type);
        if (value)
            json_object_set_new_nocheck(object, field->name, value);
    }
    return object;
}

json_t *record_rule_to_json(const struct recorded_rule *rule)
{
    return rule->text ? add_fields(json_object(), rule, rule_fields, RECORD_OTHER) : json_null();
}

json_t *record_to_json(const struct record *record)
{
    json_t *object =
        json_pack("{si ss}", "v", RECORD_VERSION, "type", record_type_names[record->type]);
    return add_fields(object, record, record_fields, record->type);
}

/* As ASCII, so that a log is harmless on a terminal. Releases the value. */
static char *json_line(json_t *value)
{
    scoped_free char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII);
    char *line;
    json_decref(value);
    return text && asprintf(&line, "%s\n", text) >= 0 ? line : NULL;
}

char *record_encode(const struct record *record)
{
    return json_line(record_to_json(record));
}

void record_print_json(json_t *value)
{
    scoped_free char *line = json_line(value);
    if (line)
        fputs(line, stdout);
}

/* Hands out the room that follows a copy. Without a block it only measures. */
struct copier {
    char *block;
    size_t used;
};

static void *copy_bytes(struct copier *copier, const void *bytes, size_t size)
{
    void *place = copier->block ? memcpy(copier->block + copier->used, bytes, size) : NULL;
    copier->used += (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    return place;
}

static const char *copy_string(struct copier *copier, const char *string)
{
    return string ? copy_bytes(copier, string, strlen(string) + 1) : NULL;
}

static const char *const *copy_list(struct copier *copier, const char *const *words)
{
    if (!words)
        return NULL;
    size_t count = 0;
    while (words[count])
        count++;
    const char **copy = copy_bytes(copier, words, (count + 1) * sizeof *words);
    for (size_t i = 0; i < count; i++) {
        const char *word = copy_string(copier, words[i]);
        if (copy)
            copy[i] = word;
    }
    return copy;
}

static void copy_fields(struct copier *copier, void *base, const struct field *fields)
{
    for (const struct field *field = fields; field->name; field++) {
        if (field->kind == FIELD_STRING) {
            const char **string = &FIELD_OF(const char *, base, field);
            *string = copy_string(copier, *string);
        } else if (field->kind == FIELD_LIST) {
            const char *const **list = &FIELD_OF(const char *const *, base, field);
            *list = copy_list(copier, *list);
        } else if (field->kind == FIELD_RULE) {
            copy_fields(copier, (char *)base + field->offset, rule_fields);
        }
    }
}

struct record *record_copy(const struct record *record)
{
    struct record trial = *record;
    struct copier copier = {.used = sizeof trial};
    copy_fields(&copier, &trial, record_fields);

    struct record *copy = malloc(copier.used);
    if (!copy)
        return NULL;
    *copy = *record;
    copier = (struct copier){.block = (char *)copy, .used = sizeof *copy};
    copy_fields(&copier, copy, record_fields);
    return copy;
}

bool record_is_explicit(const struct record *record)
{
    return record->rule.text && !record->rule.fallback;
}

bool record_is_allowed(const struct record *record)
{
    return strcmp(record->verdict, "allow") == 0;
}

const char *record_caller_name(const struct record *record)
{
    if (!record->argv || !record->argv[0])
        return NULL;
    const char *slash = strrchr(record->argv[0], '/');
    return slash && slash[1] ? slash + 1 : record->argv[0];
}

bool record_is_audit(const struct record *start)
{
    return start->mode && strcmp(start->mode, "audit") == 0;
}

bool record_decides(const struct record *record)
{
    return record->type == RECORD_DECISION || record->type == RECORD_REPEAT;
}

long long record_calls(const struct record *record)
{
    /* A damaged log may claim any number. */
    return record->count < 1 ? 1 : record->count > INT32_MAX ? INT32_MAX : record->count;
}
