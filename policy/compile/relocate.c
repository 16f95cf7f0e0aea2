/* Follows the environment variables that move a tool's files away from where a preset names them.
 */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"

#define MOVED_ROOM (4 * PATH_ROOM + 256) /* any byte of a path may be spelled \xNN */

static const struct relocation {
    const char *usual; /* as the presets spell it */
    const char *variable;
    const char *suffix; /* what the tool appends to the variable's value, if anything */
    bool is_list;       /* of paths, parted by colons */
    bool absolute_only; /* the tool ignores any other value */
} relocations[] = {
    {"~/.cache", "XDG_CACHE_HOME", .absolute_only = true},
    {"~/.config", "XDG_CONFIG_HOME", .absolute_only = true},
    {"~/.local/share", "XDG_DATA_HOME", .absolute_only = true},
    {"~/.local/state", "XDG_STATE_HOME", .absolute_only = true},

    {"~/.claude", .variable = "CLAUDE_CONFIG_DIR"},
    {"~/.claude.json", "CLAUDE_CONFIG_DIR", .suffix = "/.claude.json"},
    {"~/.codex", .variable = "CODEX_HOME"},
    {"~/.gemini", "GEMINI_CLI_HOME", .suffix = "/.gemini"},
    {"~/.copilot", .variable = "COPILOT_HOME"},
    {"~/.config/opencode", .variable = "OPENCODE_CONFIG_DIR"},
    {"~/.config/opencode", .variable = "OPENCODE_CONFIG"},
    {"~/.config/crush", .variable = "CRUSH_GLOBAL_CONFIG"},
    {"~/.local/share/crush", .variable = "CRUSH_GLOBAL_DATA"},
    {"~/.config/goose", "GOOSE_PATH_ROOT", .suffix = "/config"},
    {"~/.config/goose/settings.json", "GOOSE_PATH_ROOT", .suffix = "/.config/goose/settings.json"},
    {"~/.agents", "GOOSE_PATH_ROOT", .suffix = "/.agents"},
    {"~/.local/share/goose", "GOOSE_PATH_ROOT", .suffix = "/data"},
    {"~/.local/state/goose", "GOOSE_PATH_ROOT", .suffix = "/state"},

    {"~/.gnupg", .variable = "GNUPGHOME"},
    {"unix:~/.gnupg", .variable = "GNUPGHOME"},
    {"unix:~/.ssh/agent.sock", .variable = "SSH_AUTH_SOCK"},
    {"~/.cache/ccache", .variable = "CCACHE_DIR"},
    {"~/.password-store", .variable = "PASSWORD_STORE_DIR"},
    {"~/.config/sops/age", .variable = "SOPS_AGE_KEY_FILE"},
    {"~/.netrc", .variable = "NETRC"},
    {"~/.pgpass", .variable = "PGPASSFILE"},
    {"~/.config/gh", .variable = "GH_CONFIG_DIR"},
    {"~/.config/glab-cli", .variable = "GLAB_CONFIG_DIR"},
    {"~/.aws", .variable = "AWS_SHARED_CREDENTIALS_FILE"},
    {"~/.aws", .variable = "AWS_CONFIG_FILE"},
    {"~/.azure", .variable = "AZURE_CONFIG_DIR"},
    {"~/.config/gcloud", .variable = "CLOUDSDK_CONFIG"},
    {"~/.config/gcloud", .variable = "GOOGLE_APPLICATION_CREDENTIALS"},
    {"~/.config/rclone", .variable = "RCLONE_CONFIG"},
    {"~/.terraformrc", .variable = "TF_CLI_CONFIG_FILE"},
    {"~/.kube", "KUBECONFIG", .is_list = true},
    {"~/.docker", .variable = "DOCKER_CONFIG"},
    {"~/.config/containers/auth.json", .variable = "REGISTRY_AUTH_FILE"},
    {"~/.config/containers/auth.json", "XDG_RUNTIME_DIR", .suffix = "/containers/auth.json",
     .absolute_only = true},
    {"~/.npmrc", .variable = "NPM_CONFIG_USERCONFIG"},
    {"~/.npmrc", .variable = "npm_config_userconfig"},
    {"~/.cargo", .variable = "CARGO_HOME"},
    {"~/.gradle", .variable = "GRADLE_USER_HOME"},
    {"~/.config/pypoetry", .variable = "POETRY_CONFIG_DIR"},
    {"~/.cache/huggingface", .variable = "HF_HOME"},
    {"~/.cache/huggingface/token", .variable = "HF_TOKEN_PATH"},

    {"~/.bash_history", .variable = "HISTFILE"},
    {"~/.python_history", .variable = "PYTHON_HISTORY"},
    {"~/.node_repl_history", .variable = "NODE_REPL_HISTORY"},
    {"~/.psql_history", .variable = "PSQL_HISTORY"},
    {"~/.mysql_history", .variable = "MYSQL_HISTFILE"},
    {"~/.zsh_history", "ZDOTDIR", .suffix = "/.zsh_history"},
    {"~/.zshrc", "ZDOTDIR", .suffix = "/.zshrc"},
    {"~/.zshenv", "ZDOTDIR", .suffix = "/.zshenv"},
    {"~/.zprofile", "ZDOTDIR", .suffix = "/.zprofile"},
    {"~/.zlogin", "ZDOTDIR", .suffix = "/.zlogin"},
    {"~/.zlogout", "ZDOTDIR", .suffix = "/.zlogout"},
    {"~/.gitconfig", .variable = "GIT_CONFIG_GLOBAL"},
};

_Static_assert(COUNT(relocations) <= 64, "relocate_find has one bit for each row");

uint64_t relocate_find(void)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < COUNT(relocations); i++)
        rows |= (uint64_t)(getenv(relocations[i].variable) != NULL) << i;
    return rows;
}

/* A device or a descriptor, as in HISTFILE=/dev/null, switches a file off and does not move it. */
static bool is_file_name(const char *path)
{
    return *path && !path_beneath(path, "/proc") &&
           (!path_beneath(path, "/dev") || path_beneath(path, "/dev/shm"));
}

static void add_moved(const struct builder *builder, const struct relocation *row, const char *path,
                      const char *rest, struct buffer *targets)
{
    if (!is_file_name(path) || (row->absolute_only && path[0] != '/'))
        return;
    char whole_buffer[PATH_ROOM], buffer[MOVED_ROOM];
    struct text whole = text_start(whole_buffer, sizeof whole_buffer);
    if (path_beneath(path, "~")) {
        text_add(&whole, builder_string(builder, builder->head.home));
        path++;
    } else if (path[0] != '/') {
        text_add(&whole, builder_string(builder, builder->head.cwd));
        text_add(&whole, "/");
    }
    text_add(&whole, path);
    text_add(&whole, row->suffix ? row->suffix : "");
    if (whole.overflowed) /* no file can be opened by such a name */
        return;
    struct text moved = text_start(buffer, sizeof buffer);
    text_add_bytes(&moved, row->usual, strcspn(row->usual, "~"));
    target_spell(&moved, whole.data, false);
    text_add(&moved, rest);
    buffer_add(targets, moved.data, moved.length + 1);
}

void relocate_target(const struct builder *builder, uint64_t rows, const char *target,
                     struct buffer *targets)
{
    for (; rows && (target[0] == '~' || strncmp(target, "unix:~", 6) == 0); rows &= rows - 1) {
        const struct relocation *row = &relocations[__builtin_ctzll(rows)];
        const char *rest = path_beneath(target, row->usual);
        /* ~/.claude.json.* moves with ~/.claude.json, but not with ~/.claude. */
        size_t length = strlen(row->usual);
        if (!rest && strncmp(target, row->usual, length) == 0 && !strcmp(target + length, ".*"))
            rest = target + length;
        const char *value = rest ? getenv(row->variable) : NULL;
        if (!value)
            continue;
        scoped_free char *copy = strdup(value);
        targets->failed |= !copy;
        for (char *list = copy, *path; (path = strsep(&list, row->is_list ? ":" : ""));)
            add_moved(builder, row, path, rest, targets);
    }
}
