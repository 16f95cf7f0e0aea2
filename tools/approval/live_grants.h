/* Decides, while a run goes on, whether a grant allows what its policy does not. */
#pragma once

#include "tools/project/project.h"

/* Thread-safe. */
struct live_grants;

/* Makes no system call. The project must outlive it. */
struct live_grants *live_grants_new(const struct project *project);
void live_grants_free(struct live_grants *grants);

/* Whether the policy, with the grants as they are now, allows a request that it alone does not.
 * A grant for once is used up if it is needed, and then holds for as long as `grants` does. */
bool live_grants_allow(struct live_grants *grants, const struct request *request);

/* Whether some stored grant would allow the request. Uses none up. */
bool live_grants_would_allow(const struct project *project, const struct request *request);

/* Grants a record's fix_rules for the session, or without one for this run. */
void live_grants_add(struct live_grants *grants, const char *const *fix_rules);

/* After "once" for a host's name: lets the connection that follows try each address once. */
void live_grants_follow_name(struct live_grants *grants, const char *const *fix_rules);
