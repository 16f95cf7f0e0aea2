/*
 * Reads policy files, and the files that they include.
 *
 * inih parses each line into a section, or a key and a value. As distributions build it, it takes
 * at most 200 bytes of a line and ends a value at a quoted `;`, and only Debian's build can be told
 * otherwise. So a value is read on from where inih found it, to the end of the whole line.
 */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include <fcntl.h>
#include <ini.h>
#include <strings.h>
#include <sys/stat.h>

#define BLANKS " \t"
#define SECTION_ROOM 64 /* above inih's limit for a section's name */
#define SECTION_POLICY OP_COUNT
#define SECTION_LIMITS (OP_COUNT + 1)
#define SECTION_NONE (-1)

struct reader {
    struct builder *builder;
    struct open_source *reading;
    struct problem *problem;
    struct buffer *list; /* if set, statements are listed here and not compiled */
    struct span rest;
    int result;
    bool blamed; /* the problem already has its file and line */
    enum { EXPECT_NOTHING, EXPECT_PAIR, EXPECT_SECTION, EXPECT_EMPTY_PAIR } expected; /* of inih */
    int section;
    const char *given; /* inih's buffer, with the start of `text` */
    char *text;        /* the line, less its indentation and its reason */
    const char *reason;
    char line[POLICY_LINE_LIMIT + 1];
};

static int parse_file(struct builder *builder, struct open_source *reading,
                      struct problem *problem);

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    text[length] = '\0';
    return text;
}

/* Ends the line where its reason starts, and returns the reason. */
static const char *cut_reason(char *line)
{
    bool quoted = false;
    for (char *at = line; *(at += strcspn(at, "\\\";#")); at++) {
        if (*at == '\\') {
            at += at[1] != '\0';
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (!quoted && at > line && strchr(BLANKS, at[-1])) {
            *at = '\0';
            return trim(at + 1);
        }
    }
    return "";
}

static char *unwrap(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || value[0] != '"' || value[length - 1] != '"')
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static bool ends_with(const char *string, const char *end)
{
    size_t length = strlen(string), end_length = strlen(end);
    return length >= end_length && strcmp(string + length - end_length, end) == 0;
}

static void locate_include(const struct reader *reader, const char *name, struct text *path)
{
    const struct builder *builder = reader->builder;
    const struct open_source *reading = reader->reading;
    const char *file = reading->path ? reading->path : builder_string(builder, reading->rule.file);
    if (strncmp(name, "~/", 2) == 0) {
        text_add(path, builder_string(builder, builder->head.home));
        name++;
    } else if (name[0] != '/') {
        const char *slash = strrchr(file, '/');
        if (file[0] != '/') {
            text_add(path, builder_string(builder, reading->path ? builder->head.cwd
                                                                 : builder->head.workspace));
            text_add(path, "/");
        }
        text_add_bytes(path, file, slash ? (size_t)(slash + 1 - file) : 0);
        name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    }
    text_add(path, name);
}

/* Even a file that only tightens, since emptying it would loosen later runs. A rule takes `..` as
 * written, while the kernel takes it after any symlink, so then both are protected. */
static int protect_included(struct reader *reader, const struct open_source *included,
                            const char *path)
{
    scoped_free char *resolved = strstr(path, "/../") ? realpath(path, NULL) : NULL;
    const char *const names[] = {path, resolved};
    int result = 0;
    for (size_t i = 0; i < COUNT(names) && names[i] && result == 0; i++)
        result = builder_add_path(reader->builder, &(struct source){.layer = included->rule.layer},
                                  OP_WRITE, VERDICT_DENY, names[i], "is included by the policy",
                                  reader->problem);
    return result;
}

static int include_file(struct reader *reader, struct open_source *included, const char *name)
{
    struct builder *builder = reader->builder;
    char buffer[PATH_ROOM];
    struct text path = text_start(buffer, sizeof buffer);
    locate_include(reader, name, &path);
    if (!ends_with(name, ".ini") || path.overflowed)
        return problem_set(reader->problem, EINVAL,
                           "cannot include '%.200s'; name a preset, or a file that ends in .ini",
                           name);

    /* Trust is given to the content of .cordon.ini, and says nothing of other files. */
    int result = 0;
    if (ends_with(builder_string(builder, reader->reading->rule.file), ".cordon.ini") &&
        !(included->rule.flags & RULE_TIGHTENS))
        result = open_source_confine(included, builder, reader->problem);
    if (result == 0)
        result = protect_included(reader, included, buffer);
    if (result < 0)
        return result;
    included->path = buffer;
    included->rule.file = buffer_add_string(&builder->strings, span_of(buffer));
    result = parse_file(builder, included, reader->problem);
    reader->blamed = included->rule.line > 0;
    return result;
}

int preset_include(struct builder *builder, struct open_source *reading, const char *name,
                   struct problem *problem)
{
    bool built_in = reading->rule.layer == LAYER_BUILTIN && !reading->includer;
    const struct preset *preset = preset_find(name, built_in, problem);
    if (!preset)
        return -EINVAL;

    if (!reading->rule.file || reading->includer) {
        const char *kind = preset->selectable ? "preset " : "built-in ";
        reading->rule.file = buffer_add(&builder->strings, kind, strlen(kind));
        buffer_add_string(&builder->strings, span_of(preset->name));
    }
    if (preset->contained)
        reading->rule.flags |= RULE_CONTAINED;
    reading->preset = true;
    reading->relocations = strchr(preset->text, '~') ? relocate_find() : 0;
    return parse_text(builder, reading, span_of(preset->text), problem);
}

static int include(struct reader *reader, const char *name)
{
    unsigned depth = 1;
    for (const struct open_source *reading = reader->reading->includer; reading;
         reading = reading->includer)
        depth++;
    if (depth > POLICY_INCLUDE_DEPTH_LIMIT)
        return problem_set(reader->problem, E2BIG,
                           "includes are nested more than %d deep; include the files directly",
                           POLICY_INCLUDE_DEPTH_LIMIT);
    if (++reader->builder->include_count > POLICY_INCLUDE_LIMIT)
        return problem_set(reader->problem, E2BIG, "more than %d includes; merge some of the files",
                           POLICY_INCLUDE_LIMIT);
    struct open_source included = {
        .rule = reader->reading->rule, .base = reader->reading->base, .includer = reader->reading};
    included.rule.line = 0;
    if (strchr(name, '/') || ends_with(name, ".ini"))
        return include_file(reader, &included, name);
    return preset_include(reader->builder, &included, name, reader->problem);
}

static int set_includes(struct reader *reader, char *names)
{
    for (char *name; (name = strsep(&names, ","));) {
        name = unwrap(trim(name));
        int result = *name ? include(reader, name) : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

static int set_mode(struct reader *reader, char *value)
{
    static const char *const modes[] = {"enforce", "audit", NULL};
    value = unwrap(value);
    int mode = spelling_find(value, modes);
    if (mode < 0)
        return spelling_reject("mode", value, modes, reader->problem);
    if (!(reader->reading->rule.flags & RULE_TIGHTENS))
        reader->builder->head.audits = mode == 1;
    return 0;
}

static int set_container(struct reader *reader, char *value)
{
    value = unwrap(value);
    if (!*value || value[0] == '-' || strpbrk(value, BLANKS "\"$") || !text_is_printable(value))
        return problem_set(reader->problem, EINVAL,
                           "'%.200s' is not an image; write one such as debian:12", value);
    if (!(reader->reading->rule.flags & RULE_TIGHTENS))
        reader->builder->head.container =
            buffer_add_string(&reader->builder->strings, span_of(value));
    return 0;
}

static int set_keep_denials(struct reader *reader, char *value)
{
    static const char *const answers[] = {"no", "yes", NULL};
    value = unwrap(value);
    int answer = spelling_find(value, answers);
    if (answer < 0)
        return spelling_reject("value", value, answers, reader->problem);
    if (answer == 1 || !(reader->reading->rule.flags & RULE_TIGHTENS))
        reader->builder->head.keeps_denials = answer == 1;
    return 0;
}

static int take_setting(struct reader *reader, const char *key, char *value)
{
    static const char *const keys[] = {"include", "mode", "container", "keep-denials", NULL};
    static int (*const setters[])(struct reader *, char *) = {set_includes, set_mode, set_container,
                                                              set_keep_denials};
    int index = spelling_find(key, keys);
    if (index < 0 && spelling_find(key, rule_keys) >= 0)
        return problem_set(reader->problem, EINVAL,
                           "'%s' does not belong in [policy]; put it under [read], [write] or "
                           "another operation",
                           key);
    if (index < 0)
        return spelling_reject("key", key, keys, reader->problem);
    if (!*value)
        return problem_set(reader->problem, EINVAL,
                           "'%s' has no value; give it one or remove the line", keys[index]);
    return setters[index](reader, value);
}

static int take_section(struct reader *reader, const char *section)
{
    const char *names[SECTION_LIMITS + 2] = {
        [SECTION_POLICY] = "policy", [SECTION_LIMITS] = "limits"};
    for (int op = 0; op < OP_COUNT; op++)
        names[op] = op_name(op);
    char buffer[SECTION_ROOM];
    struct text copy = text_start(buffer, sizeof buffer);
    text_add(&copy, section);
    const char *name = trim(buffer);
    reader->section = spelling_find(name, names);
    return reader->section < 0 ? spelling_reject("section", name, names, reader->problem) : 0;
}

static void list_statement(const struct reader *reader, const char *key, const char *value)
{
    int verdict = reader->section < OP_UNDO ? spelling_find(key, rule_keys) : -1;
    if (reader->section == OP_READ && strcasecmp(key, "mask") == 0)
        verdict = VERDICT_DENY;
    const char head[] = {verdict == VERDICT_ALLOW  ? STATEMENT_ALLOW
                         : verdict == VERDICT_DENY ? STATEMENT_DENY
                                                   : STATEMENT_OTHER,
                         (char)('a' + reader->section)};
    buffer_add(reader->list, head, sizeof head);
    buffer_add(reader->list, key, strlen(key));
    buffer_add(reader->list, "=", 1);
    buffer_add_string(reader->list, span_of(value));
}

static int take_pair(struct reader *reader, const char *key, const char *start)
{
    if (reader->section == SECTION_NONE)
        return problem_set(reader->problem, EINVAL,
                           "a rule comes before any section; put [read], [write] or another "
                           "section above it");
    char *value = trim(reader->text + (start - reader->given));
    if (reader->list) {
        list_statement(reader, key, value);
        return 0;
    }
    if (reader->section == SECTION_POLICY)
        return take_setting(reader, key, value);
    if (reader->section == SECTION_LIMITS)
        return limits_set(reader->builder, &reader->reading->rule, key, unwrap(value),
                          reader->problem);
    struct statement statement = {reader->section, key, value, reader->reason};
    return builder_add_rule(reader->builder, reader->reading, &statement, reader->problem);
}

static int on_key(void *context, const char *section, const char *key, const char *value)
{
    struct reader *reader = context;
    reader->result = reader->expected == EXPECT_PAIR ? take_pair(reader, key, value)
                                                     : take_section(reader, section);
    reader->expected = EXPECT_NOTHING;
    return reader->result == 0;
}

/* Copies the next line, which may end in LF, CRLF or CR. */
static int take_line(struct reader *reader)
{
    struct span *rest = &reader->rest;
    size_t length;
    reader->reading->rule.line++;
    /* A preset is known to be clean, and checking its bytes would slow every start. */
    const char *end = reader->reading->preset ? memchr(rest->data, '\n', rest->length) : NULL;
    for (length = end ? (size_t)(end - rest->data) : 0; length < rest->length; length++) {
        unsigned char byte = (unsigned char)rest->data[length];
        if (byte >= ' ' || byte == '\t')
            continue;
        if (byte == '\n' || byte == '\r')
            break;
        return problem_set(reader->problem, EINVAL,
                           "has the control character \\x%02x; save the file as UTF-8 text", byte);
    }
    if (length > POLICY_LINE_LIMIT)
        return problem_set(reader->problem, E2BIG, "the line is longer than %d bytes; shorten it",
                           POLICY_LINE_LIMIT);
    memcpy(reader->line, rest->data, length);
    reader->line[length] = '\0';
    if (length + 1 < rest->length && memcmp(rest->data + length, "\r\n", 2) == 0)
        length++;
    length += length < rest->length;
    *rest = (struct span){rest->data + length, rest->length - length};
    return 0;
}

/* inih ignores whatever follows a section's name, which could be a rule. */
static bool is_lone_section(const char *line)
{
    const char *end = line + strcspn(line, "];#");
    return *end == ']' && strchr(";#", end[1 + strspn(end + 1, BLANKS)]);
}

/* Gives inih the next line that is not blank or a comment. */
static char *next_line(char *buffer, int room, void *context)
{
    struct reader *reader = context;
    struct text given = text_start(buffer, (size_t)room);
    /* inih reports a section only with a key, so each is followed by an empty pair. */
    if (reader->expected == EXPECT_SECTION) {
        reader->expected = EXPECT_EMPTY_PAIR;
        text_add(&given, "section=\n");
        return buffer;
    }
    /* The line is not repeated: the file may be a link to one that is secret. */
    if (reader->expected != EXPECT_NOTHING)
        reader->result = problem_set(reader->problem, EINVAL,
                                     "expected 'KEY = TARGET'; write one rule a line, as in "
                                     "'deny = ./secrets'");
    while (reader->result == 0 && reader->rest.length > 0) {
        reader->result = take_line(reader);
        char *text = reader->result == 0 ? trim(reader->line) : NULL;
        if (!text || strchr(";#", *text))
            continue;
        if (*text == '[' && !is_lone_section(text)) {
            reader->result = problem_set(reader->problem, EINVAL,
                                         "expected a section alone on its line, as in '[read]'");
            break;
        }
        reader->reason = cut_reason(text);
        text = trim(text);
        /* However far a key is padded, its `=` must fit in inih's buffer. */
        char *gap = text + strcspn(text, BLANKS "=:");
        size_t blanks = strspn(gap, BLANKS);
        if (blanks > 1)
            memmove(gap + 1, gap + blanks, strlen(gap + blanks) + 1);
        reader->expected = *text == '[' ? EXPECT_SECTION : EXPECT_PAIR;
        reader->given = buffer;
        reader->text = text;
        /* A full buffer, or no newline, would make inih ask for more of the same line. */
        text_add_bytes(&given, text, strnlen(text, (size_t)room - 3));
        text_add(&given, "\n");
        return buffer;
    }
    return NULL;
}

static int read_text(struct builder *builder, struct open_source *reading, struct span text,
                     struct buffer *list, struct problem *problem)
{
    struct reader *reader scoped_free = malloc(sizeof *reader);
    if (!reader)
        return problem_set(problem, ENOMEM, "out of memory");
    memset(reader, 0, offsetof(struct reader, line));
    reader->builder = builder;
    reader->reading = reading;
    reader->problem = problem;
    reader->list = list;
    reader->section = SECTION_NONE;
    reader->rest = text;
    if (text.length >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        reader->rest = (struct span){text.data + 3, text.length - 3};

    if (text.length > POLICY_SIZE_LIMIT)
        reader->result =
            problem_set(problem, EFBIG, "larger than %d MiB; shorten it", POLICY_SIZE_LIMIT >> 20);
    if (ini_parse_stream(next_line, reader, on_key, reader) != 0 && reader->result == 0)
        reader->result = problem_set(problem, EINVAL, "cannot be read as INI; check its brackets");
    if (reader->result == 0 || reader->blamed || list)
        return reader->result;
    return open_source_blame(reading, builder, reader->result, problem);
}

int parse_text(struct builder *builder, struct open_source *reading, struct span text,
               struct problem *problem)
{
    return read_text(builder, reading, text, NULL, problem);
}

char *policy_list_statements(const char *text, size_t size, size_t *list_size)
{
    struct buffer list = {0};
    struct problem ignored;
    int result =
        read_text(NULL, &(struct open_source){0}, (struct span){text, size}, &list, &ignored);
    *list_size = list.size;
    buffer_add(&list, "", 1); /* so that an empty list is not NULL */
    if (result == 0 && !list.failed)
        return list.data;
    free(list.data);
    return NULL;
}

static int check_included(int fd, struct open_source *reading, struct problem *problem)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || (reading->includer && !S_ISREG(status.st_mode)))
        return problem_set(problem, EINVAL, "not a regular file; include a policy file");
    reading->device = (uint64_t)status.st_dev;
    reading->inode = status.st_ino;
    for (const struct open_source *outer = reading->includer; outer; outer = outer->includer)
        if (outer->path && outer->device == reading->device && outer->inode == reading->inode)
            return problem_set(problem, ELOOP, "includes itself; remove this include");
    return 0;
}

/* Stops a little past the limit, for parse_text to refuse. */
static int read_file(struct open_source *reading, struct buffer *content, struct problem *problem)
{
    int waiting = reading->includer ? O_NONBLOCK : 0;
    scoped_fd int fd = open(reading->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | waiting);
    int result = fd < 0 ? 0 : check_included(fd, reading, problem);
    if (result < 0)
        return result;
    ssize_t count = fd < 0 ? -1 : 1;
    while (count > 0 && content->size <= POLICY_SIZE_LIMIT && !content->failed) {
        char chunk[4096];
        count = read(fd, chunk, sizeof chunk);
        buffer_add(content, chunk, count > 0 ? (size_t)count : 0);
    }
    int error = content->failed ? ENOMEM : errno;
    if (count < 0 || content->failed)
        return problem_set(problem, error, "cannot be read: %s; check its name and permissions",
                           strerror(error));
    return 0;
}

static int parse_file(struct builder *builder, struct open_source *reading, struct problem *problem)
{
    struct buffer content = {0};
    int result = read_file(reading, &content, problem);
    if (result < 0)
        open_source_blame(reading, builder, result, problem);
    else
        result = parse_text(builder, reading, (struct span){content.data, content.size}, problem);
    free(content.data);
    return result;
}

int builder_add_text(struct builder *builder, const struct source *source, const char *text,
                     size_t size, struct problem *problem)
{
    struct open_source reading;
    int result = open_source_start(&reading, builder, source, "policy", problem);
    return result < 0 ? result : parse_text(builder, &reading, (struct span){text, size}, problem);
}

int builder_add_file(struct builder *builder, const struct source *source, const char *path,
                     struct problem *problem)
{
    struct open_source reading;
    int result = open_source_start(&reading, builder, source, path, problem);
    reading.path = path;
    return result < 0 ? result : parse_file(builder, &reading, problem);
}
