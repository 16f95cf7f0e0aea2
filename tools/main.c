/* The cordon program: finds the subcommand, reads its options and calls it. */
#include "interpose/backends/container/container.h"
#include "interpose/proxy/proxy.h"
#include "interpose/steps.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "policy/compile/spelling.h"
#include "tools/agents/hook.h"
#include "tools/agents/step.h"
#include "tools/command.h"
#include "tools/descriptors.h"
#include "tools/options.h"

#include <fcntl.h>
#include <string.h>

static const struct command *const commands[] = {
    &command_run,   &command_audit,  &command_why,   &command_log,    &command_diff,
    &command_undo,  &command_redo,   &command_init,  &command_check,  &command_trust,
    &command_allow, &command_deny,   &command_learn, &command_import, &command_export,
    &command_setup, &command_hook,   &command_watch, &command_answer, &command_status,
    &command_stop,  &command_doctor,
};

static void print_overview(FILE *stream)
{
    fputs("Usage: cordon COMMAND [OPTIONS] [ARG...]\n\n"
          "Runs a command in a sandbox, explains each denial, and can undo its changes.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-7s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with 'cordon run -- make test'. 'cordon COMMAND --help' describes a command,\n"
          "and 'cordon --version' prints the version.\n",
          stream);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    }
    return NULL;
}

static int refuse_command(const char *name)
{
    const char *names[COUNT(commands) + 1] = {NULL};
    for (size_t i = 0; i < COUNT(commands); i++)
        names[i] = commands[i]->name;
    const char *guess = spelling_nearest(name, names);
    scoped_free char *program = guess ? NULL : file_find_program(name);
    if (guess)
        command_say("unknown command '%.80s'; did you mean '%s'?", name, guess);
    else if (program)
        command_say("unknown command '%s'; to run that program: cordon run -- %s", name, name);
    else if (name[0] == '-')
        command_say("'%.80s' must follow a command; see 'cordon --help'", name);
    else
        command_say("unknown command '%.80s'; see 'cordon --help'", name);
    return EXIT_ERROR;
}

static int call(const struct command *command, int count, char **words)
{
    struct options options;
    struct problem problem;
    int status = options_parse(command, count, words, &options, &problem);
    if (status == 0 && !command->runs_program) /* a run checks for more */
        status = descriptors_check(DESCRIPTORS_FOR_COMMAND, &problem);
    if (status == OPTIONS_WANT_HELP) {
        options_print_help(command);
        status = 0;
    } else if (status < 0) {
        status = command_fail(&problem, command->runs_program ? EXIT_NOT_STARTED : EXIT_ERROR);
    } else {
        status = command->main(&options);
    }
    options_release(&options);
    return status;
}

static int dispatch(int count, char **words)
{
    if (count < 1 && hook_lost_its_arguments())
        return 0;
    if (count < 1) {
        print_overview(stderr);
        return EXIT_ERROR;
    }
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        puts("cordon " CORDON_VERSION);
        return 0;
    }
    bool help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help");
    if (help && count == 1) {
        print_overview(stdout);
        return 0;
    }
    const struct command *command = find_command(words[help]);
    if (!command)
        return refuse_command(words[help]);
    if (!help)
        return call(command, count - 1, words + 1);
    options_print_help(command);
    return 0;
}

/* Keeps a file of Cordon's from becoming its standard error. The command still finds it closed. */
static void occupy_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            exit(EXIT_NOT_STARTED);
    }
}

/* The program has several names. A login shell's starts with a dash. */
static int act_by_name(int argc, char **argv)
{
    const char *path = argc > 0 ? argv[0] : "";
    const char *name = path_last_name(path);
    if (strcmp(name, PROXY_PROGRAM_NAME) == 0)
        return proxy_main();
    if (strcmp(name, STEP_PROGRAM_NAME) == 0)
        return step_main(argc, argv);
    if (strcmp(name, CONTAINER_GUEST_NAME) == 0)
        return container_guest_main();
    if (strcmp(name + (name[0] == '-'), "cordon-bash") == 0)
        return shell_main(argc, argv);
    return dispatch(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    int status = act_by_name(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        command_say("cannot write to standard output: %s", strerror(errno));
        return status ? status : EXIT_ERROR;
    }
    return status;
}
