/* Follows git's configuration and hooks to the files that they run. */
#include "tools/project/gitprograms.h"

#include "policy/base/file.h"
#include "policy/base/path.h"
#include "policy/base/scoped.h"
#include "tools/project/managers.h"
#include "tools/project/scripts.h"

#include <fnmatch.h>
#include <pwd.h>
#include <string.h>

enum { MAX_INCLUDES = 2048, MAX_INCLUDE_DEPTH = 10, MAX_FILE = 4 << 20 };

/* The settings in git-config(1) whose value is a program or a shell command. */
static const char *const command_settings[] = {
    "alias.*",
    "browser.*.cmd",
    "browser.*.path",
    "core.alternaterefscommand",
    "core.askpass",
    "core.editor",
    "core.fsmonitor",
    "core.gitproxy",
    "core.pager",
    "core.sshcommand",
    "credential.helper",
    "credential.*.helper",
    "diff.external",
    "diff.*.command",
    "diff.*.textconv",
    "difftool.*.cmd",
    "difftool.*.path",
    "filter.*.clean",
    "filter.*.process",
    "filter.*.smudge",
    "gc.recentobjectshook",
    "gpg.program",
    "gpg.*.defaultkeycommand",
    "gpg.*.program",
    "guitool.*.cmd",
    "hook.*.command",
    "imap.tunnel",
    "instaweb.httpd",
    "interactive.difffilter",
    "man.*.cmd",
    "man.*.path",
    "merge.*.driver",
    "mergetool.*.cmd",
    "mergetool.*.path",
    "pager.*",
    "remote.*.receivepack",
    "remote.*.uploadpack",
    "sendemail.*cmd",
    "sendemail.smtpserver",
    "sendemail.*.*cmd",
    "sendemail.*.smtpserver",
    "sequence.editor",
    "submodule.*.update",
    "tar.*.command",
    "trailer.*.cmd",
    "trailer.*.command",
    "uploadpack.packobjectshook",
};

/* A configuration file being read. */
struct config {
    struct layers *layers;
    struct git_reference **list;
    const char *path;
    int depth;
    int *includes;
};

void gitprograms_release(struct git_reference **list)
{
    for (struct git_reference *next; *list; *list = next) {
        next = (*list)->next;
        free(*list);
    }
}

static void remember(const struct config *config, int kind, const char *value)
{
    struct git_reference *reference = memory_allocate(sizeof *reference + strlen(value) + 1, 1);
    reference->next = *config->list;
    reference->kind = kind;
    memcpy(reference->value, value, strlen(value) + 1);
    *config->list = reference;
}

/* Expands ~ and ~user as git does. The result is not resolved, so that its links are protected. */
static char *expand(const struct layers *layers, const char *base, const char *value)
{
    if (value[0] != '~')
        return file_join(base, value);
    int length = strcspn(value, "/");
    scoped_free char *user = string_format("%.*s", length - 1, value + 1);
    const struct passwd *account = *user ? getpwnam(user) : NULL;
    return string_format("%s%s", account ? account->pw_dir : layers->project->dirs.home,
                         value + length);
}

/* The content, to be freed; or NULL if there is none, or on an error. A FIFO or a directory has no
 * content, and cannot be replaced where its name is protected. */
static char *read_file(struct layers *layers, const char *path, size_t *size)
{
    char *text = NULL;
    int error = layers->error ?: file_read(path, MAX_FILE, &text, size);
    if (layers->error || error == -ENODEV || error == -EISDIR)
        return NULL;
    layers->error = error != -EFBIG ? path_check(path, error, layers->problem)
                                    : problem_set(layers->problem, EFBIG,
                                                  "%s is over %d MB, so what it makes git run "
                                                  "cannot be protected; trim or remove it",
                                                  path, MAX_FILE >> 20);
    return text;
}

static void read_config(struct config config);

static void follow_include(const struct config *config, const char *value)
{
    struct layers *layers = config->layers;
    scoped_free char *directory = file_parent(config->path);
    scoped_free char *path = expand(layers, directory, value);
    if (layers->error || strcmp(path, "/dev/null") == 0)
        return;
    if (++*config->includes > MAX_INCLUDES)
        layers->error = problem_set(layers->problem, E2BIG,
                                    "%s leads to more than %d included files, so what git runs "
                                    "cannot be protected; remove some of its includes",
                                    config->path, MAX_INCLUDES);
    layers_deny(layers, OP_WRITE, path, "git reads it as configuration, which can run code");
    struct config included = *config;
    included.path = path;
    /* Git itself gives up on a deeper include. */
    if (++included.depth <= MAX_INCLUDE_DEPTH)
        read_config(included);
}

static bool is_command(const struct git_setting *setting)
{
    if (gitconfig_is(setting, "alias.*") && setting->value[0] != '!')
        return false;
    for (size_t i = 0; i < COUNT(command_settings); i++)
        if (gitconfig_is(setting, command_settings[i]))
            return true;
    return false;
}

static bool is_path(const char *value)
{
    return value && *value && strnlen(value, PATH_MAX) < PATH_MAX;
}

/* Conditions are not evaluated: a command could make one true by changing the branch. */
static void visit_setting(const struct git_setting *setting, void *context)
{
    const struct config *config = context;
    const char *value = setting->value;
    if (value && is_command(setting))
        remember(config, GIT_COMMAND, value + (value[0] == '!'));
    if (!is_path(value))
        return;
    if (gitconfig_is(setting, "include.path") || gitconfig_is(setting, "includeif.*.path"))
        follow_include(config, value);
    else if (gitconfig_is(setting, "core.hookspath"))
        remember(config, GIT_HOOKS_PATH, value);
    else if (gitconfig_is(setting, "init.templatedir"))
        remember(config, GIT_TEMPLATE, value);
    else if (gitconfig_is(setting, "core.worktree"))
        remember(config, GIT_WORK_TREE, value);
    else if (gitconfig_is(setting, "submodule.*.url") && is_path(setting->subsection))
        remember(config, GIT_SUBMODULE, setting->subsection);
}

static void read_config(struct config config)
{
    struct layers *layers = config.layers;
    size_t size;
    scoped_free char *text = read_file(layers, config.path, &size);
    int line = text ? gitconfig_parse(text, size, visit_setting, &config) : 0;
    if (line < 0 && !layers->error)
        layers->error = path_refuse(config.path, line, layers->problem);
    else if (line > 0 && !layers->error)
        layers->error = problem_set(layers->problem, EINVAL,
                                    "%s:%d: not valid git configuration, so what git runs cannot "
                                    "be protected; correct that line in an editor",
                                    config.path, line);
}

void gitprograms_read(struct layers *layers, const char *path, struct git_reference **list)
{
    read_config((struct config){layers, list, path, 0, &(int){0}});
}

/* GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n. */
static void read_environment(struct config *config)
{
    const char *count = getenv("GIT_CONFIG_COUNT");
    for (long i = 0; count && i < strtol(count, NULL, 10); i++) {
        scoped_free char *key_name = string_format("GIT_CONFIG_KEY_%ld", i);
        scoped_free char *value_name = string_format("GIT_CONFIG_VALUE_%ld", i);
        scoped_free char *name = string_format("%s", getenv(key_name) ?: "");
        char *first = strchr(name, '.'), *last = strrchr(name, '.');
        if (!first)
            return;
        for (char *at = name; *at; at++)
            if ((at < first || at > last) && *at >= 'A' && *at <= 'Z')
                *at += 'a' - 'A';
        *first = *last = '\0';
        visit_setting(&(struct git_setting){name, first == last ? NULL : first + 1, last + 1,
                                            getenv(value_name)},
                      config);
    }
}

void gitprograms_read_global(struct layers *layers, struct git_reference **list)
{
    const char *home = layers->project->dirs.home;
    scoped_free char *base = project_base_directory("XDG_CONFIG_HOME", home, ".config");
    scoped_free char *xdg = file_join(base, "git/config"), *user = file_join(home, ".gitconfig");
    gitprograms_read(layers, "/etc/gitconfig", list);
    gitprograms_read(layers, xdg, list);
    gitprograms_read(layers, user, list);

    struct config environment = {layers, list, user, 0, &(int){0}};
    static const char *const variables[] = {"GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"};
    for (size_t i = 0; i < COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && value[0] == '/')
            follow_include(&environment, value);
    }
    read_environment(&environment);
}

static void visit_module(const struct git_setting *setting, void *context)
{
    if (gitconfig_is(setting, "submodule.*.path") && is_path(setting->value))
        remember(context, GIT_SUBMODULE, setting->value);
}

/* A merge conflict makes the file invalid, and must not stop a run. */
void gitprograms_read_modules(struct layers *layers, const char *path, struct git_reference **list)
{
    size_t size;
    scoped_free char *text = read_file(layers, path, &size);
    if (text && gitconfig_parse(text, size, visit_module, &(struct config){.list = list}) < 0)
        layers->error = path_refuse(path, -ENOMEM, layers->problem);
}

/* Hooks are often symlinks to scripts in the work tree, or to a manager's own program. */
static void protect_hook(struct layers *layers, const char *path, const char *tree)
{
    struct stat info = {0};
    layers->error = path_lstat(path, &info, layers->problem);
    bool is_link = S_ISLNK(info.st_mode);
    if (is_link && stat(path, &info) == 0 && S_ISCHR(info.st_mode))
        return;
    if (is_link)
        layers_deny(layers, OP_WRITE, path, "git runs it as a hook");
    size_t size;
    scoped_free char *text = info.st_size <= MAX_FILE ? read_file(layers, path, &size) : NULL;
    if (text)
        managers_protect_named(layers, text, tree);
}

void gitprograms_protect_hooks(struct layers *layers, const char *hooks, const char *tree)
{
    if (layers->error)
        return;
    scoped_dir DIR *listing = opendir(hooks);
    for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));) {
        if (entry->d_name[0] == '.' || fnmatch("*.sample", entry->d_name, 0) == 0)
            continue;
        scoped_free char *path = file_join(hooks, entry->d_name);
        protect_hook(layers, path, tree);
        if (layers->error)
            return;
    }
    layers->error = path_check(hooks, -errno, layers->problem);
}

static void protect_hooks_path(struct layers *layers, const char *value, const char *tree)
{
    scoped_free char *hooks = expand(layers, tree, value);
    for (size_t end = strlen(hooks); end > 1 && hooks[end - 1] == '/'; end--)
        hooks[end - 1] = '\0';
    if (strcmp(hooks, "/dev/null") == 0)
        return;
    layers_deny(layers, OP_WRITE, hooks, "core.hooksPath: git runs hooks from it");
    gitprograms_protect_hooks(layers, hooks, tree);

    /* Husky's hooks in .husky/_ only call the scripts beside that directory. */
    scoped_free char *parent = file_parent(hooks);
    if (strcmp(strrchr(hooks, '/'), "/_") == 0 && strcmp(parent, tree) != 0) {
        layers_deny(layers, OP_WRITE, parent, "git's hooks run the scripts in it");
        gitprograms_protect_hooks(layers, parent, tree);
    }
}

struct script_context {
    struct layers *layers;
    const char *tree;
};

static void protect_script(const char *name, void *context)
{
    const struct script_context *where = context;
    scoped_free char *path = expand(where->layers, where->tree, name);
    if (is_path(path))
        layers_deny(where->layers, OP_WRITE, path, "git's configuration runs it");
}

void gitprograms_protect(struct layers *layers, const struct git_reference *list, const char *tree)
{
    for (; list && !layers->error; list = list->next) {
        if (list->kind == GIT_HOOKS_PATH) {
            protect_hooks_path(layers, list->value, tree);
        } else if (list->kind == GIT_TEMPLATE && strcmp(list->value, "/dev/null") != 0) {
            scoped_free char *path = expand(layers, tree, list->value);
            layers_deny(layers, OP_WRITE, path, "git copies hooks from it into new repositories");
        } else if (list->kind == GIT_COMMAND) {
            scripts_find(list->value, protect_script, &(struct script_context){layers, tree});
            managers_protect_named(layers, list->value, tree);
        }
    }
}
