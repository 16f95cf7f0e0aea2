/* `cordon init`: recognises the project, and writes a short policy for it. */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/commands/init/registry.h"
#include "tools/project/trust.h"
#include "tools/project/workspace.h"

#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PYTHON_FILES WORDS("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")

enum { MAX_TEXT = 16 << 10 };

/* The public index serves its files from a second host, which pip knows. */
static const char ask_for_file_host[] =
    "(pip3 install --help || pip install --help) | python3 -c 'import sys\n"
    "from pip._internal.models.index import PyPI\n"
    "if \"default \" + PyPI.simple_url in sys.stdin.read():\n"
    "    print(\"https://\" + PyPI.file_storage_domain)'";

/* GOSUMDB is `off`, or HOST[+KEY] and then an optional URL that replaces the host. */
static const char ask_for_checksum_host[] = "go env GOSUMDB | sed -n -E 's|.* ||p; t; "
                                            "s|^([a-z0-9-]+\\.[a-z0-9.-]+)(\\+.*)?$|https://\\1|p'";

static const struct kind {
    const char *const *markers;
    const char *preset;  /* or NULL */
    const char *manager; /* or NULL */
    struct registry_question question;
    bool optional; /* a second host, which many registries do without */
} kinds[] = {
    {WORDS(".git"), "git", NULL, .question = {0}},
    {WORDS("package.json"), "node", "npm",
     .question = {.argv = WORDS("npm", "config", "get", "registry")}},
    {WORDS("pnpm-lock.yaml"), NULL, "pnpm",
     .question = {.argv = WORDS("pnpm", "config", "get", "registry")}},
    {WORDS("yarn.lock"), NULL, "yarn",
     .question = {.argv = WORDS("yarn", "config", "get", "registry")}},
    /* Only its help shows the index that pip uses when none is configured. */
    {PYTHON_FILES, "python", "pip",
     .question = {.argv = WORDS("sh", "-c", "pip3 install --help || pip install --help"),
                  .after = "--index-url"}},
    {PYTHON_FILES, NULL, "pip", .question = {.argv = WORDS("sh", "-c", ask_for_file_host)},
     .optional = true},
    {WORDS("Cargo.toml"), "rust", "cargo",
     .question = {.argv = WORDS("cargo", "-Zunstable-options", "config", "get", "source")}},
    {WORDS("go.mod", "go.work"), "go", "go", .question = {.argv = WORDS("go", "env", "GOPROXY")}},
    {WORDS("go.mod", "go.work"), NULL, "go",
     .question = {.argv = WORDS("sh", "-c", ask_for_checksum_host)}, .optional = true},
    /* Maven would download a plug-in to answer. */
    {WORDS("pom.xml"), "java", "Maven",
     .question = {.file = ".m2/settings.xml", .after = "<mirror>"}},
    {WORDS("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"), "java",
     NULL, .question = {0}},
};

static const char opening[] =
    "; Cordon's policy for this project, on top of the built-in one: commands may write\n"
    "; here and in /tmp, read all but credentials, and reach only their own servers.\n"
    "; 'cordon check' shows every rule in force. After an edit, run 'cordon trust'.\n";

static const char examples[] = "\n[read]\n"
                               "; deny = **/.env*  ; keeps secrets out of the model's context\n"
                               "\n[write]\n"
                               "; allow = ~/.cache/tool\n"
                               "\n[exec]\n"
                               "; ask = git push\n"
                               "\n[connect]\n"
                               "; allow = *.example.com:443\n";

static bool is_kind(const struct project *project, const struct kind *kind)
{
    for (const char *const *marker = kind->markers; *marker; marker++) {
        if (workspace_has(project->dirs.workspace, *marker))
            return true;
    }
    return false;
}

static void add_presets(const struct project *project, struct text *text)
{
    const char *last = NULL;
    for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        if (!kind->preset || (last && strcmp(last, kind->preset) == 0) || !is_kind(project, kind))
            continue;
        text_add(text, last ? ", " : "\n[policy]\ninclude = ");
        text_add(text, last = kind->preset);
    }
    text_add(text, last ? "\n" : "");
}

struct answers {
    struct text *text;
    const char *manager;
    bool any;
};

static void add_server(const char *server, void *context)
{
    struct answers *answers = context;
    scoped_free char *rule = string_format("\nallow = %s  ;", server);
    scoped_free char *line = string_format("%s %s's registry\n", rule + 1, answers->manager);
    if (!strstr(answers->text->data, rule))
        text_add(answers->text, line);
    answers->any = true;
}

static void add_registries(const struct project *project, struct text *text)
{
    for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        if (!kind->manager || !is_kind(project, kind))
            continue;
        struct answers answers = {text, kind->manager, false};
        registry_ask(project, &kind->question, add_server, &answers);
        scoped_free char *remark = string_format(
            "; %s named no registry: 'cordon audit --dry-run' and 'cordon learn' will find it.\n",
            kind->manager);
        text_add(text, answers.any || kind->optional ? "" : remark);
    }
}

static int refuse_to_overwrite(const struct project *project, struct problem *problem)
{
    return problem_set(problem, EEXIST,
                       "%s exists already; add to it with 'cordon allow', or see what init would "
                       "write with --print",
                       project->policy_file);
}

static int check_place(const struct project *project, struct problem *problem)
{
    const struct base_dirs *dirs = &project->dirs;
    if (workspace_has(dirs->workspace, PROJECT_FILE))
        return refuse_to_overwrite(project, problem);
    if (!dirs->workspace_named && path_beneath(dirs->home, dirs->workspace))
        return problem_set(problem, EINVAL,
                           "%s is too wide for a workspace; change to a project's directory",
                           dirs->workspace);
    return 0;
}

static int install(const struct project *project, const struct content *content,
                   struct problem *problem)
{
    const char *path = project->policy_file;
    scoped_free struct policy *policy = NULL;
    int error = content_compile(project, path, content, &policy, problem);
    scoped_fd int lock = error ? error : trust_lock(project, problem);
    if (lock < 0)
        return lock;
    error = file_create(path, content->data, content->size, 0666);
    if (error == -EEXIST)
        return refuse_to_overwrite(project, problem);
    if (error)
        return problem_set(problem, -error, "cannot write %s: %s", path, file_error(error));
    error = trust_accept(project, content, problem);
    if (error)
        unlink(path);
    return error;
}

/* They say where a command may have left a program. */
static int load_other_layers(struct project *project, struct problem *problem)
{
    char nothing[] = "/dev/null", *own = project->policy_file;
    project->policy_file = nothing;
    int error = project_load_policy(&(struct options){.policy = nothing}, project, problem);
    project->policy_file = own;
    return error;
}

static int init_main(const struct options *options)
{
    struct problem problem;
    scoped_project struct project project = {0};
    if (project_refuse_inside("init", &problem) < 0 ||
        project_find(options, &project, &problem) < 0 ||
        (!options->print && check_place(&project, &problem) < 0) ||
        load_other_layers(&project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);

    char buffer[MAX_TEXT];
    struct text text = text_start(buffer, sizeof buffer);
    text_add(&text, opening);
    add_presets(&project, &text);
    text_add(&text, examples);
    add_registries(&project, &text);
    if (text.overflowed) {
        command_say("the package managers named too many registries; write the policy by hand");
        return EXIT_ERROR;
    }
    if (!options->print && install(&project, &(struct content){buffer, text.length}, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    fputs(buffer, stdout);
    if (!options->print)
        command_say("wrote and trusted %s", project.policy_file);
    return 0;
}

const struct command command_init = {
    .name = "init",
    .usage = "[OPTIONS]",
    .summary = "write a policy for this project",
    .help = "Writes a short .cordon.ini with the presets that fit the project, and a rule for\n"
            "the registry that each of its package managers says it uses. The new file is\n"
            "trusted. A file that exists is never overwritten.\n",
    .options = "workspace print",
    .no_operands = true,
    .main = init_main,
};
