/* Turns OP=TARGET words, as typed on a command line, into lines for a policy file. */
#pragma once

#include "tools/project/project.h"

#define scoped_typed_rules __attribute__((cleanup(typed_rules_release)))

/* Start it zeroed. */
struct typed_rules {
    struct policy *policy; /* of the words alone, with their paths made absolute */
    struct new_rule *lines;
    size_t count;
};

/* `key` is allow or deny. `words` ends in NULL. Relative paths start at dirs->cwd. */
int typed_rules_read(const struct base_dirs *dirs, const char *key, const char *const *words,
                     struct typed_rules *rules, struct problem *problem);

/* The same for a record's fix_rules, in which `.` is the workspace. */
int typed_rules_read_fix(const struct base_dirs *dirs, const char *const *fix_rules,
                         struct typed_rules *rules, struct problem *problem);

/* Puts `include = NAME` before the rules, and after the presets that were added earlier. */
void typed_rules_add_preset(struct typed_rules *rules, const char *name);

/* The lines as a policy file. The caller frees it. */
char *typed_rules_text(const struct new_rule *lines, size_t count);

void typed_rules_release(struct typed_rules *rules);
