/* `cordon run` and `cordon audit`: runs one command under the policy, and ends as it ended. */
#include "tools/commands/run.h"
#include "interpose/backends/container/container.h"
#include "interpose/sandbox.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/commands/end_as.h"
#include "tools/commands/nested.h"
#include "tools/commands/run_secrets.h"
#include "tools/commands/run_variables.h"
#include "tools/commands/step.h"
#include "tools/commands/unwrap.h"
#include "tools/descriptors.h"
#include "tools/inspector/inspector.h"
#include "tools/project/grants.h"
#include "tools/project/spare.h"
#include "tools/project/untrusted_path.h"
#include "tools/report/edits.h"
#include "tools/report/report.h"
#include "tools/report/steps.h"

#include <string.h>
#include <sys/statvfs.h>

#define SESSION_INODES 16 /* more than a run makes in its session's directory */

static int run_in_container(const struct sandbox *sandbox, struct container container,
                            struct problem *problem)
{
    scoped_free char *search_path = untrusted_path_filter(sandbox->policy);
    scoped_free char *guest = project_installed_file("lib/cordon/" CONTAINER_GUEST_NAME);
    scoped_free char *library = project_installed_file("lib/cordon/libcordon.so");
    container.search_path = search_path;
    container.guest = guest;
    container.library = library;
    return container_run(sandbox, &container, problem);
}

/* Returns a wait status, or -errno. */
static int confine(struct project *project, const struct report_settings *settings,
                   char *const *envp, struct problem *problem)
{
    const struct options *options = settings->options;
    struct container container = {
        .image = options->container ? options->container : policy_container(project->policy),
        .runtime = options->runtime,
        .state_dir = project->state_dir,
        .cwd = project->dirs.cwd,
    };
    if (container.runtime && !container.image)
        return problem_set(problem, EINVAL, "--runtime needs an image; add --container IMAGE");

    if (options->no_undo && (options->dry_run || options->undo_on_failure))
        return problem_set(problem, ENOTSUP,
                           "%s needs a journal, but --no-undo turns that off; keep one of them",
                           options->dry_run ? "--dry-run" : "--undo-on-failure");

    /* An edit that its agent has not reported must be sealed before this run changes the file. */
    if (project->session)
        edits_settle(project, NULL, false);

    struct report *report;
    int error = report_new(settings, &report, problem);
    if (error)
        return error;
    struct inspector *inspector = NULL;
    if (!container.image && (error = inspector_new(settings, report, envp, &inspector, problem))) {
        report_free(report);
        return error;
    }
    scoped_free char *library =
        options->no_preload ? NULL : project_installed_file(PROJECT_LIBRARY);
    scoped_free char *approvals = grants_workspace_directory(project);
    scoped_free char *session_grants = grants_session_directory(project);
    struct observer observer = report_observer(report);
    struct sandbox sandbox = {
        .policy = project->policy,
        .argv = settings->argv,
        .envp = envp,
        .preload = library,
        .audit = settings->audit && policy_enforced(project->policy) == project->policy,
        .journal = *report_journal(report),
        .trace = options->trace,
        .best_effort = options->best_effort,
        .session_dir = project->session_dir,
        .spare_dir = project->spare_dir,
        .approval_dirs = {approvals, session_grants},
        .observer = &observer,
        .inspector = inspector,
    };
    sandbox.journal.steps = step_is_wanted(options, project, settings->argv);
    scoped_free char **with_steps =
        sandbox.journal.steps ? step_environment(project, sandbox.envp) : NULL;
    if (with_steps) {
        sandbox.envp = with_steps;
        steps_observe(&observer);
    }
    int status = container.image ? run_in_container(&sandbox, container, problem)
                                 : sandbox_run(&sandbox, problem);
    inspector_free(inspector);
    report_free(report);
    return status;
}

static bool lacks_inodes(const char *directory)
{
    struct statvfs info;
    return statvfs(directory, &info) == 0 && info.f_files > 0 && info.f_favail < SESSION_INODES;
}

/* On a full disk the run goes on by itself, or no command could free the space. */
static int join_session(const struct options *options, struct project *project,
                        struct problem *problem)
{
    int error = project_begin_session(options, project, problem);
    if (!error && project->session_dir && !project->outer && lacks_inodes(project->session_dir))
        error = -ENOSPC;
    if (error != -ENOSPC && error != -EDQUOT)
        return error;
    command_say("cannot keep a session in %s: %s; %s. Until then each command runs on its own%s",
                project->state_dir, file_error(error), file_state_remedy(error),
                project->session_known ? "" : ", and finds its workspace afresh");
    free(project->session_dir);
    project->session_dir = NULL;
    return 0;
}

static int prepare(const struct options *options, struct project *project, struct problem *problem)
{
    if (options->shell_command && options->operand_count > 0)
        return problem_set(problem, EINVAL,
                           "-c takes one string, but '%.80s' follows it; quote the whole command",
                           options->operands[0]);
    if (!options->shell_command && options->operand_count == 0)
        return problem_set(problem, EINVAL, "no command to run; try 'cordon run -- make test'");
    int error = descriptors_check(DESCRIPTORS_FOR_SANDBOX, problem);
    if (!error)
        error = project_find(options, project, problem);
    if (!error)
        error = join_session(options, project, problem);
    if (!error && !sandbox_is_inside())
        spare_make(project);
    return error ? error : project_load_policy(options, project, problem);
}

static int start(const struct options *options, bool audit, bool from_agent)
{
    struct problem problem;
    scoped_project struct project project = {0};
    if (prepare(options, &project, &problem) < 0)
        return command_fail(&problem, EXIT_NOT_STARTED);

    const char *shell[] = {"/bin/sh", "-c", options->shell_command, NULL};
    char *const *argv = options->shell_command ? (char *const *)shell : options->operands;
    scoped_free char *command = audience_is_model() ? unwrap_command(argv, from_agent) : NULL;
    audit |= policy_audits(project.policy);
    bool keeps_denials = audit && (options->keep_denials || options->dry_run ||
                                   policy_keeps_denials(project.policy));
    if (keeps_denials) {
        scoped_free struct policy *plain = project.policy;
        project.policy = policy_waive_defaults(plain);
        if (!project.policy)
            return command_fail(&(struct problem){"out of memory"}, EXIT_NOT_STARTED);
    }
    scoped_secrets struct secrets *secrets = NULL;
    if (run_secrets_prepare(options, &project, audit && !keeps_denials, argv, &secrets, &problem) <
        0) {
        spare_remove(&project);
        return command_fail(&problem, EXIT_NOT_STARTED);
    }
    __attribute__((cleanup(variables_release))) struct variables environment = variables_prepare(
        &project, secrets, audit && !keeps_denials,
        !project.outer && (options->container || policy_container(project.policy)));
    if (project.outer)
        return nested_run(options, &project, audit, argv, command, environment.kept);

    /* A brief report says itself that it is of an audit. */
    bool announces = audit && !report_is_brief(options);
    if (announces && keeps_denials)
        command_say(
            "audit mode: deny and ask rules are enforced; what only lacks an allow goes ahead");
    else if (announces)
        command_say("audit mode: denials are reported, not enforced, so changes are real");
    struct report_settings settings = {
        .options = options,
        .project = &project,
        .argv = argv,
        .command = command,
        .audit = audit,
        .removed_variables = environment.removed,
        .secrets = secrets,
    };
    int status = confine(&project, &settings, environment.kept, &problem);
    spare_remove(&project);
    if (status > 0 && !(options->messages && strcmp(options->messages, "none") == 0))
        secrets_explain_missing(secrets);
    return status < 0 ? command_fail(&problem, EXIT_NOT_STARTED) : end_as(status);
}

static int run_main(const struct options *options)
{
    return start(options, false, false);
}

int run_agent_shell(const struct options *options)
{
    return start(options, false, true);
}

static int audit_main(const struct options *options)
{
    return start(options, true, false);
}

#define RUN_USAGE "[OPTIONS] [--] COMMAND [ARG...]"
#define RUN_OPTIONS                                                                              \
    "command " POLICY_OPTIONS " limit ask-command log trace messages fail-on-denial no-preload " \
    "best-effort dry-run undo-on-failure no-undo container runtime"
#define RUN_STATUSES                                                                  \
    "The exit status is the command's own, or 124 for a denial under\n"               \
    "--fail-on-denial, 125 if Cordon failed and the command did not run, 126 if it\n" \
    "cannot be run or is denied, and 127 if it is not found.\n"

const struct command command_run = {
    .name = "run",
    .usage = RUN_USAGE,
    .summary = "run a command under the policy",
    .help =
        "Runs a command under the policy, and explains each denial on standard error.\n"
        "By default it may write to the workspace and /tmp, read all but credentials,\n"
        "and reach only its own servers. An OP is read, write, delete, exec, connect,\n"
        "listen, http or env. 'cordon undo' puts back the files that it changes.\n\n"
        "  cordon run -- make test\n"
        "  cordon run --preset node --allow connect=example.com:443 -c 'npm ci'\n\n" RUN_STATUSES,
    .options = RUN_OPTIONS,
    .runs_program = true,
    .main = run_main,
};

const struct command command_audit = {
    .name = "audit",
    .usage = RUN_USAGE,
    .summary = "run a command, and only report what would be denied",
    .help = "Runs a command and reports what the policy would have denied. Only the\n"
            "administrator's denials are enforced: what the command changes is really changed.\n"
            "With --dry-run, deny and ask rules are enforced too, and files are put back.\n"
            "Afterwards, 'cordon learn' proposes the rules that it needed.\n\n" RUN_STATUSES,
    .options = RUN_OPTIONS " keep-denials",
    .runs_program = true,
    .main = audit_main,
};
