/* Judges a command by the rules of [exec]. */
#include "policy/match/evaluate.h"

#define TRIED_SLOTS 64

struct trial {
    const struct evaluation *evaluation;
    const char *program;
    bool may_allow; /* the name being tried is the program's own, and not just its argv[0] */
    struct ranked_rule best;
    struct ranked_rule whole; /* the latest `^COMMAND$` that matches, which competes for them all */
    int tried[TRIED_SLOTS];   /* a cache of rule numbers, plus one */
};

/* A position in a command that is read as one line, with a space between its words. */
struct cursor {
    const char *at;
    const char *const *arguments; /* those still to come */
};

static const char *const *arguments_of(const char *const *argv)
{
    static const char *const none[] = {NULL};
    return argv && argv[0] ? argv + 1 : none;
}

/* Returns '\0' at the end of the line. */
static char cursor_take(struct cursor *line)
{
    if (*line->at)
        return *line->at++;
    if (!*line->arguments)
        return '\0';
    line->at = *line->arguments++;
    return ' ';
}

/* `*` is the only wildcard. If the only one is the last word, it stands for no arguments too. */
static bool match_line(const char *pattern, struct cursor line)
{
    const char *after_star = NULL;
    struct cursor retry = line;
    for (;;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = line;
            continue;
        }
        char byte = cursor_take(&line);
        if (!byte)
            return !*pattern || (!after_star && span_is(span_of(pattern), " *"));
        pattern += *pattern == '\\';
        if (*pattern == byte) {
            pattern++;
            continue;
        }
        if (!after_star)
            return false;
        cursor_take(&retry);
        line = retry;
        pattern = after_star;
    }
}

/* As match_arguments, for `^COMMAND$`. A lone `*` does not count as a word. */
static unsigned match_whole_command(const char *pattern, const char *program,
                                    const char *const *argv)
{
    const char *start = pattern[0] == '/' ? program : path_last_name(program);
    if (!match_line(pattern, (struct cursor){start, arguments_of(argv)}))
        return 0;
    struct span words = span_of(pattern);
    unsigned count = 1;
    for (span_take(&words, ' '); words.data;)
        count += !span_is(span_take(&words, ' '), "*");
    return count;
}

/* Returns the rule's number of words if its arguments match, or else 0. */
static unsigned match_arguments(struct span words, const char *const *argv, bool leading)
{
    const char *const *argument = arguments_of(argv);
    unsigned count = 1;
    for (span_take(&words, ' '); words.data; count++, argument++) {
        struct span word = span_take(&words, ' ');
        for (; *argument && !glob_match(word, span_of(*argument)); argument++)
            if (leading)
                return 0;
        if (!*argument)
            return 0;
    }
    return count;
}

static bool is_later(const struct policy *policy, int rule, int other)
{
    return other == RULE_NONE || block_order(policy, rule) > block_order(policy, other);
}

static void keep_better(const struct policy *policy, struct ranked_rule *best,
                        struct ranked_rule rival)
{
    if (rival.rule != RULE_NONE &&
        (rival.depth > best->depth ||
         (rival.depth == best->depth && is_later(policy, rival.rule, best->rule))))
        *best = rival;
}

static void try_rule(void *context, struct ranked_rule ranked)
{
    struct trial *trial = context;
    const struct evaluation *evaluation = trial->evaluation;
    const struct policy *policy = evaluation->policy;
    const struct stored_rule *rule = block_rule(policy, ranked.rule);
    bool allows = rule->verdict == VERDICT_ALLOW;
    if (allows && !trial->may_allow)
        return;
    /* Many arguments can lead to one rule, and trying it reads them all. */
    bool whole = rule->flags & RULE_WHOLE_COMMAND;
    int *tried = &trial->tried[ranked.rule % TRIED_SLOTS];
    if (*tried == ranked.rule + 1 && !whole)
        return;
    *tried = ranked.rule + 1;
    const char *pattern = block_string(policy, rule->pattern);
    const char *const *argv = evaluation->request->argv;
    ranked.literals = 0;
    ranked.depth = whole ? match_whole_command(pattern, trial->program, argv)
                         : match_arguments(span_of(pattern), argv, allows);
    if (ranked.depth == 0)
        return;
    if (evaluation->listener)
        evaluation->listener->saw(evaluation->listener->context, ranked);
    if (!whole)
        keep_better(policy, &trial->best, ranked);
    else if (is_later(policy, ranked.rule, trial->whole.rule))
        trial->whole = ranked;
}

/* A denial that the walk had no room to follow applies whatever the arguments are. */
static void note_overflow(struct trial *trial, const struct walk *walk)
{
    if (walk->forced != RULE_NONE)
        trial->best = (struct ranked_rule){.rule = walk->forced, .depth = UINT32_MAX};
}

static void try_program(struct trial *trial, const char *program, bool may_allow)
{
    if (!program)
        return;
    const struct evaluation *evaluation = trial->evaluation;
    struct match_listener listener = {try_rule, trial};
    struct walk walk;
    trial->program = program;
    trial->may_allow = may_allow;

    walk_start(&walk, evaluation->policy, evaluation->group, OP_EXEC, TREE_NAMES, &listener);
    walk_step(&walk, span_of(path_last_name(program)));
    note_overflow(trial, &walk);
    /* A rule with arguments is indexed by one of them, which may stand anywhere in the command. */
    const char *const *argv = evaluation->request->argv;
    for (size_t i = 1; walk.count > 0 && argv && argv[0] && argv[i]; i++) {
        struct walk by_argument = walk;
        walk_step(&by_argument, span_of(argv[i]));
    }
    if (program[0] != '/')
        return;
    walk_start(&walk, evaluation->policy, evaluation->group, OP_EXEC, TREE_PATHS, &listener);
    walk_path(&walk, program);
    note_overflow(trial, &walk);
}

struct group_result match_program(const struct evaluation *evaluation)
{
    const struct request *request = evaluation->request;
    struct trial trial = {
        .evaluation = evaluation, .best.rule = RULE_NONE, .whole.rule = RULE_NONE};
    try_program(&trial, request->path, true);
    /* `/usr/bin/../../tmp/x` is not beneath /usr/bin, so only its name counts. */
    const char *invoked = request->invoked;
    if (invoked && strstr(invoked, "/../"))
        invoked = strrchr(invoked, '/') + 1;
    try_program(&trial, invoked, true);
    if (request->argv)
        try_program(&trial, request->argv[0], !request->path && !request->invoked);
    keep_better(evaluation->policy, &trial.best, trial.whole);
    return result_of(evaluation->policy, trial.best.rule, VERDICT_ALLOW);
}
