/* The grammar of [quiet]. A line `OP = TARGET` compiles to the pattern "OP TARGET". */
#include "policy/compile/builder.h"

#include <errno.h>

const char *const quiet_keys[] = {"read",   "write",   "delete", "exec",  "connect",
                                  "listen", "syscall", "socket", "ioctl", "signal",
                                  "trace",  "adjust",  "http",   NULL};

int quiet_compile(const struct builder *builder, const struct open_source *reading, const char *key,
                  const char *target, struct text *pattern, struct problem *problem)
{
    char buffer[PATTERN_ROOM];
    struct text compiled = text_start(buffer, sizeof buffer);
    int op = op_parse(key), result = 0;
    const char *fault = *target ? glob_fault(span_of(target)) : "is empty";
    if (op >= 0 && (op_takes_path(op) || strncmp(target, "unix:", strlen("unix:")) == 0))
        result = target_compile(builder, reading, op, target, &compiled, problem);
    else if (fault)
        result = problem_set(problem, EINVAL,
                             "'%.200s' %s; write the target as the denial shows it", target, fault);
    else
        text_add(&compiled, target);
    text_add(pattern, key);
    text_add(pattern, " ");
    text_add(pattern, buffer);
    pattern->overflowed |= compiled.overflowed;
    return result;
}
