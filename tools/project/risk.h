/* Recognises the allow rules that open a credential, the home directory, a container engine, or a
 * way to run code outside the sandbox. It goes by names, so it warns and proves nothing. */
#pragma once

#include "policy/compile/build.h"
#include "tools/command.h"

struct risk {
    const char *effect; /* follows "this" or a rule, as in "this opens the whole home directory" */
    const char *safer;  /* what to do instead, or NULL */
};

/* NULL if none is known. `policy` supplies the built-in denials, and need not contain the rule. */
const struct risk *risk_of_rule(const struct policy *policy, const struct rule *rule);

/* The same for OP=TARGET as typed after --allow. */
const struct risk *risk_of_option(const struct policy *policy, const struct base_dirs *dirs,
                                  const char *option);

/* The targets of a preset's risky rules as a list in words, or NULL. The caller frees it. */
char *risk_list_preset(const struct policy *policy, const struct base_dirs *dirs, const char *name);

/* Each prints a warning if there is a risk, and returns whether there is. */
bool risk_warn_of_option(const struct policy *policy, const struct base_dirs *dirs,
                         const char *option);
bool risk_warn_of_preset(const struct policy *policy, const struct base_dirs *dirs,
                         const char *name);

/* After a warning: whether to add the rules. Asks on a terminal, where the answer may also make
 * them personal, which sets `options->user`. */
bool risk_confirm(struct options *options);
