/* Finds the paths and URLs in a tool's arguments. */
#include "tools/agents/access.h"

#include "policy/base/buffer.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"

#include <ctype.h>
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
    bool may_move; /* its "Update File" line came last */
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

/* The length of the white space at one end of the text, as Rust or JavaScript would trim it. */
static size_t space_at(const char *text, size_t length, bool at_end)
{
    static const char *const spaces[] = {"\xc2\x85", "\u00a0", "\u1680", "\u2000", "\u2001",
                                         "\u2002",   "\u2003", "\u2004", "\u2005", "\u2006",
                                         "\u2007",   "\u2008", "\u2009", "\u200a", "\u2028",
                                         "\u2029",   "\u202f", "\u205f", "\u3000", "\ufeff"};
    if (length && strchr(BLANKS, text[at_end ? length - 1 : 0]))
        return 1;
    for (size_t i = 0; i < COUNT(spaces); i++) {
        size_t size = strlen(spaces[i]);
        if (size <= length && !memcmp(at_end ? text + length - size : text, spaces[i], size))
            return size;
    }
    return 0;
}

/* A move reads its source, through a symlink too, and then deletes that name. */
static void begin_move(struct accesses *accesses, struct access *source)
{
    source->op = OP_DELETE;
    struct access *read = add(accesses, OP_READ, source->target, strlen(source->target));
    if (read)
        read->implied = true;
}

/* Returns whether the line names a file. Some agents take an indented line for a header and others
 * for context, so it is judged as a header, but never changes what an earlier one means. */
static bool read_patch_header(struct accesses *accesses, struct patch_file *file, const char *line,
                              size_t length)
{
    enum { ADD, UPDATE, DELETE, MOVE };
    static const char *const headers[] = {[ADD] = "*** Add File:",
                                          [UPDATE] = "*** Update File:",
                                          [DELETE] = "*** Delete File:",
                                          [MOVE] = "*** Move to:"};
    bool indented = space_at(line, length, false);
    for (size_t size; (size = space_at(line, length, false)); line += size)
        length -= size;
    for (size_t size; (size = space_at(line, length, true));)
        length -= size;
    for (size_t kind = 0; kind < COUNT(headers); kind++) {
        size_t skip = strlen(headers[kind]);
        if (length <= skip || strncmp(line, headers[kind], skip) != 0 || (kind == MOVE && indented))
            continue;
        skip += line[skip] == ' ';
        if (kind == MOVE && !file->may_move)
            accesses->stray_move = true;
        else if (kind == MOVE && file->access)
            begin_move(accesses, file->access);
        end_patch_file(file);
        file->access =
            add(accesses, kind == DELETE ? OP_DELETE : OP_WRITE, line + skip, length - skip);
        file->may_move = kind == UPDATE;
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
        if (read_patch_header(accesses, &file, patch, length))
            continue;
        file.may_move = false;
        if (file.access && (*patch == '+' || *patch == '-'))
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
    } else if (tool->use == USE_READ_OR_FETCH) {
        /* A URL parser forgives much, so whatever might have a scheme must pass as a URL. */
        add(accesses, text[strcspn(text, ":/")] == ':' ? OP_CONNECT : OP_READ, text, strlen(text));
    } else {
        struct access *access = add(accesses, ops[tool->use], text, strlen(text));
        if (access) {
            access->new_text = copy_field(input, tool->new_text);
            access->old_text = copy_field(input, tool->old_text);
        }
    }
}

static bool has_percent_escape(const char *text)
{
    for (; (text = strchr(text, '%')); text++)
        if (isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]))
            return true;
    return false;
}

/* Why the agent might open another file than the one that would be judged, or NULL. */
static const char *find_ambiguity(const struct agent *agent, const char *path)
{
    if (space_at(path, strlen(path), false) || space_at(path, strlen(path), true))
        return "has white space at one end";
    if (!strncasecmp(path, "file:/", strlen("file:/")))
        return "is a URL";
    if (agent->hook.keeps_tilde && *path == '~' && (path[1] == '/' || !path[1]))
        return "starts with ~";
    if (agent->hook.guesses_paths && *path == '@')
        return "starts with @";
    return agent->hook.guesses_paths && has_percent_escape(path) ? "has a %-escape" : NULL;
}

static int check_names(const struct agent *agent, const struct accesses *accesses,
                       struct problem *problem)
{
    if (accesses->stray_move)
        return problem_set(problem, EINVAL,
                           "put '*** Move to:' directly after its '*** Update File:' line");
    for (const struct access *each = accesses->all; each < accesses->all + accesses->count;
         each++) {
        const char *why = each->op == OP_CONNECT ? NULL : find_ambiguity(agent, each->target);
        if (why)
            return problem_set(problem, EINVAL,
                               "'%.200s' %s, so %s may take it for another file; give the plain, "
                               "absolute path, or use a shell command",
                               each->target, why, agent->title);
    }
    return 0;
}

int accesses_find(const struct hook_call *call, struct accesses *accesses, struct problem *problem)
{
    const struct agent_tool *first = agent_find_tool(call->agent, call->tool);
    if (call->input && !json_is_object(call->input) && first->use != USE_PATCH)
        return problem_set(problem, EINVAL, "the arguments of %s cannot be read as a JSON object",
                           first->name);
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
    for (size_t i = 0, words = 1; i < accesses->count; i++)
        if (!accesses->all[i].implied)
            accesses->argv[words++] = accesses->all[i].target;
    return check_names(call->agent, accesses, problem);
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
