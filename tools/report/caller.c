/* Reads a caller's arguments, ancestors and calling library. */
#include "tools/report/caller.h"

#include "interpose/system/process.h"
#include "policy/base/scoped.h"

#include <string.h>
#include <sys/param.h>

static size_t trim_arguments(char *buffer, size_t length)
{
    /* A process that renames itself leaves its old arguments as NULs. */
    while (length > 1 && buffer[length - 1] == '\0' && buffer[length - 2] == '\0')
        length--;
    buffer[length] = '\0';
    return length;
}

static size_t read_arguments(pid_t pid, char *buffer, size_t size)
{
    ssize_t length = process_arguments(pid, buffer, size - 1);
    return trim_arguments(buffer, length < 0 ? 0 : MIN((size_t)length, size - 1));
}

static size_t copy_arguments(const struct ancestor *ancestor, char *buffer, size_t size)
{
    size_t length = ancestor->arguments ? MIN(ancestor->length, size - 1) : 0;
    if (length > 0)
        memcpy(buffer, ancestor->arguments, length);
    return trim_arguments(buffer, length);
}

static void name_ancestor(struct caller *caller, size_t index, const char *program)
{
    const char *slash = strrchr(program, '/');
    snprintf(caller->names[index], sizeof caller->names[index], "%.47s",
             slash && slash[1] ? slash + 1 : program);
    caller->chain[index] = caller->names[index];
}

static void split_arguments(struct caller *caller)
{
    size_t count = 0;
    for (size_t at = 0; at < caller->arguments_length && count < CALLER_WORDS; count++) {
        caller->argv[count] = caller->arguments + at;
        at += strlen(caller->argv[count]) + 1;
    }
    caller->argv[count] = NULL;
}

/* An orphan's chain ends at the supervisor, which adopted it. */
static void find_ancestors(struct caller *caller, struct process process, const struct callers *run)
{
    size_t count = 0;
    while (count < CALLER_ANCESTORS && process.pid != run->program && process.parent > 1 &&
           process.parent != run->root && process_find(process.parent, &process) == 0) {
        char program[512];
        read_arguments(process.pid, program, sizeof program);
        name_ancestor(caller, count++, program);
    }
    caller->chain[count] = NULL;
}

static const struct caller *look_up(struct callers *callers, const struct event *event)
{
    struct caller *caller = &callers->recent[event->pid % COUNT(callers->recent)];
    char arguments[sizeof caller->arguments];
    /* Read every time, since a process keeps its id when it runs another program. */
    size_t length = read_arguments(event->pid, arguments, sizeof arguments);
    if (caller->thread != event->pid || caller->arguments_length != length ||
        memcmp(caller->arguments, arguments, length) != 0) {
        struct process process;
        if (process_find(event->pid, &process) < 0)
            process = (struct process){.pid = event->pid};
        *caller =
            (struct caller){.thread = event->pid, .pid = process.pid, .arguments_length = length};
        memcpy(caller->arguments, arguments, length + 1);
        split_arguments(caller);
        find_ancestors(caller, process, callers);
    }
    if (event->outcome != OUTCOME_ALLOW && event->caller != caller->address) {
        caller->address = event->caller;
        if (!event->caller || process_library(caller->pid, event->caller, caller->library,
                                              sizeof caller->library) < 0)
            caller->library[0] = '\0';
    }
    return caller;
}

/* For a caller in a container, or one that has already gone. */
static const struct caller *take_ancestry(struct caller *caller, const struct event *event)
{
    *caller = (struct caller){.pid = event->ancestry[0].pid};
    caller->arguments_length =
        copy_arguments(&event->ancestry[0], caller->arguments, sizeof caller->arguments);
    split_arguments(caller);
    for (size_t i = 1; i < event->ancestry_count && i <= CALLER_ANCESTORS; i++) {
        char program[512];
        copy_arguments(&event->ancestry[i], program, sizeof program);
        name_ancestor(caller, i - 1, program);
    }
    return caller;
}

void callers_identify(struct callers *callers, const struct event *event, struct record *record)
{
    record->library = event->library;
    if (event->pid <= 0 && event->ancestry_count == 0)
        return;
    const struct caller *caller = event->ancestry_count > 0
                                      ? take_ancestry(&callers->recent[0], event)
                                      : look_up(callers, event);
    record->pid = caller->pid;
    record->argv = caller->argv;
    record->chain = caller->chain;
    if (event->caller == caller->address && caller->library[0])
        record->library = caller->library;
}
