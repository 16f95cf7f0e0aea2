/* Grades an allow rule by the built-in denial that it lifts, or else by the name that it opens. */
#include "tools/project/risk.h"

#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/command.h"
#include "tools/project/removable.h"
#include "tools/project/sample.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#define MATCH_LIMIT 64
#define UNIX_PREFIX "unix:"
#define DO_IT_OUTSIDE "run that one command yourself, outside the sandbox"

static const struct risk credential = {"exposes credentials or personal data to every command",
                                       NULL};
static const struct risk ssh_key = {"exposes a private key to every command",
                                    "load the key with ssh-add, and use --preset ssh-agent"};
static const struct risk gpg_keys = {
    "exposes your gpg keys or settings to every command",
    "start the agent with `gpgconf --launch gpg-agent`, and use --preset gpg"};
static const struct risk github = {
    "exposes your GitHub sign-in to every command",
    "use --preset github: gh and git then use it, and cannot read it"};
static const struct risk git_passwords = {
    "exposes your git passwords to every command",
    "for GitHub, use --preset github; for another host, --secret NAME=HOST"};
static const struct risk token = {
    "exposes a credential to every command",
    "--secret NAME=HOST lets commands use it at that host without seeing it"};
static const struct risk injection = {"lets every command act with your credential at that host",
                                      "limit what it may do there under [http]"};
static const struct risk secret_command = {"runs that command outside the sandbox, as you", NULL};
static const struct risk home = {"opens the whole home directory",
                                 "allow only the file or directory that the command needs"};
static const struct risk engine = {
    "opens a container engine, through which a command can take over the machine", DO_IT_OUTSIDE};
static const struct risk escape = {"lets a command run code outside the sandbox", DO_IT_OUTSIDE};

/* In these patterns, `*` also matches slashes. */
static const struct {
    const char *pattern;
    const struct risk *risk;
} sockets[] = {
    {"*/docker*.sock", &engine},      {"*/podman*.sock", &engine},
    {"*/containerd*.sock", &engine},  {"*/crio.sock", &engine},
    {"*/buildkitd.sock", &engine},    {"*/lxd/*unix.socket", &engine},
    {"*/incus/unix.socket", &engine}, {"*/libvirt-sock", &engine},
    {"/run/user/*/bus", &escape},     {"*/system_bus_socket", &escape},
    {"*/systemd/private", &escape},   {"*/tmux-*/*", &escape},
    {"*/.X11-unix/*", &escape},       {"*/S.gpg-agent", &gpg_keys},
};

/* For a rule that names a directory of sockets, or has a wildcard. */
static const char *const usual_engines[] = {"/run/docker.sock", "/var/run/docker.sock",
                                            "/run/podman/podman.sock"};

/* What is run from outside the workspace, and has no built-in denial since no rule allows it. */
static const char *const programs[] = {
    "/etc", "/usr", "*/bin", "*/sbin", "*.git", "*.git/hooks", "*.git/config",
};

/* By the rule's text, which stays the same where a variable has moved the directory. */
static const struct risk *risk_of_secret(const struct rule *denial)
{
    if (strcmp(denial->text, "deny = ~/.ssh") == 0)
        return &ssh_key;
    if (strcmp(denial->text, "deny = ~/.gnupg") == 0)
        return &gpg_keys;
    if (strcmp(denial->text, "deny = ~/.git-credentials") == 0 ||
        strcmp(denial->text, "deny = ~/.config/git/credentials") == 0)
        return &git_passwords;
    if (denial->op == OP_ENV)
        return &token;
    return strcmp(denial->text, "deny = ~/.config/gh") == 0 ? &github : &credential;
}

static bool is_dotenv_rule(const struct rule *rule)
{
    return strncmp(rule->file, "preset dotenv", strlen("preset dotenv")) == 0;
}

static const struct risk *risk_of_denial(const struct rule *denial)
{
    if (denial->verdict == VERDICT_ALLOW)
        return NULL;
    if (strcmp(denial->file, "built-in secrets") == 0 || is_dotenv_rule(denial))
        return risk_of_secret(denial);
    if (strcmp(denial->file, "built-in protect") == 0 ||
        strcmp(denial->file, "built-in repository") == 0 ||
        strncmp(denial->file, WORKTREE_RULES, strlen(WORKTREE_RULES)) == 0 ||
        strcmp(denial->file, "built-in jj") == 0)
        return denial->op == OP_READ ? &credential : &escape;
    return NULL;
}

/* The longest built-in pattern that matches is the exception, if there is one. */
static const struct risk *lifted_at(const struct policy *policy, const struct request *request,
                                    enum op section)
{
    struct match matches[MATCH_LIMIT];
    size_t count = policy_matches(policy, request, matches, COUNT(matches)), longest = 0;
    const struct risk *risk = NULL;
    for (size_t i = 0; i < count && i < COUNT(matches); i++) {
        struct rule rule = policy_rule(policy, matches[i].rule);
        bool built_in = rule.layer == LAYER_BUILTIN || is_dotenv_rule(&rule);
        if (built_in && rule.op == section && strlen(rule.pattern) > longest) {
            longest = strlen(rule.pattern);
            risk = risk_of_denial(&rule);
        }
    }
    return risk;
}

static const struct risk *lifted_by_wildcard(const struct policy *policy, const struct rule *allow)
{
    for (int i = 0; strpbrk(allow->pattern, "*?[") && i < policy_rule_count(policy); i++) {
        struct rule denial = policy_rule(policy, i);
        const struct risk *risk = denial.op == allow->op ? risk_of_denial(&denial) : NULL;
        if (risk && fnmatch(allow->pattern, denial.pattern, FNM_PATHNAME) == 0)
            return risk;
    }
    return NULL;
}

static const struct risk *risk_of_socket(const struct rule *rule, const char *path)
{
    for (size_t i = 0; i < COUNT(sockets); i++)
        if (fnmatch(sockets[i].pattern, path, 0) == 0)
            return sockets[i].risk;
    const char *pattern = rule->pattern + strlen(UNIX_PREFIX);
    for (size_t i = 0; i < COUNT(usual_engines); i++)
        if (path_beneath(usual_engines[i], path) || fnmatch(pattern, usual_engines[i], 0) == 0)
            return &engine;
    return NULL;
}

static const struct risk *risk_of_writing(const struct policy *policy, const struct rule *rule,
                                          const char *path)
{
    scoped_free char *parent = file_parent(path);
    const char *directory = fnmatch("*/\\*", rule->pattern, 0) == 0 ? parent : path;
    if (path_beneath(policy_home(policy), directory))
        return &home;
    if (rule->op != OP_WRITE || path_beneath(path, policy_workspace(policy)))
        return NULL;
    /* Its configuration can name a program to run. */
    if (fnmatch("*/.gnupg", directory, 0) == 0 || fnmatch("*/.gnupg/*.conf", path, 0) == 0)
        return &gpg_keys;
    for (size_t i = 0; i < COUNT(programs); i++) {
        /* Only a repository itself counts: its objects and references are data. */
        bool with_children = strcmp(programs[i], "*.git") != 0;
        if (fnmatch(programs[i], directory, 0) == 0 ||
            (with_children && fnmatch(programs[i], parent, 0) == 0))
            return &escape;
    }
    return NULL;
}

const struct risk *risk_of_rule(const struct policy *policy, const struct rule *rule)
{
    if (rule->op == OP_SECRET)
        return rule->pattern[strcspn(rule->pattern, " =")] == '=' ? &secret_command : &injection;
    struct parsed_request sample;
    if (rule->verdict != VERDICT_ALLOW || !sample_request(rule, &sample))
        return NULL;
    const struct request *request = &sample.request;
    const struct risk *risk = NULL;
    if (rule->op == OP_CONNECT && request->endpoint.unix_path)
        risk = risk_of_socket(rule, request->endpoint.unix_path);
    else if (rule->op == OP_WRITE || rule->op == OP_DELETE)
        risk = risk_of_writing(policy, rule, request->path);
    risk = risk ?: lifted_at(policy, request, rule->op) ?: lifted_by_wildcard(policy, rule);
    free(sample.storage);
    return risk;
}

/* An option or a preset as a policy of its own, or NULL. */
static struct policy *compile_alone(const struct base_dirs *dirs, const char *option,
                                    const char *preset)
{
    struct problem problem;
    struct policy *policy = NULL;
    struct builder *builder = builder_new(dirs);
    const struct source source = {.layer = LAYER_OPTIONS};
    if (builder && (option ? builder_add_option(builder, "allow", option, &problem)
                           : builder_add_preset(builder, &source, preset, &problem)) == 0)
        builder_finish(builder, &policy, &problem);
    builder_free(builder);
    return policy;
}

const struct risk *risk_of_option(const struct policy *policy, const struct base_dirs *dirs,
                                  const char *option)
{
    scoped_free struct policy *alone = compile_alone(dirs, option, NULL);
    const struct risk *risk = NULL;
    for (int i = 0; alone && !risk && i < policy_rule_count(alone); i++) {
        struct rule rule = policy_rule(alone, i);
        risk = risk_of_rule(policy, &rule);
    }
    return risk;
}

char *risk_list_preset(const struct policy *policy, const struct base_dirs *dirs, const char *name)
{
    scoped_free struct policy *alone = compile_alone(dirs, NULL, name);
    char *list = NULL;
    for (int i = 0; alone && i < policy_rule_count(alone); i++) {
        struct rule rule = policy_rule(alone, i);
        if (rule.derived || !risk_of_rule(policy, &rule))
            continue;
        scoped_free char *target = sample_abbreviate(policy, &rule);
        /* A secret has a rule for each host, and is listed once. */
        if (rule.op == OP_SECRET)
            target[strcspn(target, " =")] = '\0';
        if (rule.op == OP_SECRET && list && strstr(list, target))
            continue;
        scoped_free char *before = list;
        list =
            string_format("%s%s%s %s", before ?: "", before ? ", " : "", op_name(rule.op), target);
    }
    return list;
}

bool risk_warn_of_option(const struct policy *policy, const struct base_dirs *dirs,
                         const char *option)
{
    const struct risk *risk = risk_of_option(policy, dirs, option);
    if (risk)
        command_say("warning: %s %s%s%s", option, risk->effect, risk->safer ? "; safer: " : "",
                    risk->safer ?: "");
    return risk;
}

bool risk_warn_of_preset(const struct policy *policy, const struct base_dirs *dirs,
                         const char *name)
{
    scoped_free char *opens = risk_list_preset(policy, dirs, name);
    if (opens)
        command_say("warning: the preset %s also lifts protections: %s", name, opens);
    return opens != NULL;
}

bool risk_confirm(struct options *options)
{
    char answer[16];
    if (options->yes || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return true;
    fputs(options->user ? "Add it? [y/N] "
                        : "Add it? y: to the project's file, u: only for you [y/u/N] ",
          stderr);
    if (!fgets(answer, sizeof answer, stdin))
        return false;
    bool personal = strcasecmp(answer, "u\n") == 0;
    options->user |= personal;
    return personal || strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0;
}
