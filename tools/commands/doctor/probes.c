/* The hook table and the list of direct system calls, as data. */
#include "tools/commands/doctor/probes.h"

#include "policy/base/scoped.h"

#ifdef __linux__
#include <sys/syscall.h>
#endif

static const struct probe hooked[] = {
#define HOOK(name, family, signature) {#name, FAMILY_##family, signature, 0},
#include "interpose/preload/table.def"
    {0},
};

static const struct probe direct[] = {
#ifdef __linux__
#define DIRECT(name, family, signature) {#name, FAMILY_##family, signature, SYS_##name},
#include "tools/commands/doctor/direct.def"
#endif
    {0},
};

const struct probe *probe_at(enum way way, size_t index)
{
    if (way == WAY_HOOK)
        return index + 1 < COUNT(hooked) ? &hooked[index] : NULL;
    return index + 1 < COUNT(direct) ? &direct[index] : NULL;
}

const char *probe_way_name(enum way way)
{
    static const char *const names[WAY_COUNT] = {"hook", "direct", "forged"};
    return names[way];
}
