/* Keeps the tables of findings and causes. */
#include "tools/report/tally.h"

#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/area.h"

#define KEY_SIZE 8400
#define FINDING_BYTES (12 << 20)
#define AREA_CAUSES 500 /* past this many, new causes are told apart by their rule alone */
#define ALL_CAUSES 1000
#define FULL_CAUSES 100 /* past this many, a cause keeps one example */
#define NAME_LIMIT 40

struct key {
    char bytes[KEY_SIZE];
    size_t length;
};

/* Adds a terminated part, cut so that the parts after it still have room for their ends. */
static void key_add(struct key *key, const char *part, size_t limit)
{
    size_t room = key->length + 8 < KEY_SIZE ? KEY_SIZE - 8 - key->length : 0;
    size_t length = part ? strnlen(part, limit < room ? limit : room) : 0;
    if (length > 0)
        memcpy(key->bytes + key->length, part, length);
    key->length += length;
    key->bytes[key->length++] = '\0';
}

static void key_start(struct key *key, const struct record *record)
{
    key->length = 0;
    key_add(key, record->verdict, NAME_LIMIT);
    key_add(key, record->op, NAME_LIMIT);
}

static void finding_key(struct key *key, const struct record *record)
{
    key_start(key, record);
    key_add(key, record->target, KEY_SIZE);
}

static bool is_path(const struct record *record)
{
    int op = op_parse(record->op);
    return (op == OP_READ || op == OP_WRITE || op == OP_DELETE) && record->target[0] == '/';
}

static void cause_key(struct key *key, const struct tally *tally, const struct record *record,
                      bool with_area)
{
    key_start(key, record);
    key_add(key, record->rule.text, KEY_SIZE);
    key_add(key, record->rule.file, KEY_SIZE);
    key_add(key, record->reason, KEY_SIZE);
    if (with_area && is_path(record))
        key_add(key, record->target, area_length(tally->dirs, record->target, record->directory));
}

struct finding *tally_find(const struct tally *tally, const struct record *record)
{
    struct key key;
    struct finding *finding;
    finding_key(&key, record);
    HASH_FIND(hh, tally->findings, key.bytes, key.length, finding);
    return finding;
}

/* Leaves in `key` what a new cause would be filed under. */
static struct cause *find_cause(const struct tally *tally, const struct record *record,
                                struct key *key)
{
    struct cause *cause;
    cause_key(key, tally, record, true);
    HASH_FIND(hh, tally->causes, key->bytes, key->length, cause);
    if (cause || HASH_COUNT(tally->causes) < AREA_CAUSES)
        return cause;
    cause_key(key, tally, record, false);
    HASH_FIND(hh, tally->causes, key->bytes, key->length, cause);
    return cause;
}

struct cause *tally_find_cause(const struct tally *tally, const struct record *record)
{
    struct key key;
    return find_cause(tally, record, &key);
}

static void cause_free(struct cause *cause)
{
    for (size_t i = 0; i < cause->example_count; i++)
        free(cause->examples[i]);
    for (size_t i = 0; i < COUNT(cause->programs); i++)
        free(cause->programs[i]);
    free(cause->directory);
    free(cause);
}

static const struct record *keep_example(struct cause *cause, const struct record *record)
{
    struct record *copy = cause->example_count < CAUSE_EXAMPLES ? record_copy(record) : NULL;
    if (copy)
        cause->examples[cause->example_count++] = copy;
    return copy;
}

static struct cause *add_cause(struct tally *tally, const struct record *record,
                               const struct key *key)
{
    struct cause *cause =
        HASH_COUNT(tally->causes) < ALL_CAUSES ? calloc(1, sizeof *cause + key->length) : NULL;
    if (!cause)
        return NULL;
    memcpy(cause->key, key->bytes, key->length);
    cause->directory = is_path(record) ? strdup(record->target) : NULL;
    if (keep_example(cause, record))
        HASH_ADD(hh, tally->causes, key, key->length, cause);
    if (cause->hh.tbl)
        return cause;
    cause_free(cause);
    return NULL;
}

static struct finding *add_finding(struct tally *tally, struct cause *cause,
                                   const struct record *record)
{
    struct key key;
    finding_key(&key, record);
    size_t size = sizeof(struct finding) + key.length;
    struct finding *finding = calloc(1, size);
    if (!finding)
        return NULL;
    finding->cause = cause;
    finding->verdict = memcpy(finding->key, key.bytes, key.length);
    finding->op = strchr(finding->verdict, '\0') + 1;
    finding->target = strchr(finding->op, '\0') + 1;
    HASH_ADD(hh, tally->findings, key, key.length, finding);
    if (!finding->hh.tbl) {
        free(finding);
        return NULL;
    }
    tally->bytes += size;
    return finding;
}

static void widen_directory(char *directory, const char *path)
{
    while (directory && !path_beneath(path, directory) && path_go_up(directory))
        continue;
}

static void note_program(struct cause *cause, const char *name)
{
    for (size_t i = 0; name && i < COUNT(cause->programs); i++) {
        if (!cause->programs[i])
            cause->programs[i] = strndup(name, NAME_LIMIT);
        if (!cause->programs[i] || strncmp(cause->programs[i], name, NAME_LIMIT) == 0)
            return;
    }
}

static void count_calls(struct tally *tally, struct cause *cause, struct finding *finding,
                        const struct record *record)
{
    long long calls = record_calls(record);
    tally->calls += calls;
    if (finding)
        finding->calls += calls;
    if (cause) {
        cause->calls += calls;
        note_program(cause, record_caller_name(record));
    }
}

void tally_repeat(struct tally *tally, struct finding *finding, const struct record *record)
{
    count_calls(tally, finding->cause, finding, record);
}

void tally_add_known(struct tally *tally, const struct record *record)
{
    struct finding *finding = tally_find(tally, record);
    if (finding)
        tally_repeat(tally, finding, record);
}

static struct finding *add_target(struct tally *tally, struct cause *cause,
                                  const struct record *record)
{
    const struct record *example = cause->examples[0];
    if (cause->targets++ > 0)
        example = HASH_COUNT(tally->causes) <= FULL_CAUSES ? keep_example(cause, record) : NULL;
    widen_directory(cause->directory, record->target);
    struct finding *finding =
        example || tally->bytes < FINDING_BYTES ? add_finding(tally, cause, record) : NULL;
    if (finding && example) {
        finding->example = example;
        cause->counts[cause->example_count - 1] = finding;
    }
    return finding;
}

struct cause *tally_add(struct tally *tally, const struct record *record)
{
    struct finding *finding = tally_find(tally, record);
    struct cause *cause = finding ? finding->cause : NULL;
    if (!finding && record->type != RECORD_REPEAT) {
        struct key key;
        cause = find_cause(tally, record, &key);
        if (!cause)
            cause = add_cause(tally, record, &key);
        finding = cause ? add_target(tally, cause, record) : NULL;
        tally->targets++;
    }
    count_calls(tally, cause, finding, record);
    return cause;
}

bool cause_is_alarming(const struct cause *cause)
{
    const struct record *example = cause->examples[0];
    return record_is_explicit(example) || op_parse(example->op) < 0;
}

static int compare_causes(const struct cause *left, const struct cause *right)
{
    const struct record *first = left->examples[0], *second = right->examples[0];
    /* A refusal has no operation's number, and sorts after those that do. */
    unsigned first_op = op_parse(first->op), second_op = op_parse(second->op);
    if (cause_is_alarming(left) != cause_is_alarming(right))
        return cause_is_alarming(left) ? -1 : 1;
    if (first_op != second_op)
        return first_op < second_op ? -1 : 1;
    int order = strcmp(first->op, second->op);
    return order ? order : strcmp(first->target, second->target);
}

void tally_sort(struct tally *tally)
{
    HASH_SORT(tally->causes, compare_causes);
}

void tally_release(struct tally *tally)
{
    struct cause *cause = tally->causes;
    struct finding *finding = tally->findings;
    HASH_CLEAR(hh, tally->causes);
    HASH_CLEAR(hh, tally->findings);
    for (struct cause *next; cause; cause = next) {
        next = cause->hh.next;
        cause_free(cause);
    }
    for (struct finding *next; finding; finding = next) {
        next = finding->hh.next;
        free(finding);
    }
}
