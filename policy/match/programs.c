/* Judges a command by the rules of [exec]. */
#include "policy/match/judge.h"

#define TRIED_SLOTS 64

struct trial {
    const struct hearing *hearing;
    bool may_allow; /* the name being tried is the program's own, and not just its argv[0] */
    struct standing best;
    int tried[TRIED_SLOTS]; /* a cache of rule numbers, plus one */
};

/* Returns the rule's number of words if its arguments match, or else 0. */
static unsigned match_arguments(struct span words, const char *const *argv, bool leading)
{
    const char *const *argument = argv && argv[0] ? argv + 1 : (const char *const[]){NULL};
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

static void try_rule(void *context, struct standing standing)
{
    struct trial *trial = context;
    const struct hearing *hearing = trial->hearing;
    const struct policy *policy = hearing->policy;
    const struct stored_rule *rule = block_rule(policy, standing.rule);
    bool allows = rule->verdict == VERDICT_ALLOW;
    if (allows && !trial->may_allow)
        return;
    /* Many arguments can lead to one rule, and trying it reads them all. */
    int *tried = &trial->tried[standing.rule % TRIED_SLOTS];
    if (*tried == standing.rule + 1)
        return;
    *tried = standing.rule + 1;
    standing.literals = 0;
    standing.depth = match_arguments(span_of(block_string(policy, rule->pattern)),
                                     hearing->request->argv, allows);
    if (standing.depth == 0)
        return;
    if (hearing->witness)
        hearing->witness->saw(hearing->witness->context, standing);
    if (standing.depth > trial->best.depth ||
        (standing.depth == trial->best.depth &&
         block_order(policy, standing.rule) > block_order(policy, trial->best.rule)))
        trial->best = standing;
}

/* A denial that the walk had no room to follow applies whatever the arguments are. */
static void note_overflow(struct trial *trial, const struct walk *walk)
{
    if (walk->forced != RULE_NONE)
        trial->best = (struct standing){.rule = walk->forced, .depth = UINT32_MAX};
}

static void try_program(struct trial *trial, const char *program, bool may_allow)
{
    if (!program)
        return;
    const struct hearing *hearing = trial->hearing;
    struct witness witness = {try_rule, trial};
    struct walk walk;
    const char *slash = strrchr(program, '/');
    trial->may_allow = may_allow;

    walk_start(&walk, hearing->policy, hearing->group, OP_EXEC, TREE_NAMES, &witness);
    walk_step(&walk, span_of(slash ? slash + 1 : program));
    note_overflow(trial, &walk);
    /* A rule with arguments is indexed by one of them, which may stand anywhere in the command. */
    const char *const *argv = hearing->request->argv;
    for (size_t i = 1; walk.count > 0 && argv && argv[0] && argv[i]; i++) {
        struct walk by_argument = walk;
        walk_step(&by_argument, span_of(argv[i]));
    }
    if (program[0] != '/')
        return;
    walk_start(&walk, hearing->policy, hearing->group, OP_EXEC, TREE_PATHS, &witness);
    walk_path(&walk, program);
    note_overflow(trial, &walk);
}

struct finding judge_program(const struct hearing *hearing)
{
    const struct request *request = hearing->request;
    struct trial trial = {.hearing = hearing, .best.rule = RULE_NONE};
    try_program(&trial, request->path, true);
    /* `/usr/bin/../../tmp/x` is not beneath /usr/bin, so only its name counts. */
    const char *invoked = request->invoked;
    if (invoked && strstr(invoked, "/../"))
        invoked = strrchr(invoked, '/') + 1;
    try_program(&trial, invoked, true);
    if (request->argv)
        try_program(&trial, request->argv[0], !request->path && !request->invoked);
    return finding_of(hearing->policy, trial.best.rule, VERDICT_ALLOW);
}
