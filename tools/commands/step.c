/* The process that stands between an agent and one of its commands, inside the sandbox. */
#include "tools/commands/step.h"

#include "interpose/backends/best_effort/system.h"
#include "interpose/sandbox.h"
#include "interpose/steps.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/commands/end_as.h"
#include "tools/formats/log/record.h"
#include "tools/project/system.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define TEXT_BYTES 4096 /* of a command, and of each argument */
#define MESSAGE_BYTES (1 << 20)
#define WORD_LIMIT 8

static bool is_agent(const char *name)
{
    static const char *const agents[] = {"claude", "codex", "gemini", "opencode"};
    for (size_t i = 0; i < COUNT(agents); i++)
        if (strcmp(name, agents[i]) == 0)
            return true;
    return false;
}

bool step_is_wanted(const struct options *options, const struct project *project, char *const *argv)
{
    /* The first two put back the whole run at its end. */
    if (options->dry_run || options->undo_on_failure || project->outer || options->container ||
        policy_container(project->policy))
        return false;
    for (size_t i = 0; i < options->rule_count; i++)
        if (strcmp(options->rules[i].key, "preset") == 0 && is_agent(options->rules[i].value))
            return true;
    return is_agent(path_last_name(argv[0]));
}

static bool may_run(const struct project *project, const char *cordon)
{
    struct request read = {.op = OP_READ, .path = cordon};
    struct request run = {
        .op = OP_EXEC, .path = cordon, .argv = (const char *[]){STEP_PROGRAM_NAME, NULL}};
    return policy_decide(project->policy, &read).verdict == VERDICT_ALLOW &&
           policy_decide(project->policy, &run).verdict == VERDICT_ALLOW;
}

char **step_environment(const struct project *project, char *const *envp)
{
    scoped_free char *cordon = project_installed_file("bin/cordon");
    size_t count = 0;
    while (envp[count])
        count++;
    size_t list = (count + 2) * sizeof *envp,
           room = cordon ? sizeof STEP_VARIABLE "=" + strlen(cordon) : 0;
    char **copy = memcpy(memory_allocate(list + room, 1), envp, count * sizeof *envp);
    if (cordon && may_run(project, cordon))
        snprintf(copy[count] = (char *)copy + list, room, STEP_VARIABLE "=%s", cordon);
    return copy;
}

void step_hide_variable(char **envp)
{
    char **kept = envp;
    for (; *envp; envp++)
        if (strncmp(*envp, STEP_VARIABLE "=", strlen(STEP_VARIABLE "=")) != 0)
            *kept++ = *envp;
    *kept = NULL;
}

static char *cut(const char *text, int limit)
{
    return string_format("%.*s%s", limit, text, strlen(text) > (size_t)limit ? "..." : "");
}

static char *begin_question(char *const *argv, const char *command, int limit)
{
    char *words[WORD_LIMIT + 1] = {NULL};
    for (size_t i = 0; i < WORD_LIMIT && argv[i]; i++)
        words[i] = cut(argv[i], limit);
    scoped_free char *cwd = getcwd(NULL, 0), *shown = command ? cut(command, limit) : NULL;
    scoped_free char *line = record_encode(&(struct record){
        .type = RECORD_START, .argv = (const char *const *)words, .command = shown, .cwd = cwd});
    for (size_t i = 0; words[i]; i++)
        free(words[i]);
    return string_format(QUERY_STEP "begin %s", line ? line : "");
}

static bool announce(char *const *argv, const char *command)
{
    for (int limit = TEXT_BYTES; limit > 0; limit /= 2) {
        scoped_free char *question = begin_question(argv, command, limit);
        if (strlen(question) < QUERY_LIMIT) {
            scoped_fd int answer = sandbox_query(question);
            return answer >= 0;
        }
    }
    return false;
}

static void end_step(int status)
{
    scoped_free char *question = string_format(QUERY_STEP "end %d", status), *messages = NULL;
    scoped_fd int answer = sandbox_query(question);
    size_t size;
    if (answer >= 0 && file_read_fd(answer, MESSAGE_BYTES, &messages, &size) == 0)
        file_write_fd(STDERR_FILENO, messages, size);
}

static pid_t child;

/* What a terminal sends has no sender, and has reached the command too. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_pid != 0 || (number == SIGHUP && getsid(0) == getpid()))
        kill(child, number);
}

static int wait_for_command(void)
{
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t set, before;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(passed); i++) {
        sigaddset(&set, passed[i]);
        sigaction(passed[i],
                  &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART},
                  NULL);
    }
    sigprocmask(SIG_UNBLOCK, &set, &before);
    int status = SIGKILL;
    for (pid_t pid = 0; pid != child && (pid >= 0 || errno == EINTR);)
        pid = wait(&status);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

bool step_begin(char *const *argv, const char *command)
{
    if (!announce(argv, command))
        return false;
    sigset_t all, mask;
    struct sigaction child_action;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child_action);
    pid_t parent = getpid();
    system_adopt_orphans();
    /* With no fork the command runs here, and the step ends with it, unexplained. */
    if ((child = fork()) > 0) {
        int status = wait_for_command();
        end_step(status);
        _exit(end_as(status));
    }
    if (child == 0)
        system_die_with(parent);
    sigaction(SIGCHLD, &child_action, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return true;
}
