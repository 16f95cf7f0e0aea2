/* Finds the place of a rule in a policy's text. */
#include "tools/project/policy_text.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/typed_rules.h"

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

void policy_text_add(struct content *content, const struct new_rule *rule)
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

static void cut(struct content *content, const char *from, const char *to)
{
    memmove((char *)from, to, strlen(to) + 1);
    content->size -= to - from;
}

/* `value` is the list of an `include` line. */
static bool cut_from_list(struct content *content, const char *line, const char *value,
                          const char *name)
{
    for (const char *item = value, *comma = NULL;; item = skip_blanks(comma + 1)) {
        const char *end = item + strcspn(item, ",;#\n");
        if (is_target(item, name, true)) {
            if (*end == ',')
                cut(content, item, skip_blanks(end + 1));
            else
                cut(content, comma ?: line, comma ? item + strlen(name) : next_line(line));
            return true;
        }
        if (*end != ',')
            return false;
        comma = end;
    }
}

static int remove_include(struct content *content, const struct new_rule *rule)
{
    int count = 0;
    bool inside = false;
    for (const char *text = skip_bom(content->data); *text;) {
        const char *line = skip_blanks(text), *value = after(line, rule->key, '=');
        if (*line == '[')
            inside = after(line + 1, rule->section, ']');
        if (inside && value && cut_from_list(content, text, value, rule->target))
            count++;
        else
            text = next_line(text);
    }
    return count;
}

/* The line of `path` that holds `wanted`, or 0. */
static int find_line(const struct policy *policy, const char *path, const struct rule *wanted)
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        if (!rule.derived && !rule.sets && rule.op == wanted->op &&
            rule.verdict == wanted->verdict && strcmp(rule.file, path) == 0 &&
            strcmp(rule.pattern, wanted->pattern) == 0)
            return (int)rule.line;
    }
    return 0;
}

int policy_text_remove(const struct project *project, const char *path, struct content *content,
                       const struct new_rule *rule, struct problem *problem)
{
    if (strcmp(rule->section, "policy") == 0)
        return remove_include(content, rule);
    scoped_free char *text = typed_rules_text(rule, 1);
    scoped_free struct policy *alone = NULL;
    int error =
        content_compile(project, path, &(struct content){text, strlen(text)}, &alone, problem);
    if (error || policy_rule_count(alone) == 0)
        return error;
    struct rule wanted = policy_rule(alone, 0);
    for (int i = 1; wanted.derived && i < policy_rule_count(alone); i++)
        wanted = policy_rule(alone, i);
    for (int count = 0;; count++) {
        scoped_free struct policy *policy = NULL;
        int line = content_compile(project, path, content, &policy, problem)
                       ?: find_line(policy, path, &wanted);
        if (line <= 0)
            return line ?: count;
        const char *start = skip_bom(content->data);
        while (--line > 0)
            start = next_line(start);
        if (!*start)
            return count;
        cut(content, start, next_line(start));
    }
}
