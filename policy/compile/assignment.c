/* The grammar of `set = NAME=VALUE` in [env]. In the compiled form, `$$` is a literal `$`. */
#include "policy/compile/builder.h"

#include <ctype.h>
#include <errno.h>

size_t variable_name_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (length > 0 && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

static void add_literal(struct text *pattern, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        text_add_bytes(pattern, bytes[i] == '$' ? "$$" : bytes + i, bytes[i] == '$' ? 2 : 1);
}

/* Returns what is wrong with the value, or NULL. */
static const char *add_value(const struct builder *builder, const char *at, struct text *pattern)
{
    if (*at == '\'')
        return "has single quotes; use double quotes";
    if ((*at == '~' || *at == '.') && at[1] == '/') {
        uint32_t directory = *at++ == '~' ? builder->head.home : builder->head.workspace;
        add_literal(pattern, builder_string(builder, directory),
                    strlen(builder_string(builder, directory)));
    }
    bool quoted = false;
    for (; *at; at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (*at == '$' && !quoted) {
            size_t length = at[1] == '{' ? variable_name_length(at + 2) : 0;
            if (length == 0 || at[2 + length] != '}')
                return "has a '$'; write ${NAME} for a variable, or \\$ for the sign itself";
            text_add_bytes(pattern, at, length + strlen("${}"));
            at += length + strlen("${");
        } else if (*at == '$' && at[1] == '{') {
            return "has ${ in double quotes; end the quotes before a variable, or write \\${";
        } else {
            at += *at == '\\' && at[1] && strchr("\\\"$;#'~.", at[1]);
            add_literal(pattern, at, 1);
        }
    }
    return quoted ? "has a double quote that is never closed; write \\\" for one" : NULL;
}

int assignment_compile(const struct builder *builder, const char *assignment, struct text *pattern,
                       struct problem *problem)
{
    size_t length = variable_name_length(assignment);
    const char *equals = assignment + length + strspn(assignment + length, " \t"), *fault;
    text_add_bytes(pattern, assignment, length);
    text_add(pattern, "=");
    if (length == 0 || *equals != '=')
        fault = "is not NAME=VALUE; write one such as CI=1";
    else if (strncmp(assignment, "CORDON_", strlen("CORDON_")) == 0)
        fault = "names one of Cordon's own variables; choose another name";
    else
        fault = add_value(builder, equals + 1 + strspn(equals + 1, " \t"), pattern);
    return fault ? problem_set(problem, EINVAL, "'%.200s' %s", assignment, fault) : 0;
}
