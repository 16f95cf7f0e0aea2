/* Hooks for compatibility with a program's own seccomp filter, and with AddressSanitizer. */
#include "interpose/preload/hook.h"
#include "interpose/preload/linux/gate.h"

#include <stdarg.h>
#include <stdatomic.h>

/* However a filter is installed, the program first gives up new privileges, nearly always here. */
int hook_prctl(int option, ...)
{
    unsigned long args[4];
    va_list rest;
    va_start(rest, option);
    for (int i = 0; i < 4; i++)
        args[i] = va_arg(rest, unsigned long);
    va_end(rest);
    __typeof__(prctl) *next = NEXT(prctl);
    if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP) {
        sandbox_mode();
        filters_expect_own();
    }
    return next(option, args[0], args[1], args[2], args[3]);
}

void __asan_init(void) __attribute__((weak));

typedef int object_visitor(struct dl_phdr_info *object, size_t size, void *context);

struct visit {
    object_visitor *visitor;
    void *context;
};

static atomic_bool started;

__attribute__((constructor)) static void start(void)
{
    started = true;
}

static int visit_unless_own(struct dl_phdr_info *object, size_t size, void *context)
{
    const struct visit *visit = context;
    return object->dlpi_name == platform_library() ? 0
                                                   : visit->visitor(object, size, visit->context);
}

/* AddressSanitizer refuses to start behind another library, for fear that malloc is hidden. This
 * one hides no allocator, so it hides itself until then. The option that turns the check off
 * would not do: both ASAN_OPTIONS and __asan_default_options belong to the program. */
int hook_dl_iterate_phdr(object_visitor *visitor, void *context)
{
    if (__asan_init && !started)
        return NEXT(dl_iterate_phdr)(visit_unless_own, &(struct visit){visitor, context});
    return NEXT(dl_iterate_phdr)(visitor, context);
}
