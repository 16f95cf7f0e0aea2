/* A run's denials in few lines, for a model, which pays for each one that it reads. */
#pragma once

#include "tools/report/message.h"

/* Whether every denial only lacked an allow. */
bool digest_is_harmless(const struct tally *tally);

/* One line for a command that succeeded. There must have been a denial. */
void digest_add_line(struct formatter *output, struct tally *tally);

/* Whole messages for the gravest causes, in at most `*room` lines, which it reduces. Returns how
 * many targets it explained. */
long long digest_add_messages(struct formatter *output, struct tally *tally,
                              const char *const *command, size_t *room);
