/* Puts secrets in the place of their stand-ins, in a request's authentication headers alone. */
#include "interpose/proxy/inspect/inject.h"

#include "interpose/gateway/base64.h"
#include "interpose/proxy/inspect/keeper.h"
#include "policy/base/scoped.h"

#include <pthread.h>
#include <string.h>
#include <strings.h>

#define BASIC "Basic "

/* Servers store or repeat other headers, Idempotency-Key for one, so no wider pattern will do. */
#define CREDENTIAL_FIELDS                                                               \
    "Authorization, Private-Token, Job-Token, Deploy-Token, X-Auth-Token, X-Auth-Key, " \
    "X-Access-Token, X-Api-Token, X-Vault-Token, X-Consul-Token, Circle-Token, X-JFrog-Art-Api"

static const char *const *stand_ins;

/* Every value that has been sent. A later reply may repeat it, on any connection. */
static struct echoes sent;
static pthread_mutex_t sent_lock = PTHREAD_MUTEX_INITIALIZER;

struct injection {
    const struct proxy_target *target;
    enum sighting connection;
    struct echoes *echoes;
    struct buffer fields;
    bool injected;
    int error;
};

void inject_set_stand_ins(const char *const *list)
{
    stand_ins = list;
}

static bool name_ends_in(const struct http_field *field, const char *ending)
{
    size_t length = strlen(ending);
    return field->name_length >= length &&
           strncasecmp(field->name + field->name_length - length, ending, length) == 0;
}

/* Object stores keep a field such as X-Amz-Meta-Api-Key, for whoever can read the object. */
static bool is_metadata(const struct http_field *field)
{
    static const char mark[] = "-meta-";
    for (size_t at = 0; at + strlen(mark) <= field->name_length; at++)
        if (strncasecmp(field->name + at, mark, strlen(mark)) == 0)
            return true;
    return false;
}

static bool carries_credential(const struct http_field *field)
{
    return http_is_listed(CREDENTIAL_FIELDS, field->name, field->name_length) ||
           ((name_ends_in(field, "api-key") || name_ends_in(field, "apikey")) &&
            !is_metadata(field));
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* The stand-in that is a whole word at `at`, or -1. As part of a longer word, a value would come
 * back in an error about an unknown token, perhaps cut short and so not recognized. */
static int stand_in_at(const char *text, size_t length, size_t at)
{
    if (at > 0 && !is_one_of(text[at - 1], " \t:=\""))
        return -1;
    for (int i = 0; stand_ins[i]; i++) {
        size_t size = strlen(stand_ins[i]), end = at + size;
        if (size > 0 && end <= length && memcmp(text + at, stand_ins[i], size) == 0 &&
            (end == length || is_one_of(text[end], ":\",")))
            return i;
    }
    return -1;
}

static void report_stand_ins(const struct injection *injection, const char *text, size_t length)
{
    for (size_t i = 0; stand_ins[i] && length > 0; i++) {
        scoped_free char *none = NULL;
        if (memmem(text, length, stand_ins[i], strlen(stand_ins[i])))
            keeper_ask_secret(i, SIGHTING_MISPLACED, injection->target, &none);
    }
}

/* The digits of base64 that depend on `word` alone, if `offset` bytes are encoded before it. */
static char *encode_part(const char *word, size_t offset)
{
    size_t before = offset % 3, size = before + strlen(word), room = size / 3 * 4 + 8;
    scoped_free char *plain = calloc(size + 1, 1), *space = malloc(room);
    if (!plain || !space)
        return NULL;
    strcpy(plain + before, word);
    struct text encoded = text_start(space, room);
    base64_encode(&encoded, plain, size);
    space[size * 4 / 3] = '\0';
    return strdup(space + (before * 4 + 2) / 3);
}

/* Whatever the user names around it, a value has no more than three encodings to look out for. */
static bool note_sent(const char *value, const char *stand_in, bool basic, size_t offset)
{
    scoped_free char *encoded = basic ? encode_part(value, offset) : NULL;
    scoped_free char *replacement = basic ? encode_part(stand_in, offset) : NULL;
    pthread_mutex_lock(&sent_lock);
    bool noted = echoes_add(&sent, value, stand_in) &&
                 (!basic || (encoded && replacement && echoes_add(&sent, encoded, replacement)));
    pthread_mutex_unlock(&sent_lock);
    return noted;
}

/* Adds the text to `result` with its stand-ins replaced, and returns whether any was. If `basic`,
 * all of `result` is to be encoded. */
static bool replace(struct injection *injection, const char *text, size_t length, bool basic,
                    struct buffer *result)
{
    size_t copied = 0;
    bool changed = false;
    for (size_t at = 0; at < length && !injection->error; at++) {
        int index = stand_in_at(text, length, at);
        scoped_free char *value = NULL;
        if (index < 0)
            continue;
        report_stand_ins(injection, text + copied, at - copied);
        injection->error =
            keeper_ask_secret(index, injection->connection, injection->target, &value);
        const char *word = value ? value : stand_ins[index];
        buffer_add(result, text + copied, at - copied);
        if (value && !note_sent(value, stand_ins[index], basic, result->size))
            injection->error = -ENOMEM;
        buffer_add(result, word, strlen(word));
        copied = at + strlen(stand_ins[index]);
        at = copied - 1;
        changed |= value != NULL;
        if (result->size > HEAD_LIMIT)
            injection->error = -EMSGSIZE;
    }
    report_stand_ins(injection, text + copied, length - copied);
    buffer_add(result, text + copied, length - copied);
    injection->injected |= changed;
    return changed;
}

/* Returns false if the value is not Basic credentials that change. */
static bool replace_basic(struct injection *injection, const char *encoded, size_t length)
{
    scoped_free char *given = strndup(encoded, length), *plain_space = malloc(length + 1);
    struct buffer changed = {0};
    if (!given || !plain_space)
        return false;
    struct text plain = text_start(plain_space, length + 1);
    bool replaced = base64_decode(&plain, encoded, length) &&
                    replace(injection, plain.data, plain.length, true, &changed);
    scoped_free char *credentials = changed.data;
    size_t room = changed.size / 3 * 4 + 8;
    scoped_free char *space = replaced && !changed.failed ? malloc(room) : NULL;
    if (!space)
        return false;
    struct text result = text_start(space, room);
    base64_encode(&result, credentials, changed.size);
    buffer_add(&injection->fields, BASIC, strlen(BASIC));
    buffer_add(&injection->fields, result.data, result.length);
    space[strcspn(space, "=")] = '\0';
    if (!echoes_add(injection->echoes, space, given))
        injection->error = -ENOMEM;
    return true;
}

static void add_field(struct injection *injection, const struct http_field *field)
{
    struct buffer *fields = &injection->fields;
    const char *value = field->value;
    size_t length = field->value_length, scheme = strlen(BASIC);
    if (!carries_credential(field)) {
        report_stand_ins(injection, field->name, field->end - field->name);
        buffer_add(fields, field->name, field->end - field->name);
        return;
    }
    buffer_add(fields, field->name, value - field->name);
    bool basic = length > scheme && strncasecmp(value, BASIC, scheme) == 0;
    while (basic && scheme < length && value[scheme] == ' ')
        scheme++;
    if (!basic || !replace_basic(injection, value + scheme, length - scheme))
        replace(injection, value, length, false, fields);
    buffer_add(fields, "\r\n", 2);
}

int inject_request(struct http_message *request, const struct proxy_target *target,
                   enum sighting connection, struct echoes *echoes)
{
    struct injection injection = {.target = target, .connection = connection, .echoes = echoes};
    if (!stand_ins[0])
        return 0;
    report_stand_ins(&injection, request->url, request->url_length);
    for (struct http_field field = {0}; !injection.error && http_next_field(request, &field);)
        add_field(&injection, &field);
    scoped_free char *fields = injection.fields.data;
    pthread_mutex_lock(&sent_lock);
    bool noted = echoes_add_all(echoes, &sent);
    pthread_mutex_unlock(&sent_lock);
    if (injection.error || !noted || injection.fields.failed)
        return injection.error ? injection.error : -ENOMEM;
    if (injection.fields.size > sizeof request->fields)
        return -EMSGSIZE;
    if (fields)
        memcpy(request->fields, fields, injection.fields.size);
    request->fields_length = injection.fields.size;
    request->wants_identity = injection.injected;
    return 0;
}
