/* Recognises the words of the policy language, and guesses what a mistyped one meant. */
#include "policy/compile/spelling.h"

#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <string.h>
#include <strings.h>

#define WORD_LIMIT 40

/* What other sandboxes call the same things. */
static const char *const synonyms[][2] = {
    {"network", "connect"}, {"net", "connect"},     {"hosts", "connect"}, {"bind", "listen"},
    {"execute", "exec"},    {"commands", "exec"},   {"run", "exec"},      {"environment", "env"},
    {"remove", "delete"},   {"unlink", "delete"},   {"block", "deny"},    {"forbid", "deny"},
    {"denied", "deny"},     {"permit", "allow"},    {"prompt", "ask"},    {"preset", "include"},
    {"presets", "include"}, {"image", "container"}, {"npm", "node"},      {"nodejs", "node"},
    {"pip", "python"},      {"cargo", "rust"},      {"golang", "go"},     {"maven", "java"},
    {"gradle", "java"},     {"soft", "audit"},
};

int spelling_find(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(word, choices[i]) == 0)
            return i;
    return -1;
}

static size_t least(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* Counts insertions, deletions, changes and swaps of neighbours. */
static size_t distance(const char *word, const char *choice)
{
    size_t rows = least(strlen(word), WORD_LIMIT), columns = least(strlen(choice), WORD_LIMIT);
    size_t cost[WORD_LIMIT + 1][WORD_LIMIT + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (i == 0 || j == 0)
                continue;
            size_t change = cost[i - 1][j - 1] + ((word[i - 1] | 0x20) != choice[j - 1]);
            cost[i][j] = least(change, least(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && word[i - 1] == choice[j - 2] && word[i - 2] == choice[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *spelling_nearest(const char *word, const char *const *choices)
{
    for (size_t i = 0; i < COUNT(synonyms); i++)
        if (strcasecmp(word, synonyms[i][0]) == 0 && spelling_find(synonyms[i][1], choices) >= 0)
            return synonyms[i][1];
    const char *best = NULL;
    size_t bound = strlen(word) > 4 ? 3 : 2;
    for (; *choices; choices++) {
        size_t cost = distance(word, *choices);
        if (cost < bound) {
            bound = cost;
            best = *choices;
        }
    }
    return best;
}

int spelling_reject(const char *kind, const char *word, const char *const *choices,
                    struct problem *problem)
{
    const char *guess = spelling_nearest(word, choices);
    if (guess)
        return problem_set(problem, EINVAL, "unknown %s '%.60s'; did you mean '%s'?", kind, word,
                           guess);
    char buffer[256];
    struct text list = text_start(buffer, sizeof buffer);
    for (size_t i = 0; choices[i]; i++) {
        text_add(&list, i == 0 ? "" : choices[i + 1] ? ", " : " or ");
        text_add(&list, choices[i]);
    }
    return problem_set(problem, EINVAL, "unknown %s '%.60s'; use %s", kind, word, buffer);
}
