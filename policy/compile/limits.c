/* Reads the settings of [limits] and of --limit. */
#include "policy/compile/limits.h"

#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include <strings.h>

#define SIZE_UNIT(letter, bits)                                           \
    {letter, UINT64_C(1) << (bits)}, {letter "B", UINT64_C(1) << (bits)}, \
    {                                                                     \
        letter "iB", UINT64_C(1) << (bits)                                \
    }

static const struct unit sizes[] = {{"B", 1},           SIZE_UNIT("K", 10), SIZE_UNIT("M", 20),
                                    SIZE_UNIT("G", 30), SIZE_UNIT("T", 40), {0}};
static const struct unit durations[] = {
    {"ms", 1},      {"s", 1000},    {"sec", 1000},   {"m", 60000},
    {"min", 60000}, {"h", 3600000}, {"d", 86400000}, {0}};
static const struct unit counts[] = {{"", 1}, {0}};

const struct unit *limit_units(enum limit limit)
{
    return limit == LIMIT_TIME ? durations : limit == LIMIT_PROCESSES ? counts : sizes;
}

uint64_t limit_parse(enum limit limit, const char *text)
{
    size_t digits = strspn(text, limit == LIMIT_PROCESSES ? "0123456789" : "0123456789.");
    char *end;
    double number = strtod(text, &end);
    if (digits == 0 || end != text + digits)
        return 0;
    end += strspn(end, " ");
    for (const struct unit *unit = limit_units(limit); unit->name; unit++) {
        double value = number * (double)unit->factor;
        if (strcasecmp(end, unit->name) == 0)
            return value < (double)(UINT64_C(1) << 60) ? (uint64_t)value : 0;
    }
    return 0;
}

static const char *forms_of(enum limit limit)
{
    if (limit == LIMIT_TIME)
        return "a time; write a number above 0 and a unit, such as 90s, 10m or 2h";
    if (limit == LIMIT_PROCESSES)
        return "a count; write a whole number above 0, such as 512";
    return "a size; write a number above 0 and a unit, such as 512K, 256M or 2G";
}

int limits_set(struct builder *builder, const struct stored_rule *source, const char *name,
               const char *text, struct problem *problem)
{
    const char *names[LIMIT_COUNT + 1] = {NULL};
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        names[limit] = limit_name(limit);
    int limit = spelling_find(name, names);
    if (limit < 0)
        return spelling_reject("limit", name, names, problem);
    uint64_t value = limit_parse(limit, text);
    if (!value)
        return problem_set(problem, EINVAL, "'%.80s' is not %s", text, forms_of(limit));

    struct stored_limit *stored = &builder->head.limits[limit];
    bool only_tightens = source->flags & RULE_TIGHTENS;
    /* A lower limit on the journal loses changes and a higher one fills the disk, so both need
     * trust. */
    if (limit >= LIMIT_TIME && (only_tightens || source->layer == LAYER_ADMIN)) {
        if (!stored->ceiling || value < stored->ceiling) {
            stored->ceiling = value;
            stored->ceiling_file = source->file;
        }
    } else if (!only_tightens) {
        stored->value = value;
    }
    return 0;
}

int builder_add_limit(struct builder *builder, const char *option, struct problem *problem)
{
    scoped_free char *name = strndup(option, strcspn(option, "="));
    const char *value = option + strcspn(option, "=");
    int result = name && *value
                     ? limits_set(builder, &(struct stored_rule){.layer = LAYER_OPTIONS}, name,
                                  value + 1, problem)
                     : problem_set(problem, EINVAL, "expected NAME=VALUE, such as time=10m");
    if (result == 0)
        return 0;
    struct problem cause = *problem;
    struct text text = text_start(problem->text, sizeof problem->text);
    text_add(&text, "--limit: ");
    text_add_printable(&text, cause.text);
    return result;
}
