/* The settings of git that a command may change, and the comparison of two configurations. */
#include "tools/git/config_change.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"
#include "tools/formats/git_config.h"

#include <limits.h>
#include <string.h>

#define SETTING_LIMIT 5000
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum value_kind {
    VALUE_ANY,
    VALUE_NAME,   /* of a ref, which git and other tools may pass as an argument */
    VALUE_URL,    /* where git fetches and pushes */
    VALUE_REMOTE, /* a remote's name; git takes one that it does not know for a path */
    VALUE_WORD,   /* one of `words` */
};

static const struct {
    const char *names; /* as gitconfig_is takes them, with spaces between */
    enum value_kind kind;
    const char *words;
} harmless[] = {
    {.names = "user.name user.email user.useconfigonly author.name author.email committer.name "
              "committer.email user.signingkey"},
    {"gpg.format", VALUE_WORD, " openpgp ssh x509 "},
    {.names = "branch.*.rebase branch.*.description branch.autosetupmerge branch.autosetuprebase "
              "branch.sort"},
    {"branch.*.merge branch.*.vscode-merge-base branch.*.gh-merge-base remote.*.fetch "
     "submodule.*.branch init.defaultbranch",
     .kind = VALUE_NAME},
    {"branch.*.remote branch.*.pushremote remote.pushdefault checkout.defaultremote",
     .kind = VALUE_REMOTE},
    {"remote.*.url remote.*.pushurl submodule.*.url", .kind = VALUE_URL},
    /* Not promisor or partialclonefilter: with either, any git command may start a fetch. */
    {.names = "remote.*.tagopt remote.*.prune remote.*.prunetags remote.*.skipfetchall "
              "remote.*.followremotehead remote.*.gh-resolved"},
    {.names = "submodule.active submodule.recurse submodule.fetchjobs submodule.*.active "
              "submodule.*.ignore submodule.*.shallow "
              "submodule.*.fetchrecursesubmodules"},
    {"submodule.*.update", VALUE_WORD, " checkout rebase merge none "},
    {.names = "core.filemode core.autocrlf core.eol core.safecrlf core.ignorecase core.symlinks "
              "core.precomposeunicode core.quotepath core.whitespace core.abbrev core.longpaths "
              "core.logallrefupdates core.untrackedcache core.preloadindex core.commentchar "
              "core.sparsecheckout core.sparsecheckoutcone core.commitgraph index.sparse "
              "index.version feature.manyfiles"},
    {"core.repositoryformatversion", VALUE_WORD, " 0 1 "},
    {"core.bare", VALUE_WORD, " false "},
    /* It makes git read config.worktree, which is protected and judged in the same way. */
    {"extensions.worktreeconfig", VALUE_WORD, " true "},
    {.names = "pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune "
              "fetch.prunetags merge.ff merge.conflictstyle merge.renamelimit rebase.autostash "
              "rebase.autosquash rebase.updaterefs rerere.enabled rerere.autoupdate commit.verbose "
              "commit.gpgsign tag.gpgsign tag.sort gc.auto maintenance.auto "
              "diff.renames diff.renamelimit diff.algorithm diff.colormoved log.date log.decorate "
              "status.short status.branch advice.* color.*"},
    {.names = "lfs.repositoryformatversion lfs.*.access lfs.*.locksverify"},
};

struct config {
    struct git_setting *settings; /* each owns its strings */
    size_t count;
};

static char *copy(const char *string)
{
    return string ? string_format("%s", string) : NULL;
}

static void collect(const struct git_setting *setting, void *context)
{
    struct config *config = context;
    if (config->count++ < SETTING_LIMIT)
        config->settings[config->count - 1] =
            (struct git_setting){copy(setting->section), copy(setting->subsection),
                                 copy(setting->key), copy(setting->value)};
}

static void setting_release(const struct git_setting *setting)
{
    const char *strings[] = {setting->section, setting->subsection, setting->key, setting->value};
    for (size_t i = 0; i < COUNT(strings); i++)
        free((char *)strings[i]);
}

static void config_release(struct config *config)
{
    for (size_t i = 0; i < config->count && i < SETTING_LIMIT; i++)
        setting_release(&config->settings[i]);
    free(config->settings);
}

static bool config_read(struct config *config, const char *text)
{
    config->settings = memory_allocate(SETTING_LIMIT, sizeof *config->settings);
    return gitconfig_parse(text, strlen(text), collect, config) == 0 &&
           config->count <= SETTING_LIMIT;
}

static bool same_text(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

static bool same_setting(const struct git_setting *one, const struct git_setting *other)
{
    return same_text(one->section, other->section) && same_text(one->key, other->key) &&
           same_text(one->subsection, other->subsection) && same_text(one->value, other->value);
}

static bool has_setting(const struct config *config, const struct git_setting *setting)
{
    for (size_t i = 0; i < config->count; i++)
        if (same_setting(&config->settings[i], setting))
            return true;
    return false;
}

static bool has_key(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->count; i++)
        if (gitconfig_is(&config->settings[i], name))
            return true;
    return false;
}

static bool has_key_in(const struct config *config, const char *name, const char *subsection)
{
    for (size_t i = 0; i < config->count; i++)
        if (gitconfig_is(&config->settings[i], name) &&
            same_text(config->settings[i].subsection, subsection))
            return true;
    return false;
}

/* Git ignores a remote whose name starts with a slash. */
static bool has_remote(const struct config *config, const char *name)
{
    return name[0] != '/' && has_key_in(config, "remote.*.url", name);
}

static bool has_url(const struct config *config, const char *url)
{
    for (size_t i = 0; i < config->count; i++)
        if (gitconfig_is(&config->settings[i], "remote.*.url") &&
            same_text(config->settings[i].value, url))
            return true;
    return false;
}

/* The remote that the setting describes, or NULL. */
static const char *remote_of(const struct git_setting *setting)
{
    return strcmp(setting->section, "remote") == 0 ? setting->subsection : NULL;
}

/* The row of `harmless` for the setting's name, or -1. */
static int find_row(const struct git_setting *setting)
{
    for (size_t row = 0; row < COUNT(harmless); row++) {
        scoped_free char *names = copy(harmless[row].names);
        for (char *rest = names, *name; (name = strsep(&rest, " "));)
            if (gitconfig_is(setting, name))
                return (int)row;
    }
    return -1;
}

static bool may_write(const struct policy *policy, const char *directory, const char *name)
{
    scoped_free char *path = file_join(directory, name);
    scoped_free char *resolved = file_resolve(path);
    struct request request = {.op = OP_WRITE, .path = resolved};
    return policy_decide(policy_enforced(policy), &request).verdict != VERDICT_DENY;
}

/* Git runs the hooks of a local repository that it pushes to, and tries the name with endings. No
 * directory on the way may be replaceable, or a later command could lead the path elsewhere. */
static bool is_safe_path(const struct policy *policy, const char *url)
{
    static const char *const inside[] = {"hooks/pre-receive", "config", ".git/hooks/pre-receive",
                                         ".git/config"};
    scoped_free char *path = file_join(policy_workspace(policy), url);
    scoped_free char *with_ending = string_format("%s.git", path);
    /* Git decodes a %, and takes all up to a [...] for a host and drops it, even from a path. */
    if (url[0] == '~' || strpbrk(url, "%[") || may_write(policy, with_ending, "config"))
        return false;
    for (size_t i = 0; i < COUNT(inside); i++)
        if (may_write(policy, path, inside[i]))
            return false;
    scoped_free char *walked = file_join(url[0] == '/' ? "/" : policy_workspace(policy), ".");
    scoped_free char *names = copy(url);
    for (char *rest = names, *name; (name = strsep(&rest, "/"));) {
        scoped_free char *parent = file_resolve(walked);
        free(walked);
        walked = file_join(parent, name);
        /* Links there, such as /proc/self/cwd, lead elsewhere for git than for this process. */
        if (path_beneath(walked, "/proc") || path_beneath(walked, "/dev"))
            return false;
        struct request link = {.op = OP_WRITE, .path = walked, .makes_symlink = true};
        if (name[strspn(name, ".")] || strlen(name) > 2)
            if (policy_decide(policy_enforced(policy), &link).verdict != VERDICT_DENY)
                return false;
    }
    return true;
}

/* A transport that git does not have built in is a program, and a host that starts with a dash is
 * an option of ssh. A relative path starts at whichever work tree git runs in, which may be a
 * submodule or a linked one, so only one that a remote has already is accepted. */
static bool is_safe_url(const struct policy *policy, const struct config *old, const char *url)
{
    static const char *const schemes[] = {"https://", "http://", "ssh://", "git://"};
    if (strlen(url) >= PATH_MAX) /* a later run would pass over the setting */
        return false;
    if (strncmp(url, "file:///", strlen("file:///")) == 0)
        return is_safe_path(policy, url + strlen("file://"));
    const char *authority = url;
    for (size_t i = 0; i < COUNT(schemes); i++)
        if (strncmp(url, schemes[i], strlen(schemes[i])) == 0)
            authority += strlen(schemes[i]);
    size_t length = strcspn(authority, authority == url ? ":/" : "/");
    if (authority == url && url[length] != ':')
        return (*url == '/' || has_url(old, url)) && is_safe_path(policy, url);
    if (authority == url && (url[length + 1] == ':' || strncmp(url + length, "://", 3) == 0))
        return false;
    const char *at = memchr(authority, '@', length);
    return length > 0 && strspn(authority, NAME_CHARACTERS "@:[]") >= length &&
           authority[0] != '-' && !(at && at[1] == '-');
}

static bool is_safe_value(const struct policy *policy, const struct config *old,
                          const struct config *new, int row, const char *value)
{
    if (harmless[row].kind == VALUE_ANY || !value)
        return harmless[row].kind == VALUE_ANY;
    if (harmless[row].kind == VALUE_NAME || value[0] == '-')
        return value[0] != '-';
    if (harmless[row].kind == VALUE_WORD) {
        scoped_free char *word = string_format(" %s ", value);
        return !strchr(value, ' ') && strstr(harmless[row].words, word);
    }
    return (harmless[row].kind == VALUE_REMOTE &&
            (strcmp(value, ".") == 0 || has_remote(new, value))) ||
           is_safe_url(policy, old, value);
}

static char *refuse(const char *verb, const struct git_setting *setting, const char *because)
{
    return string_format("it would %s %s%s%.200s.%.200s, %s; run that git command outside the "
                         "sandbox",
                         verb, setting->section, setting->subsection ? "." : "",
                         setting->subsection ? setting->subsection : "", setting->key, because);
}

static const struct git_setting *next_unlisted(const struct config *config, size_t *index)
{
    while (*index < config->count)
        if (find_row(&config->settings[(*index)++]) < 0)
            return &config->settings[*index - 1];
    return NULL;
}

/* Order matters among these, since the last of a key wins and an include acts where it stands. */
static char *compare_unlisted(const struct config *old, const struct config *new)
{
    static const char unknown[] = "which is not known to be harmless: git runs programs that its "
                                  "configuration names";
    for (size_t i = 0, j = 0;;) {
        const struct git_setting *before = next_unlisted(old, &i), *after = next_unlisted(new, &j);
        if (!before && !after)
            return NULL;
        if (before && after && same_setting(before, after))
            continue;
        if (after && !has_setting(old, after))
            return refuse("set", after, unknown);
        bool removed = before && !has_setting(new, before);
        return refuse(removed ? "remove" : "move", removed || !after ? before : after, unknown);
    }
}

static bool is_in_use(const struct config *config, const char *remote)
{
    for (size_t i = 0; i < config->count; i++) {
        int row = find_row(&config->settings[i]);
        if (same_text(remote_of(&config->settings[i]), remote) ||
            (row >= 0 && harmless[row].kind == VALUE_REMOTE &&
             same_text(config->settings[i].value, remote)))
            return true;
    }
    return strcmp(remote, "origin") == 0;
}

static char *compare_listed(const struct policy *policy, const struct config *old,
                            const struct config *new)
{
    for (const struct git_setting *at = new->settings; at < new->settings + new->count; at++) {
        int row = has_setting(old, at) ? -1 : find_row(at);
        if (row < 0)
            continue;
        if (at->subsection && at->subsection[0] == '-')
            return refuse("set", at, "whose name git would take for an option");
        if (remote_of(at) && !has_remote(new, at->subsection))
            return refuse("set", at,
                          "for a remote with no URL, whose name git takes for a directory");
        if (is_safe_value(policy, old, new, row, at->value))
            continue;
        return refuse(
            "set", at,
            harmless[row].kind == VALUE_WORD || harmless[row].kind == VALUE_NAME
                ? "with a value that is not known to be harmless"
                : "to a place that can make git run a program, such as a relative path or a "
                  "repository whose hooks the command may write");
    }
    for (const struct git_setting *at = old->settings; at < old->settings + old->count; at++) {
        if (has_setting(new, at))
            continue;
        if (gitconfig_is(at, "remote.*.url") && !has_remote(new, at->subsection) &&
            is_in_use(new, at->subsection))
            return refuse("remove", at, "after which git would take that name for a directory");
        if (gitconfig_is(at, "submodule.*.url") &&
            !has_key_in(new, "submodule.*.url", at->subsection))
            return refuse("remove", at, "by which a later run finds the submodule to protect it");
        /* An earlier value, or one in another file, would come back into force. */
        if (gitconfig_is(at, "extensions.worktreeconfig") ||
            (gitconfig_is(at, "core.repositoryformatversion") &&
             !has_key(new, "core.repositoryformatversion")))
            return refuse("remove", at, "which decides what else git reads");
    }
    return NULL;
}

/* What core.worktree is for the submodule with this configuration, if its name is its path. */
static char *usual_work_tree(const struct policy *policy, const char *path)
{
    scoped_free char *modules = file_join(policy_workspace(policy), ".git/modules");
    scoped_free char *git_dir = file_parent(path);
    const char *name = path_beneath(git_dir, modules);
    if (!name || !name[0] || strcmp(strrchr(path, '/'), "/config") != 0)
        return NULL;
    char *value = string_format("../..%s", name);
    for (const char *slash = name; slash; slash = strchr(slash + 1, '/')) {
        scoped_free char *shorter = value;
        value = string_format("../%s", shorter);
    }
    return value;
}

/* `git submodule deinit` unsets core.worktree, and the next `update --init` sets it again. */
static void drop_usual_work_tree(const struct policy *policy, const char *path,
                                 const struct config *old, struct config *new)
{
    scoped_free char *usual = has_key(old, "core.worktree") ? NULL : usual_work_tree(policy, path);
    for (size_t i = 0; usual && i < new->count; i++) {
        struct git_setting *setting = &new->settings[i];
        if (gitconfig_is(setting, "core.worktree") && same_text(setting->value, usual)) {
            setting_release(setting);
            memmove(setting, setting + 1, (--new->count - i) * sizeof *setting);
            return;
        }
    }
}

char *config_change_judge(const struct policy *policy, const char *path, const char *old,
                          const char *new)
{
    __attribute__((cleanup(config_release))) struct config before = {0}, after = {0};
    if (!config_read(&before, old) || !config_read(&after, new))
        return string_format("git would reject the file, or it has more than %d settings",
                             SETTING_LIMIT);
    drop_usual_work_tree(policy, path, &before, &after);
    return compare_unlisted(&before, &after) ?: compare_listed(policy, &before, &after);
}
