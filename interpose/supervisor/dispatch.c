/* Looks each seccomp notification up in the system call table, and runs its handler. */
#include "interpose/backstop/filter/numbers.h"
#include "interpose/protocol.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/net/net.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <linux/audit.h>

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif
#define X32_BIT 0x40000000

#define FIRST_ARGUMENT (INT64_C(1) << 50)
#define ARG(index) (FIRST_ARGUMENT + (index))
#define MAPPED_ARGUMENTS 5

struct row {
    const char *name;
    long (*handler)(struct call *call);
    const int64_t
        *arguments; /* constants and ARG()s for the handler; NULL to take them as they are */
    const char *reason;
    int error;
};

static const struct row rows[] = {
#define PASS(call) [__NR_##call] = {.name = #call},
#define FAIL(call, code) [__NR_##call] = {.name = #call, .error = (code)},
#define REFUSE(call, why) [__NR_##call] = {.name = #call, .reason = (why)},
#define MEDIATE(call, function, passes) [__NR_##call] = {.name = #call, .handler = (function)},
#define MEDIATE_AS(call, function, passes, ...) \
    [__NR_##call] = {.name = #call,             \
                     .handler = (function),     \
                     .arguments = (const int64_t[MAPPED_ARGUMENTS]){__VA_ARGS__}},
#include "interpose/backstop/filter/syscalls.def"
};

static void map_arguments(struct call *call, const struct row *row, const struct seccomp_data *data)
{
    for (size_t i = 0; i < COUNT(call->args); i++) {
        int64_t source =
            row->arguments && i < MAPPED_ARGUMENTS ? row->arguments[i] : ARG((int64_t)i);
        call->args[i] =
            source >= FIRST_ARGUMENT ? data->args[source - FIRST_ARGUMENT] : (uint64_t)source;
    }
    if ((data->args[5] & HOOK_INFO_TAG_MASK) == HOOK_INFO_TAG)
        call->hook_info = data->args[5] & ~HOOK_INFO_TAG_MASK;
}

long dispatch_call(struct call *call, const struct seccomp_data *data)
{
    call->nr = data->nr;
    events_caller = call->tid;
    if (data->arch != NATIVE_ARCH || (data->nr >= 0 && data->nr & X32_BIT)) {
        call->name = "syscall";
        struct refusal refusal = {"syscall", "32-bit", "only 64-bit programs can be confined"};
        return call_refuse(call, ENOSYS, &refusal);
    }
    if ((unsigned)data->nr >= COUNT(rows) || !rows[data->nr].name)
        return -ENOSYS;

    const struct row *row = &rows[data->nr];
    call->name = row->name;
    if (row->reason)
        return call_refuse(call, EPERM, &(struct refusal){"syscall", row->name, row->reason});
    if (!row->handler)
        return row->error ? -row->error : CALL_CONTINUE;
    map_arguments(call, row, data);
    return row->handler(call);
}
