/* Sets up the proxy that opens TLS, for a run with a secret or an [http] rule. */
#pragma once

#include "interpose/inspector.h"
#include "tools/report/report.h"

/* Sets `*inspector` to NULL if the policy or the platform has no use for one. Starts no process and
 * no thread. The arguments must outlive it. */
int inspector_new(const struct report_settings *settings, struct report *report, char *const *envp,
                  struct inspector **inspector, struct problem *problem);

void inspector_free(struct inspector *inspector);
