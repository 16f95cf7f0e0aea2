/* Decides which denials `cordon watch --ask` may put to the user. */
#pragma once

#include "tools/project/project.h"

/* True if the request only lacks an allow, or meets nothing but built-in protections of a file in
 * the workspace. `decision` is the one that was enforced. */
bool offer_is_permitted(const struct policy *policy, const struct request *request,
                        struct decision decision);

/* Whether each path in a record's fix_rules could be offered by itself. A fix covers a whole act,
 * so that for FILE.lock names FILE too, whatever denies it. */
bool offer_permits_fix(const struct project *project, const char *const *fix_rules);
