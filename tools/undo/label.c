/* Writes a journal's label as JSON, and reads it back. */
#include "tools/undo/label.h"

#include "policy/base/scoped.h"
#include "tools/command.h"
#include "tools/formats/log/fields.h"

#include <string.h>

#define FIELD(member, type)                                                     \
    {                                                                           \
#member, .kind = FIELD_##type, .offset = offsetof(struct label, member) \
    }

static const struct field fields[] = {
    FIELD(run, STRING),     FIELD(workspace, STRING), FIELD(cwd, STRING),   FIELD(session, STRING),
    FIELD(turn, STRING),    FIELD(argv, LIST),        FIELD(reverts, LIST), FIELD(paths, LIST),
    FIELD(command, STRING), FIELD(parent, STRING),
};

const char *label_kind_name(enum label_kind kind)
{
    return kind == LABEL_RUN ? "run" : kind == LABEL_UNDO ? "undo" : "redo";
}

static json_t *encode_list(const char *const *words)
{
    json_t *array = words ? json_array() : NULL;
    for (; words && *words; words++)
        json_array_append_new(array, record_string(*words));
    return array;
}

char *label_encode(const struct label *label)
{
    json_auto_t *object =
        json_pack("{ss sI}", "kind", label_kind_name(label->kind), "time", (json_int_t)label->time);
    for (const struct field *field = fields; field < fields + COUNT(fields); field++) {
        json_t *value = field->kind == FIELD_LIST
                            ? encode_list(FIELD_OF(const char *const *, label, field))
                            : record_string(FIELD_OF(const char *, label, field));
        if (value)
            json_object_set_new(object, field->name, value);
    }
    if (label->dry_run)
        json_object_set_new(object, "dry_run", json_true());
    scoped_free char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);
    return string_format("%s", text ? text : "");
}

static char *decode_string(const json_t *value)
{
    if (!json_is_string(value))
        return NULL;
    char *string = string_format("%s", json_string_value(value));
    record_restore_bytes(string);
    return string;
}

static char **decode_list(const json_t *array)
{
    if (!json_is_array(array))
        return NULL;
    char **words = memory_allocate(json_array_size(array) + 1, sizeof *words);
    for (size_t i = 0; (words[i] = decode_string(json_array_get(array, i))); i++)
        continue;
    return words;
}

int label_decode(const char *text, struct label *label)
{
    json_auto_t *object = json_loads(text, 0, NULL);
    *label = (struct label){.time = json_integer_value(json_object_get(object, "time")),
                            .dry_run = json_is_true(json_object_get(object, "dry_run"))};
    for (const struct field *field = fields; field < fields + COUNT(fields); field++) {
        const json_t *value = json_object_get(object, field->name);
        if (field->kind == FIELD_LIST)
            FIELD_OF(char **, label, field) = decode_list(value);
        else
            FIELD_OF(char *, label, field) = decode_string(value);
    }
    const char *kind = json_string_value(json_object_get(object, "kind"));
    for (int each = LABEL_RUN; kind && each <= LABEL_REDO; each++) {
        label->kind = each;
        if (strcmp(kind, label_kind_name(each)) == 0 && label->run && label->workspace)
            return 0;
    }
    return -EBADMSG;
}

void label_release(struct label *label)
{
    for (const struct field *field = fields; field < fields + COUNT(fields); field++) {
        char **words = field->kind == FIELD_LIST ? FIELD_OF(char **, label, field) : NULL;
        for (; words && *words; words++)
            free(*words);
        free(FIELD_OF(void *, label, field));
    }
    *label = (struct label){0};
}
