/* Recognises the made-up part of a temporary name, such as a process id or mkstemp's letters. */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/commands/learn/learn.h"

#include <fnmatch.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define RANDOM_LENGTH 6 /* what mkstemp makes up */
#define STEM_LENGTH 3   /* of fixed characters, without which a pattern would match anything */

static bool has_any(const char *word, size_t length, const char *letters)
{
    return strcspn(word, letters) < length;
}

static bool looks_random(const char *word, size_t length, bool temporary)
{
    bool mixed_case = has_any(word + 1, length - 1, UPPER) && has_any(word, length, LOWER);
    return length >= RANDOM_LENGTH && (temporary || mixed_case || has_any(word, length, DIGITS));
}

/* As in tmpk3j_x9qa and sedXk29Qa, where nothing parts the stem from the rest. */
static bool add_glued(struct text *text, const char *word, size_t length, bool temporary)
{
    static const char *const stems[] = {"tmp", "sed"};
    for (size_t i = 0; i < COUNT(stems); i++) {
        size_t stem = strlen(stems[i]);
        if (length > stem && strncmp(word, stems[i], stem) == 0 &&
            strspn(word + stem, DIGITS) < length - stem &&
            looks_random(word + stem, length - stem, temporary)) {
            text_add(text, stems[i]);
            for (size_t rest = stem; rest < length; rest++)
                text_add(text, "?");
            return true;
        }
    }
    return false;
}

/* Adds one of the words between dots and dashes, and returns how much of it is fixed. */
static size_t add_word(struct text *text, const char *word, size_t length, bool first,
                       bool temporary)
{
    size_t stem = length;
    while (stem > 0 && strchr(DIGITS, word[stem - 1]))
        stem--;
    if (add_glued(text, word, length, temporary))
        return STEM_LENGTH;
    bool numbered =
        length - stem >= 3 && strspn(word, LOWER "_") == stem && (first || length != RANDOM_LENGTH);
    if (stem == 0 || numbered) {
        text_add_bytes(text, word, stem);
        text_add(text, "[0-9]*");
        return stem;
    }
    if (!first && looks_random(word, length, temporary)) {
        text_add(text, "*");
        return 0;
    }
    text_add_bytes(text, word, length);
    return length;
}

bool shape_of(const char *name, bool temporary, char shape[SHAPE_SIZE])
{
    if (name[strspn(name, DIGITS LOWER UPPER "._-+@")] != '\0')
        return false;
    struct text text = text_start(shape, SHAPE_SIZE);
    size_t fixed = 0;
    bool first = true;
    for (const char *word = name; *word;) {
        size_t length = strcspn(word, ".-");
        if (length == 0) {
            text_add_bytes(&text, word++, 1);
            continue;
        }
        fixed += add_word(&text, word, length, first, temporary);
        first = false;
        word += length;
    }
    return fixed >= STEM_LENGTH && !text.overflowed && strcmp(shape, name) != 0;
}

static bool is_denied_explicitly(const struct policy *policy, enum op op, const char *directory,
                                 const char *name)
{
    scoped_free char *path = file_join(directory, name);
    struct decision decision = policy_decide(policy, &(struct request){.op = op, .path = path});
    return learn_is_explicit(policy, &decision);
}

/* Tries, for each rule, names that both it and the shape might match. */
bool shape_is_risky(const struct policy *policy, enum op op, const char *path, const char *shape)
{
    scoped_free char *directory = file_parent(path);
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        const char *slash = strrchr(rule.pattern, '/'), *star = strrchr(rule.pattern, '*');
        if (rule.verdict == VERDICT_ALLOW || rule.op != op || !slash || !slash[1])
            continue;
        scoped_free char *joined =
            string_format("%s%s", strrchr(path, '/') + 1, star && star > slash ? star + 1 : "");
        const char *names[] = {slash + 1, joined};
        for (size_t n = 0; n < COUNT(names); n++)
            if (fnmatch(shape, names[n], 0) == 0 &&
                is_denied_explicitly(policy, op, directory, names[n]))
                return true;
    }
    return false;
}

bool learn_is_explicit(const struct policy *policy, const struct decision *decision)
{
    if (decision->verdict == VERDICT_ALLOW || decision->rule == RULE_NONE)
        return false;
    struct rule rule = policy_rule(policy, decision->rule);
    /* `deny = * HOST` is how [http] says that a host takes only what is allowed. */
    bool closes_host = rule.op == OP_HTTP && rule.verdict == VERDICT_DENY && !rule.only_tightens &&
                       rule.pattern[0] == '*' && !strchr(rule.pattern, '/');
    if (closes_host)
        return decision->mandatory;
    return decision->mandatory || (rule.verdict != VERDICT_ALLOW && !rule.fallback);
}
