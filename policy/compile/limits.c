/* Reads the settings of [limits] and of --limit. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include <ctype.h>
#include <strings.h>

/* A whole or decimal number with a unit: 512K, 1.5G, 2GB, 2 GiB. */
static bool parse_size(const char *text, uint64_t *size)
{
    static const char units[] = "BKMGT";
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);
    if (digits == 0 || end != text + digits)
        return false;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (!unit || (end[1] && (unit == units ||
                             (strcasecmp(end + 1, "B") != 0 && strcasecmp(end + 1, "iB") != 0))))
        return false;
    number *= (double)(UINT64_C(1) << 10 * (unit - units));
    *size = number < (double)INT64_MAX ? (uint64_t)number : 0;
    return *size > 0;
}

int limits_set(struct builder *builder, bool only_tightens, const char *name, const char *value,
               struct problem *problem)
{
    const char *names[LIMIT_COUNT + 1] = {NULL};
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        names[limit] = limit_name(limit);
    int limit = spelling_find(name, names);
    if (limit < 0)
        return spelling_reject("limit", name, names, problem);
    uint64_t size;
    if (!parse_size(value, &size))
        return problem_set(
            problem, EINVAL,
            "'%.80s' is not a size; write a number above 0 and a unit, such as 512K, "
            "256M or 2G",
            value);
    /* A lower limit loses changes and a higher one fills the disk, so both need trust. */
    if (!only_tightens)
        builder->head.limits[limit] = size;
    return 0;
}

int builder_add_limit(struct builder *builder, const char *option, struct problem *problem)
{
    scoped_free char *name = strndup(option, strcspn(option, "="));
    const char *value = option + strcspn(option, "=");
    int result = name && *value
                     ? limits_set(builder, false, name, value + 1, problem)
                     : problem_set(problem, EINVAL, "expected NAME=VALUE, such as undo-size=4G");
    if (result == 0)
        return 0;
    struct problem cause = *problem;
    struct text text = text_start(problem->text, sizeof problem->text);
    text_add(&text, "--limit: ");
    text_add_printable(&text, cause.text);
    return result;
}
