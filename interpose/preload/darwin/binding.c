/* Tells dyld which functions the hooks replace, from the same table as on Linux. */
#include "interpose/preload/hook.h"

#include <dlfcn.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static const struct {
    const void *hook, *original;
} rows[] __attribute__((used, section("__DATA,__interpose,interposing"))) = {
#define HOOK(name, family, signature) {(const void *)hook_##name, (const void *)name},
#include "interpose/preload/table.def"
};

static const char *library;

/* Found at once, as dladdr takes a lock that a hook after fork may not. */
__attribute__((constructor)) static void find_library(void)
{
    Dl_info info;
    if (dladdr(rows, &info))
        library = info.dli_fname;
}

const char *platform_library(void)
{
    return library;
}
