/* macOS has no supervisor, and so nothing that could keep a program to the proxy. */
#include "tools/inspector/inspector.h"

int inspector_new(const struct report_settings *settings, struct report *report, char *const *envp,
                  struct inspector **inspector, struct problem *problem)
{
    (void)settings, (void)report, (void)envp, (void)problem;
    *inspector = NULL;
    return 0;
}

void inspector_free(struct inspector *inspector)
{
    (void)inspector;
}
