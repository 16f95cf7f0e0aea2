/* Finds the paths and URLs in a tool's arguments. */
#include "tools/agents/access.h"

#include "policy/base/buffer.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"

#include <inttypes.h>
#include <string.h>

#define ACCESS_LIMIT 1000
#define BLANKS " \t\r\n\v\f"

/* Past the limit they are only counted. */
static struct access *add(struct accesses *accesses, enum op op, const char *target, size_t length)
{
    if (accesses->count++ >= ACCESS_LIMIT)
        return NULL;
    struct access *access = &accesses->all[accesses->count - 1];
    *access = (struct access){op, .target = string_format("%.*s", (int)length, target)};
    return access;
}

static char *copy_field(const json_t *input, const char *key)
{
    const char *text = key ? json_string_value(json_object_get(input, key)) : NULL;
    return text ? string_format("%s", text) : NULL;
}

static void add_urls_in(struct accesses *accesses, const char *text)
{
    for (size_t length; *text; text += length) {
        length = 1;
        if (strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0)
            continue;
        length = strcspn(text, BLANKS);
        while (strchr(".,;)\"'", text[length - 1]))
            length--;
        add(accesses, OP_CONNECT, text, length);
    }
}

/* The file of a patch that is being read. */
struct patch_file {
    struct access *access;
    struct buffer added, removed;
};

static char *take_text(struct buffer *buffer)
{
    buffer_add(buffer, "", 1);
    char *text = buffer->failed ? NULL : buffer->data;
    if (!text)
        free(buffer->data);
    *buffer = (struct buffer){0};
    return text;
}

static void end_patch_file(struct patch_file *file)
{
    if (file->access) {
        file->access->new_text = take_text(&file->added);
        file->access->old_text = take_text(&file->removed);
    }
    file->access = NULL;
}

/* The length of the white space at one end of the text, as Unicode has it: a patch's reader trims
 * that from a line before it looks for a file's name. */
static size_t space_at(const char *text, size_t length, bool at_end)
{
    static const char *const spaces[] = {"\xc2\x85", "\u00a0", "\u1680", "\u2000", "\u2001",
                                         "\u2002",   "\u2003", "\u2004", "\u2005", "\u2006",
                                         "\u2007",   "\u2008", "\u2009", "\u200a", "\u2028",
                                         "\u2029",   "\u202f", "\u205f", "\u3000"};
    if (length && strchr(BLANKS, text[at_end ? length - 1 : 0]))
        return 1;
    for (size_t i = 0; i < COUNT(spaces); i++) {
        size_t size = strlen(spaces[i]);
        if (size <= length && !memcmp(at_end ? text + length - size : text, spaces[i], size))
            return size;
    }
    return 0;
}

/* Returns whether the line names a file. */
static bool read_patch_header(struct accesses *accesses, struct patch_file *file, const char *line,
                              size_t length)
{
    static const struct {
        const char *words;
        enum op op;
        bool moves;
    } headers[] = {{"*** Add File:", OP_WRITE, false},
                   {"*** Update File:", OP_WRITE, false},
                   {"*** Delete File:", OP_DELETE, false},
                   {"*** Move to:", OP_WRITE, true}};
    for (size_t size; (size = space_at(line, length, false)); line += size)
        length -= size;
    for (size_t size; (size = space_at(line, length, true));)
        length -= size;
    for (size_t i = 0; i < COUNT(headers); i++) {
        size_t skip = strlen(headers[i].words);
        if (length <= skip || strncmp(line, headers[i].words, skip) != 0)
            continue;
        skip += line[skip] == ' ';
        if (headers[i].moves && file->access)
            file->access->op = OP_DELETE;
        end_patch_file(file);
        file->access = add(accesses, headers[i].op, line + skip, length - skip);
        return true;
    }
    return false;
}

static void add_patch(struct accesses *accesses, const char *patch)
{
    struct patch_file file = {0};
    for (size_t length; *patch; patch += length) {
        length = strcspn(patch, "\n");
        length += patch[length] == '\n';
        if (!read_patch_header(accesses, &file, patch, length) && file.access &&
            (*patch == '+' || *patch == '-'))
            buffer_add(*patch == '+' ? &file.added : &file.removed, patch + 1, length - 1);
    }
    end_patch_file(&file);
}

static void add_value(struct accesses *accesses, const struct agent_tool *tool, const json_t *input,
                      const char *text)
{
    static const enum op ops[] = {[USE_READ] = OP_READ,
                                  [USE_SEARCH] = OP_READ,
                                  [USE_FETCH] = OP_CONNECT,
                                  [USE_WRITE] = OP_WRITE,
                                  [USE_DELETE] = OP_DELETE};
    if (!text || !*text)
        return;
    if (tool->use == USE_PATCH) {
        add_patch(accesses, text);
    } else if (tool->use == USE_FETCH_TEXT) {
        add_urls_in(accesses, text);
    } else {
        struct access *access = add(accesses, ops[tool->use], text, strlen(text));
        if (access) {
            access->new_text = copy_field(input, tool->new_text);
            access->old_text = copy_field(input, tool->old_text);
        }
    }
}

int accesses_find(const struct hook_call *call, struct accesses *accesses, struct problem *problem)
{
    const struct agent_tool *first = agent_find_tool(call->agent, call->tool);
    accesses->all = memory_allocate(ACCESS_LIMIT, sizeof *accesses->all);
    for (const struct agent_tool *tool = first; tool->name && !strcmp(tool->name, first->name);
         tool++) {
        const json_t *value =
            json_is_string(call->input) ? call->input : json_object_get(call->input, tool->field);
        add_value(accesses, tool, call->input, json_string_value(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            add_value(accesses, tool, call->input, json_string_value(json_array_get(value, i)));
    }
    if (accesses->count == 0 && first->use == USE_SEARCH)
        add(accesses, OP_READ, ".", 1);
    if (accesses->count == 0)
        return problem_set(problem, EINVAL,
                           "this call of %s names no file or URL in '%s', so it cannot be checked",
                           first->name, first->field);
    if (accesses->count > ACCESS_LIMIT) {
        accesses->count = ACCESS_LIMIT;
        return problem_set(problem, E2BIG, "one call may name at most %d files or URLs; split it",
                           ACCESS_LIMIT);
    }
    accesses->argv = memory_allocate(accesses->count + 2, sizeof *accesses->argv);
    accesses->argv[0] = first->name;
    for (size_t i = 0; i < accesses->count; i++)
        accesses->argv[i + 1] = accesses->all[i].target;
    return 0;
}

void accesses_release(struct accesses *accesses)
{
    for (size_t i = 0; i < accesses->count; i++) {
        free(accesses->all[i].target);
        free(accesses->all[i].new_text);
        free(accesses->all[i].old_text);
    }
    free(accesses->all);
    free(accesses->argv);
}

char *accesses_key(const struct hook_call *call, const struct accesses *accesses)
{
    uint64_t hash = hash_string(call->id ?: "");
    for (const char *const *word = accesses->argv; *word; word++)
        hash = hash_add(hash, *word, strlen(*word) + 1);
    for (size_t i = 0; i < accesses->count && !call->id; i++)
        if (accesses->all[i].new_text)
            hash = hash_add(hash, accesses->all[i].new_text, strlen(accesses->all[i].new_text));
    return string_format("%016" PRIx64, hash);
}
