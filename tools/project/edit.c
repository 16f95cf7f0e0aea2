/* Adds rules to a policy file, leaving every byte that was there as it was. */
#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/import/import.h"
#include "tools/project/trust.h"

#include <string.h>
#include <strings.h>

#define BLANKS " \t\r"

enum { MAX_REASON = 200 };

/* What a file already says about a rule that is to be added. */
struct finding {
    bool present;       /* and no later line has another verdict for its target */
    const char *insert; /* after the last rule of the section's last part; NULL if it has none */
};

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

static const char *skip_bom(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

static const char *next_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at == '\n');
}

/* What follows `word` and then `mark`, with blanks around them; or NULL. */
static const char *after(const char *at, const char *word, char mark)
{
    at = skip_blanks(at);
    if (strncasecmp(at, word, strlen(word)) != 0)
        return NULL;
    at = skip_blanks(at + strlen(word));
    return *at == mark ? skip_blanks(at + 1) : NULL;
}

static bool is_target(const char *value, const char *target, bool in_list)
{
    if (strncmp(value, target, strlen(target)) != 0)
        return false;
    const char *end = value + strlen(target), *next = skip_blanks(end);
    return *next == '\0' || *next == '\n' || (in_list && *next == ',') ||
           (next != end && strchr(";#", *next));
}

static bool has_target(const char *line, const struct new_rule *rule)
{
    bool is_list = strcmp(rule->section, "policy") == 0;
    for (line += strcspn(line, "=\n"); *line == '=' || (is_list && *line == ',');
         line += strcspn(line, ",;#\n")) {
        line = skip_blanks(line + 1);
        if (is_target(line, rule->target, is_list))
            return true;
    }
    return false;
}

static struct finding look_for(const char *text, const struct new_rule *rule)
{
    struct finding finding = {0};
    bool inside = false;
    for (text = skip_bom(text); *text; text = next_line(text)) {
        const char *line = skip_blanks(text);
        if (*line == '[')
            inside = after(line + 1, rule->section, ']');
        if (!inside || strchr(";#\n", *line))
            continue;
        finding.insert = next_line(text);
        if (has_target(line, rule))
            finding.present = after(line, rule->key, '=');
    }
    return finding;
}

static char *write_line(const struct new_rule *rule)
{
    if (!rule->reason || !*rule->reason)
        return string_format("%s = %s", rule->key, rule->target);
    char buffer[MAX_REASON];
    struct text reason = text_start(buffer, sizeof buffer);
    text_add_printable(&reason, rule->reason);
    return string_format("%s = %s  ; %s", rule->key, rule->target, buffer);
}

/* Where the first section starts, with the comments that a blank line ties to it; or NULL. */
static const char *first_section(const char *text)
{
    const char *paragraph = NULL;
    for (text = skip_bom(text); *text; text = next_line(text)) {
        if (*skip_blanks(text) == '[')
            return paragraph ? paragraph : text;
        if (*skip_blanks(text) == '\n')
            paragraph = next_line(text);
    }
    return NULL;
}

static void insert_rule(struct content *content, const struct new_rule *rule)
{
    const char *text = content->data;
    struct finding finding = look_for(text, rule);
    if (finding.present)
        return;
    const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
    /* A new [policy] goes first, so that the file's own rules override a preset's. */
    const char *top =
        !finding.insert && strcmp(rule->section, "policy") == 0 ? first_section(text) : NULL;
    const char *at = finding.insert ? finding.insert : top ? top : text + content->size;
    bool follows_text = !top && at > skip_bom(text);
    scoped_free char *line = write_line(rule);
    scoped_free char *heading =
        string_format("%s[%s]%s", follows_text ? newline : "", rule->section, newline);
    char *edited = string_format(
        "%.*s%s%s%s%s%s%s", (int)(at - text), text, follows_text && at[-1] != '\n' ? newline : "",
        finding.insert ? "" : heading, line, newline, top ? newline : "", at);
    free(content->data);
    *content = (struct content){edited, strlen(edited)};
}

static int validate(const struct project *project, const char *path, const struct content *content,
                    struct problem *problem)
{
    scoped_free struct policy *policy = NULL;
    return content_compile(project, path, content, &policy, problem);
}

static int check_rules(const struct new_rule *rules, size_t count, struct problem *problem)
{
    for (size_t i = 0; i < count; i++) {
        if (strpbrk(rules[i].target, "\r\n"))
            return problem_set(problem, EINVAL, "%.200s: a rule cannot hold a line break",
                               rules[i].target);
    }
    return 0;
}

/* Through a planted link, an edit meant for one project could land in the user's own policy. */
static int check_destination(const struct project *project, const char *path,
                             struct problem *problem)
{
    scoped_free char *target = file_resolve(path);
    if (path_beneath(target, project->dirs.workspace))
        return 0;
    return problem_set(problem, EPERM,
                       "%s leads out of the workspace and is not trusted; review it with "
                       "'cordon trust' first",
                       path);
}

/* With `accept`, the file and its trust record both change or neither does. */
static int save(const struct project *project, const char *path, bool user, bool accept,
                const struct content *content, struct problem *problem)
{
    scoped_free char *directory = file_parent(path);
    scoped_staged struct staged_file staged = {0};
    scoped_content struct content accepted = {0};
    int error = user ? file_make_directories(directory, 0700) : 0;
    if (!error)
        error = file_stage(path, content->data, content->size, user ? 0600 : 0666, &staged);
    if (!error && accept) {
        trust_recall(project, &accepted);
        if ((error = trust_accept(project, content, problem)))
            return error;
    }
    if (!error)
        error = file_commit(&staged);
    if (error && accepted.data)
        trust_accept(project, &accepted, problem);
    if (error)
        return problem_set(problem, -error, "cannot write %s: %s", path, file_error(error));
    return 0;
}

static int edit(const struct project *project, bool user, const struct new_rule *rules,
                size_t count, struct problem *problem)
{
    const char *path = user ? project->local_file : project->policy_file;
    scoped_free char *own_file = file_join(project->dirs.workspace, PROJECT_FILE);
    scoped_content struct content content;
    int error = content_read(path, &content, problem);
    bool needs_trust = strcmp(path, own_file) == 0;
    bool trusted = !needs_trust || !content.data || trust_holds(project, &content);
    /* Any file that only denies is no wider, so that says nothing of where a link leads. */
    if (!error && needs_trust && content.data && !trust_is_exact(project, &content))
        error = check_destination(project, path, problem);
    if (!content.data)
        content.data = memory_allocate(1, 1);
    if (!error)
        error = validate(project, path, &content, problem);
    if (error)
        return error;

    size_t old_size = content.size;
    for (size_t i = 0; i < count; i++)
        insert_rule(&content, &rules[i]);
    if (content.size == old_size)
        return 0;
    error = validate(project, path, &content, problem);
    if (!error)
        error = save(project, path, user, needs_trust && trusted, &content, problem);
    if (!error && !trusted)
        command_say("%s has changes that you have not accepted, so its allows are ignored until "
                    "you run 'cordon trust'",
                    path);
    return error;
}

int project_add_rules(const struct project *project, bool user, const struct new_rule *rules,
                      size_t count, struct problem *problem)
{
    if (sandbox_is_inside())
        return problem_set(problem, EPERM, "a policy cannot be edited from inside a sandbox");
    if (!user && import_recognises(project->policy_file))
        return problem_set(problem, EINVAL,
                           "%s is another tool's settings; convert it with 'cordon import' first",
                           project->policy_file);
    int error = check_rules(rules, count, problem);
    scoped_fd int lock = error ? error : trust_lock(project, problem);
    return lock < 0 ? lock : edit(project, user, rules, count, problem);
}
