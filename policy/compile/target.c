/* The grammar of targets: checks one as it was written, and turns it into a pattern. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include <ctype.h>
#include <strings.h>

#define NOT_PLAIN "\"\\$'{,|&>;# \t\xc2\xe2\xef" /* first bytes of what unquote looks at */
#define UNIX_PREFIX "unix:"
#define UNIX_LENGTH (sizeof UNIX_PREFIX - 1)

/* One target being compiled. */
struct job {
    const struct builder *builder;
    const struct open_source *reading;
    enum op op;
    const char *target;
    struct text *pattern;
    struct problem *problem;
};

static int reject(const struct job *job, const char *fault)
{
    return problem_set(job->problem, EINVAL, "'%.200s' %s", job->target, fault);
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

static bool starts_with(const char *string, const char *start)
{
    return strncmp(string, start, strlen(start)) == 0;
}

/* What comes with text that is pasted from a page or a word processor. */
static const char *typography_at(const char *at)
{
    uint32_t code;
    if (!text_decode(at, SIZE_MAX, &code))
        return NULL;
    if (code == 0xa0 || (code >= 0x2000 && code <= 0x200b) || code == 0x202f || code == 0xfeff)
        return "has a no-break or invisible space; retype it, or put the target in double quotes";
    if (code == 0x2013 || code == 0x2014 || code == 0x201c || code == 0x201d)
        return "has a typographic dash or quote; retype it, or put the target in double quotes";
    return NULL;
}

/* Habits from the shell and from other formats that would silently match nothing here. */
static const char *slip_at(const struct job *job, const char *at)
{
    bool words = job->op == OP_EXEC;
    const char *next = at + 1;
    switch (*at) {
    case '$':
        return "has a '$', but variables are not expanded; write ~ for the home directory and . "
               "for the workspace, or put the target in double quotes";
    case '\'':
        if (at == job->target || (words && is_blank(at[-1])))
            return "has single quotes; use double quotes";
        return NULL;
    case '{':
        if (next[strcspn(next, ",}")] == ',' && strchr(next, '}'))
            return "has braces, which are not expanded; write a rule for each name, or put the "
                   "target in double quotes";
        return NULL;
    case '|':
    case '&':
    case '>':
        next += *next == *at;
        if (words && (at == job->target || is_blank(at[-1])) && (!*next || is_blank(*next)))
            return "has a shell's operator, but a rule sees one program at a time; write a rule "
                   "for each, or put the word in double quotes";
        return NULL;
    case ';':
    case '#':
        if (is_blank(*next) && at > job->target && !is_blank(at[-1]))
            return "runs on into a reason; put a space before the ; or #, or put the target in "
                   "double quotes";
        return NULL;
    case ',':
    case ' ':
    case '\t':
        if ((*at == ',' && (!*next || is_blank(*next))) ||
            (!words && (*next == '/' || starts_with(next, "./") || starts_with(next, "~/") ||
                        starts_with(next, "**/"))))
            return "looks like a list; write one target a line, or put it in double quotes";
        return NULL;
    default:
        return typography_at(at);
    }
}

/* Takes what follows a backslash: a character, or xNN for any byte. */
static char take_escaped(const char **at)
{
    const char *text = *at;
    if (text[0] != 'x' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
        return *text;
    *at += 2;
    return (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
}

/* Removes the quotes, and every backslash that a glob does not need. */
static int unquote(const struct job *job, struct text *glob)
{
    bool words = job->op == OP_EXEC, quoted = false;
    for (const char *at = job->target; *at; at++) {
        size_t plain = strcspn(at, NOT_PLAIN);
        text_add_bytes(glob, at, plain);
        at += plain;
        if (!*at)
            break;
        const char *slip = quoted ? NULL : slip_at(job, at);
        if (slip)
            return reject(job, slip);
        char byte = *at;
        if (byte == '"') {
            quoted = !quoted;
            continue;
        }
        if (byte == '\\') {
            at++;
            byte = take_escaped(&at);
            if (!byte)
                return reject(job, "has a backslash with no character; write \\\\ for one");
            if (strchr("*?[]\\!^-~", byte) || (words && byte == ' '))
                text_add(glob, "\\");
        } else if (words && quoted && byte == ' ') {
            text_add(glob, "\\");
        } else if (words && !quoted && is_blank(byte)) {
            if (at == job->target || !at[1] || is_blank(at[1]) || !glob->length)
                continue;
            byte = ' ';
        }
        text_add_bytes(glob, &byte, 1);
    }
    return quoted ? reject(job, "has a double quote that is never closed; write \\\" for one") : 0;
}

static int check_glob(const struct job *job, struct span glob)
{
    const char *fault = glob_fault(glob);
    return fault ? reject(job, fault) : 0;
}

static void add_directory(const struct job *job, const char *directory)
{
    while (job->op == OP_EXEC && *directory) {
        if (*directory == ' ')
            text_add(job->pattern, "\\");
        glob_add_escaped(job->pattern, (char[]){*directory++, '\0'});
    }
    glob_add_escaped(job->pattern, directory);
    if (job->pattern->length > 0 && job->pattern->data[job->pattern->length - 1] == '/')
        job->pattern->data[--job->pattern->length] = '\0';
}

/* Writes the directory at which a path starts, and takes from the path what stood for it. */
static int add_anchor(const struct job *job, struct span *path)
{
    const struct builder *builder = job->builder;
    const struct open_source *reading = job->reading;
    struct span rest = *path, first = span_take(&rest, '/');
    if (path->data[0] == '/')
        return 0;
    if (span_is(first, "~")) {
        if (!builder->head.home)
            return reject(job, "starts with ~, but there is no home directory; set HOME");
        add_directory(job, builder_string(builder, builder->head.home));
        *path = rest;
        return 0;
    }
    if (first.data[0] == '~')
        return reject(job, "starts with ~NAME, which is not expanded; write ~/ or the full path");
    bool anchored = span_is(first, ".") || span_is(first, "..") ||
                    (rest.data && (first.data[0] == '.' || span_is(first, "**")));
    int length = (int)(path->length < 200 ? path->length : 200);
    if (first.data[0] == '!' && !reading->command_line)
        return reject(job,
                      "starts with '!', which negates nothing; make an exception with 'allow'");
    if (!anchored && !reading->command_line)
        return problem_set(job->problem, EINVAL,
                           "'%.*s' does not say where it starts; write './%.*s' for the one in "
                           "the workspace, or '**/%.*s' for any beneath it",
                           length, path->data, length, path->data, length, path->data);
    uint32_t usual = reading->command_line ? builder->head.cwd : builder->head.workspace;
    add_directory(job, reading->base ? reading->base : builder_string(builder, usual));
    return 0;
}

static struct span last_component(const struct text *pattern, size_t start)
{
    size_t at = pattern->length;
    while (at > start && pattern->data[at - 1] != '/')
        at--;
    return (struct span){pattern->data + at, pattern->length - at};
}

static void drop_component(struct text *pattern, size_t start)
{
    if (pattern->length > start)
        pattern->length -= last_component(pattern, start).length + 1;
    pattern->data[pattern->length] = '\0';
}

static int add_component(const struct job *job, size_t start, struct span component)
{
    struct text *pattern = job->pattern;
    if (component.length == 0 || span_is(component, ".") ||
        (span_is(component, "**") && span_is(last_component(pattern, start), "**")))
        return 0;
    if (span_is(component, "..")) {
        struct span last = last_component(pattern, start);
        if (glob_shape(last).head < last.length)
            return reject(job, "has '..' after a wildcard; write the path without it");
        drop_component(pattern, start);
        return 0;
    }
    text_add(pattern, "/");
    text_add_bytes(pattern, component.data, component.length);
    return check_glob(job, component);
}

static int compile_path(const struct job *job, struct span path)
{
    struct text *pattern = job->pattern;
    size_t start = pattern->length;
    if (path.length == 0)
        return reject(job, "names no path; write one such as ./build");
    int result = add_anchor(job, &path);
    while (result == 0 && path.data)
        result = add_component(job, start, span_take(&path, '/'));
    if (result < 0)
        return result;
    if (span_is(last_component(pattern, start), "**"))
        drop_component(pattern, start);
    if (pattern->length == start)
        text_add(pattern, "/");
    if (!job->reading->found && (path_beneath(pattern->data + start, "/proc/self") ||
                                 path_beneath(pattern->data + start, "/proc/thread-self")))
        return reject(job, "is a different path in each process; write /proc/* for /proc/self");
    return 0;
}

static int compile_command(const struct job *job, struct span words)
{
    struct span program = span_take(&words, ' ');
    int result;
    if (program.length == 0)
        return reject(job, "names no program; write one such as git push");
    if (memchr(program.data, '/', program.length)) {
        result = compile_path(job, program);
    } else {
        text_add_bytes(job->pattern, program.data, program.length);
        result = job->target[0] == '"' && memchr(program.data, ' ', program.length)
                     ? reject(job, "is quoted as one word, and so names one program; quote each "
                                   "word by itself, or give the program's path")
                     : check_glob(job, program);
    }
    while (result == 0 && words.data) {
        struct span word = span_take(&words, ' ');
        text_add(job->pattern, " ");
        /* The shell will have expanded it in the command. */
        if (job->builder->head.home && (span_is(word, "~") || starts_with(word.data, "~/"))) {
            add_directory(job, builder_string(job->builder, job->builder->head.home));
            word = (struct span){word.data + 1, word.length - 1};
        }
        text_add_bytes(job->pattern, word.data, word.length);
        result = check_glob(job, word);
    }
    return result;
}

static int compile_endpoint(const struct job *job, struct span glob)
{
    if (strncasecmp(glob.data, UNIX_PREFIX, UNIX_LENGTH) == 0) {
        struct span socket = {glob.data + UNIX_LENGTH, glob.length - UNIX_LENGTH};
        text_add(job->pattern, UNIX_PREFIX);
        if (socket.data[0] != '@')
            return compile_path(job, socket);
        text_add(job->pattern, socket.data);
        return check_glob(job, socket);
    }
    struct host_pattern host;
    const char *fault = host_parse(glob.data, &host);
    if (fault)
        return reject(job, fault);
    if (job->op == OP_LISTEN && (host.kind == HOST_NAME || host.kind == HOST_SUFFIX))
        return reject(job, "is a name, but programs listen on addresses; write localhost, an "
                           "address, or 0.0.0.0 for all");
    text_add(job->pattern, glob.data);
    return 0;
}

static int compile_variable(const struct job *job, struct span glob)
{
    if (strpbrk(job->target, "= \t,") && !strpbrk(job->target, "\"\\"))
        return reject(job, "is not one variable's name; write a name alone, such as NPM_TOKEN");
    text_add(job->pattern, glob.data);
    return check_glob(job, glob);
}

bool target_is_whole_command(enum op op, const char *target)
{
    size_t length = strlen(target), backslashes = 0;
    if (op != OP_EXEC || target[0] != '^' || target[length - 1] != '$')
        return false;
    while (target[length - 2 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 0;
}

/* Between the marks only `*` is a wildcard. */
static int compile_whole_command(const struct job *whole)
{
    scoped_free char *inner = strndup(whole->target + 1, strlen(whole->target) - 2);
    if (!inner)
        return problem_set(whole->problem, ENOMEM, "out of memory");
    struct job job = *whole;
    job.target = inner;
    char unquoted_buffer[PATTERN_ROOM], buffer[PATTERN_ROOM];
    struct text unquoted = text_start(unquoted_buffer, sizeof unquoted_buffer);
    struct text words = text_start(buffer, sizeof buffer);
    int result = unquote(&job, &unquoted);
    if (result < 0)
        return result;
    for (const char *at = unquoted.data; *at; at++) {
        if (*at == '?' || *at == '[' || *at == '\\')
            text_add(&words, "\\");
        at += *at == '\\' && at[1];
        text_add_bytes(&words, at, 1);
    }
    job.pattern->overflowed = unquoted.overflowed || words.overflowed;
    return compile_command(&job, span_of(buffer));
}

int target_compile(const struct builder *builder, const struct open_source *reading, enum op op,
                   const char *target, struct text *pattern, struct problem *problem)
{
    static const char *const examples[OP_COUNT] = {
        "~/notes",         "./build",      "./data",    "git push",
        "example.com:443", "0.0.0.0:8080", "NPM_TOKEN", [OP_UNDO] = "./target",
    };
    struct job job = {builder, reading, op, target, pattern, problem};
    if (target_is_whole_command(op, target))
        return compile_whole_command(&job);
    if (op == OP_HTTP)
        return http_compile(target, pattern, problem);
    char buffer[PATTERN_ROOM];
    struct text unquoted = text_start(buffer, sizeof buffer);
    struct span glob = span_of(target);
    if (op == OP_EXEC || strpbrk(target, NOT_PLAIN)) {
        int result = unquote(&job, &unquoted);
        if (result < 0)
            return result;
        pattern->overflowed = unquoted.overflowed;
        glob = span_of(buffer);
    }
    if (glob.length == 0)
        return problem_set(problem, EINVAL, "the rule has no target; write one such as %s",
                           examples[op]);
    if (op == OP_EXEC)
        return compile_command(&job, glob);
    if (op == OP_CONNECT || op == OP_LISTEN)
        return compile_endpoint(&job, glob);
    return op == OP_ENV ? compile_variable(&job, glob) : compile_path(&job, glob);
}

struct span target_path(enum op op, const char *pattern)
{
    if ((op == OP_CONNECT || op == OP_LISTEN) && starts_with(pattern, UNIX_PREFIX))
        pattern += UNIX_LENGTH;
    if (op == OP_ENV || pattern[0] != '/')
        return (struct span){0};
    struct span path = span_of(pattern);
    return op == OP_EXEC ? span_take(&path, ' ') : path;
}

void target_spell(struct text *target, const char *literal, bool one_word)
{
    const struct job job = {.op = one_word ? OP_EXEC : OP_READ, .target = literal};
    for (const char *at = literal; *at;) {
        uint32_t code;
        char character[5] = "";
        size_t length = text_decode(at, SIZE_MAX, &code);
        memcpy(character, at, length ? length : 1);
        /* White space is dropped from the end of a line, and starts a reason before ; or #. */
        if (*at == ' ' && (!at[1] || at[1] == ';' || at[1] == '#')) {
            text_add(target, "\\x20");
        } else {
            if (strchr("*?[\\\"", *at) || (one_word && strchr(" ;#", *at)) ||
                (strchr(";#", *at) && is_blank(at[1])) ||
                (at == literal &&
                 (*at == ';' || *at == '#' || *at == ' ' || (one_word && *at == '~'))) ||
                (text_is_printable(character) && slip_at(&job, at)))
                text_add(target, "\\");
            text_add_printable(target, character);
        }
        at += strlen(character);
    }
}

void target_spell_path(struct text *target, const char *path, const char *workspace,
                       const char *home, bool one_word)
{
    const char *in_home = home && home[0] && home[1] ? path_beneath(path, home) : NULL;
    const char *in_workspace = workspace && workspace[1] ? path_beneath(path, workspace) : NULL;
    if (in_home && in_workspace && strlen(home) >= strlen(workspace))
        in_workspace = NULL;
    const char *rest = in_workspace ? in_workspace : in_home ? in_home : path;
    text_add(target, in_workspace ? "." : in_home ? "~" : "");
    /* Without a slash, a command's first word would be a name. */
    target_spell(target, one_word && !*rest ? "/" : rest, one_word);
}
