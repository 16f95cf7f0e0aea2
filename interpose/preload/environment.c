/* Reads variables from an environment, without libc's getenv. */
#include "interpose/preload/preload.h"

#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

char *const *preload_own_environment(void)
{
    return environ;
}

const char *preload_entry_value(const char *entry, const char *name)
{
    for (; *name && *name != '='; name++, entry++)
        if (*entry != *name)
            return NULL;
    return *entry == '=' ? entry + 1 : NULL;
}

const char *preload_variable(char *const *envp, const char *name)
{
    const char *value = NULL;
    for (; envp && *envp && !value; envp++)
        value = preload_entry_value(*envp, name);
    return value;
}
