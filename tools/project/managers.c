/* The files that each manager reads. One that is missing counts too, since it could be made. */
#include "tools/project/managers.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"

#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each stem, with each ending, is a file's name. */
static const struct manager {
    const char *const *signs, *const *stems, *const *endings;
} hook_managers[] = {
    {LIST("hook-impl", "pre-commit run", "prek run"), LIST(".pre-commit-config"),
     LIST(".yaml", ".yml")},
    {LIST("prek "), LIST("prek.toml"), LIST("")},
    {LIST("lefthook"),
     LIST("lefthook", ".lefthook", ".config/lefthook", "lefthook-local", ".lefthook-local",
          ".config/lefthook-local"),
     LIST(".yml", ".yaml", ".toml", ".json", ".jsonc")},
    {LIST("lefthook"), LIST(".lefthook", ".lefthook-local"), LIST("")},
    {LIST("overcommit"), LIST(".overcommit.yml", ".local-overcommit.yml", ".git-hooks"), LIST("")},
    {LIST("lint-staged"), LIST(".lintstagedrc", "lint-staged.config"),
     LIST("", ".json", ".yaml", ".yml", ".js", ".cjs", ".mjs", ".ts")},
    {LIST("husky-run"), LIST(".huskyrc", "husky.config"),
     LIST("", ".json", ".yaml", ".yml", ".js", ".cjs")},
};

static const char *const *const mise_files =
    LIST("mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", "mise/config.toml",
         ".mise/config.toml", ".config/mise.toml", ".config/mise");

static bool mentions(const char *text, const char *const *signs)
{
    while (*signs && !strstr(text, *signs))
        signs++;
    return *signs;
}

void managers_protect_named(struct layers *layers, const char *hook, const char *tree)
{
    for (const struct manager *manager = hook_managers;
         manager < hook_managers + COUNT(hook_managers); manager++) {
        if (!mentions(hook, manager->signs))
            continue;
        for (const char *const *stem = manager->stems; *stem; stem++) {
            for (const char *const *ending = manager->endings; *ending; ending++) {
                scoped_free char *path = string_format("%s/%s%s", tree, *stem, *ending);
                layers_deny(layers, OP_WRITE, path, "a git hook runs the commands in it");
            }
        }
    }
}

static bool exists(struct layers *layers, const char *path)
{
    struct stat info = {0};
    if (!layers->error)
        layers->error = path_lstat(path, &info, layers->problem);
    return info.st_mode;
}

bool managers_uses_mise(struct layers *layers)
{
    const char *home = layers->project->dirs.home, *moved = getenv("MISE_STATE_DIR");
    scoped_free char *state = project_base_directory("XDG_STATE_HOME", home, ".local/state");
    scoped_free char *trusted = moved && moved[0] == '/' ? file_join(moved, "trusted-configs")
                                                         : file_join(state, "mise/trusted-configs");
    if (!exists(layers, trusted))
        return getenv("MISE_SHELL") || getenv("MISE_TRUSTED_CONFIG_PATHS");
    layers_deny(layers, OP_WRITE, trusted, "decides what mise runs on entering a directory");
    return true;
}

/* Mise trusts a directory, not the content of its files. Where there is none yet, it asks. */
void managers_protect_mise(struct layers *layers, const char *tree)
{
    bool found = false;
    for (const char *const *name = mise_files; *name && !found; name++) {
        scoped_free char *path = file_join(tree, *name);
        found = exists(layers, path);
    }
    for (const char *const *name = mise_files; *name && found; name++) {
        scoped_free char *path = file_join(tree, *name);
        layers_deny(layers, OP_WRITE, path, "mise runs it on entering the directory");
    }
}
