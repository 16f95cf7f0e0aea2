/* Decides which denials `cordon watch --ask` may put to the user. */
#pragma once

#include "policy/match/policy.h"

/* True if the request only lacks an allow, or meets nothing but built-in protections of a file in
 * the workspace. `decision` is the one that was enforced. */
bool offer_is_permitted(const struct policy *policy, const struct request *request,
                        struct decision decision);
