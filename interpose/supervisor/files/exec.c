/*
 * Checks execve. No supervisor can perform it, so an allowed one continues and the kernel reads its
 * arguments again: the floor enforces which files can be run, and [exec] rules only catch mistakes.
 */
#include "interpose/supervisor/files/path_arg.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/supervisor.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>

/* More than the kernel takes under any stack limit. */
#define MAX_ARGV_BYTES (6 * 1024 * 1024)
#define LONGEST_ARGUMENT (32 * 4096)

struct arguments {
    char *text; /* each ends in a NUL */
    const char **list;
};

static void arguments_release(struct arguments *arguments)
{
    free(arguments->text);
    free(arguments->list);
}

/* Returns how many there are. */
static long read_strings(const struct call *call, uint64_t address, struct arguments *arguments)
{
    size_t used = 0, room = 0;
    for (long count = 0;; count++, address += sizeof(uint64_t)) {
        uint64_t pointer = 0;
        int error = address ? caller_read(call, address, &pointer, sizeof pointer) : 0;
        if (error || !pointer)
            return error ? error : count;
        if (used + (size_t)count * sizeof pointer > MAX_ARGV_BYTES)
            return -E2BIG;
        if (room - used < LONGEST_ARGUMENT) {
            char *grown = realloc(arguments->text, room = 2 * used + LONGEST_ARGUMENT + 4096);
            if (!grown)
                return -ENOMEM;
            arguments->text = grown;
        }
        error = caller_read_string(call, pointer, arguments->text + used, LONGEST_ARGUMENT);
        if (error)
            return error == -ENAMETOOLONG ? -E2BIG : error;
        used += strlen(arguments->text + used) + 1;
    }
}

static int read_arguments(const struct call *call, uint64_t address, struct arguments *arguments)
{
    long count = read_strings(call, address, arguments);
    if (count < 0)
        return (int)count;
    arguments->list = calloc((size_t)count + 2, sizeof *arguments->list);
    if (!arguments->list)
        return -ENOMEM;
    arguments->list[0] = ""; /* as the kernel does for an empty list */
    const char *next = arguments->text;
    for (long i = 0; next && i < count; i++, next += strlen(next) + 1)
        arguments->list[i] = next;
    return 0;
}

static int authorize(const struct call *call, const struct path_arg *arg)
{
    const struct resolved_path *resolved = &arg->resolved;
    const struct policy *policy = call->sandbox->policy;
    const char *const name_only[] = {arg->given, NULL};
    struct request request = {
        .op = OP_EXEC,
        .path = resolved->path[0] == '/' ? resolved->path : NULL,
        .invoked = resolved->link[0] ? resolved->link : NULL,
        .argv = name_only,
    };
    if (!policy_has(policy, TRAIT_LIMITS_EXEC) && !call->sandbox->trace &&
        policy_decide(policy, &request).verdict == VERDICT_ALLOW)
        return 0;
    __attribute__((cleanup(arguments_release))) struct arguments arguments = {0};
    int error = read_arguments(call, call->args[2], &arguments);
    request.argv = arguments.list;
    return error ? error : call_authorize(call, &request, arg->given);
}

long exec_at(struct call *call)
{
    scoped_path_arg struct path_arg arg = PATH_ARG_INIT;
    const struct resolved_path *resolved = &arg.resolved;
    int error = path_arg_resolve(call, (int)call->args[0], call->args[1],
                                 path_arg_flags(call->args[4]), &arg);
    if (error)
        return supervisor_has(call, GATE_EXEC) ? CALL_CONTINUE : error;
    if (!S_ISREG(resolved->status.st_mode))
        return S_ISLNK(resolved->status.st_mode) ? -ELOOP : -EACCES;
    if ((error = path_arg_access(resolved->object, X_OK)) || (error = authorize(call, &arg)))
        return error;

    const struct floor *floor = &call->supervisor->floor;
    if (floor->abi && resolved->path[0] == '/' && !floor_allows(floor, resolved->path, RIGHT_READ))
        return call_refuse(call, EACCES,
                           &(struct refusal){"exec", resolved->path,
                                             "the kernel runs only what the policy allowed reading "
                                             "when the sandbox started; run the command again, or "
                                             "allow reading the program's directory"});
    return CALL_CONTINUE;
}
