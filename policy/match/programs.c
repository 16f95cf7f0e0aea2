/* Judges a command by the rules of [exec]. */
#include "policy/match/evaluate.h"

#define TRIED_SLOTS 64

struct trial {
    const struct evaluation *evaluation;
    bool may_allow; /* the name being tried is the program's own, and not just its argv[0] */
    struct ranked_rule best;
    int tried[TRIED_SLOTS]; /* a cache of rule numbers, plus one */
};

/* In `deny = ^git push`, the second word is a subcommand: only options may come before it. */
static bool names_subcommand(const struct policy *policy, const struct stored_rule *rule)
{
    const char *equals = strstr(block_string(policy, rule->text), " = ");
    return equals && equals[strlen(" = ")] == '^';
}

/* Which options take a value is not known, so any may, unless it has one after `=`. */
static bool may_be_option(const char *const *argv, const char *const *argument)
{
    return argument[0][0] == '-' ||
           (argument > argv + 1 && argument[-1][0] == '-' && !strchr(argument[-1], '='));
}

/* Returns the rule's number of words if its arguments match, or else 0. */
static unsigned match_arguments(struct span words, const char *const *argv, bool leading,
                                bool subcommand)
{
    const char *const *argument = argv && argv[0] ? argv + 1 : (const char *const[]){NULL};
    unsigned count = 1;
    for (span_take(&words, ' '); words.data; count++, argument++) {
        struct span word = span_take(&words, ' ');
        for (; *argument && !glob_match(word, span_of(*argument)); argument++)
            if (leading || (subcommand && count == 1 && !may_be_option(argv, argument)))
                return 0;
        if (!*argument)
            return 0;
    }
    return count;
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
    int *tried = &trial->tried[ranked.rule % TRIED_SLOTS];
    if (*tried == ranked.rule + 1)
        return;
    *tried = ranked.rule + 1;
    ranked.literals = 0;
    ranked.depth =
        match_arguments(span_of(block_string(policy, rule->pattern)), evaluation->request->argv,
                        allows, names_subcommand(policy, rule));
    if (ranked.depth == 0)
        return;
    if (evaluation->listener)
        evaluation->listener->saw(evaluation->listener->context, ranked);
    if (ranked.depth > trial->best.depth ||
        (ranked.depth == trial->best.depth &&
         block_order(policy, ranked.rule) > block_order(policy, trial->best.rule)))
        trial->best = ranked;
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
    struct trial trial = {.evaluation = evaluation, .best.rule = RULE_NONE};
    try_program(&trial, request->path, true);
    /* `/usr/bin/../../tmp/x` is not beneath /usr/bin, so only its name counts. */
    const char *invoked = request->invoked;
    if (invoked && strstr(invoked, "/../"))
        invoked = strrchr(invoked, '/') + 1;
    try_program(&trial, invoked, true);
    if (request->argv)
        try_program(&trial, request->argv[0], !request->path && !request->invoked);
    return result_of(evaluation->policy, trial.best.rule, VERDICT_ALLOW);
}
