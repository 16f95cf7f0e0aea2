/* The presets that are compiled in. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#include "preset_texts.h" /* generated: preset_NAME for each presets/NAME.ini */

#include <strings.h>

static const struct preset presets[] = {
    {"system", preset_system, .by_default = true},
    {"secrets", preset_secrets, .by_default = true, .contained = true},
    {"protect", preset_protect, .by_default = true},
    {"undo", preset_undo, .by_default = true},
    {"repository", preset_repository, .contained = true},
    {"jj", preset_jj, .contained = true},
    {"dotenv", preset_dotenv, .selectable = true},
    {"dotenv-masked", preset_dotenv_masked, .selectable = true},
    {"readonly", preset_readonly, .selectable = true},
    {"git", preset_git, .selectable = true},
    {"node", preset_node, .selectable = true},
    {"python", preset_python, .selectable = true},
    {"rust", preset_rust, .selectable = true},
    {"go", preset_go, .selectable = true},
    {"java", preset_java, .selectable = true},
    {"ccache", preset_ccache, .selectable = true},
    {"browser", preset_browser, .selectable = true},
    {"ssh-agent", preset_ssh_agent, .selectable = true},
    {"gpg", preset_gpg, .selectable = true},
    {"github", preset_github, .selectable = true},
    {"terraform", preset_terraform, .selectable = true},
    {"huggingface", preset_huggingface, .selectable = true},
    {"claude", preset_claude, .selectable = true},
    {"codex", preset_codex, .selectable = true},
    {"gemini", preset_gemini, .selectable = true},
    {"opencode", preset_opencode, .selectable = true},
    {"goose", preset_goose, .selectable = true},
    {"crush", preset_crush, .selectable = true},
};

const struct preset *preset_at(size_t index)
{
    return index < COUNT(presets) ? &presets[index] : NULL;
}

static int reject_preset(const char *name, struct problem *problem)
{
    const char *names[COUNT(presets) + 1] = {NULL};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(presets); i++)
        if (presets[i].selectable)
            names[count++] = presets[i].name;
    return spelling_reject("preset", name, names, problem);
}

const struct preset *preset_find(const char *name, bool built_in, struct problem *problem)
{
    for (size_t i = 0; i < COUNT(presets); i++)
        if (strcasecmp(name, presets[i].name) == 0 && (presets[i].selectable || built_in))
            return &presets[i];
    reject_preset(name, problem);
    return NULL;
}
