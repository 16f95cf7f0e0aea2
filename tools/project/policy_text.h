/* Edits the text of a policy file, leaving every other byte as it was. */
#pragma once

#include "tools/project/trust.h"

/* Adds nothing if the rule is there, and no later line has another verdict for its target. */
void policy_text_add(struct content *content, const struct new_rule *rule);

/* Takes out each line that means `rule`, however it is spelled, or a name from `include`. Returns
 * how many, or -errno. `path` is the file's. */
int policy_text_remove(const struct project *project, const char *path, struct content *content,
                       const struct new_rule *rule, struct problem *problem);
