/* The subcommands of cordon, and the options that they share. */
#pragma once

#include "policy/base/memory.h"
#include "policy/base/problem.h"

#include <stdbool.h>
#include <stddef.h>

enum exit_status {
    EXIT_DENIED = 1,
    EXIT_ERROR = 2,
    EXIT_WOULD_ASK = 3,
    EXIT_HAD_DENIAL = 124,
    EXIT_NOT_STARTED = 125,
};

/* One of --preset, --allow, --secret and their kin. Their order matters. */
struct rule_option {
    const char *key; /* the option's name */
    const char *value;
};

/* Everything typed, as data. Strings point into argv; what was not given is NULL or false. */
struct options {
    const char *workspace, *policy, *session;
    struct rule_option *rules;
    size_t rule_count;
    const char *shell_command; /* -c */
    const char *ask_command, *log, *messages;
    const char *container, *runtime;
    const char *against, *format, *since;
    bool trace, fail_on_denial, no_preload, best_effort;
    bool json, write, user, seatbelt, print, project, remove, yes;
    bool no_undo, keep_denials, dry_run, undo_on_failure;
    bool force, stat, turn, whole_session, list, clear;
    bool hold; /* --ask, of watch */
    const char *wait, *grant_for;
    char **operands; /* ends in NULL */
    int operand_count;
    int operands_before_dashes; /* all of them, if there is no "--" */
};

struct command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *help;    /* paragraphs for --help; the options are listed from their table */
    const char *options; /* the long names that it takes, with a space between them */
    bool runs_program;   /* options end at the first operand, and bad usage is EXIT_NOT_STARTED */
    bool no_operands;    /* an operand is bad usage */
    /* A first operand that a program follows, whose arguments may then look like options. */
    const char *program_follows;
    int (*main)(const struct options *options);
};

#define POLICY_OPTIONS "workspace policy preset allow deny ask mask secret session"

extern const struct command command_run, command_audit, command_why, command_learn, command_allow,
    command_check, command_log, command_init, command_trust, command_doctor, command_import,
    command_export, command_setup, command_hook, command_stop, command_watch, command_answer,
    command_status, command_deny, command_undo, command_redo, command_diff;

/* What runs when the program is called by the name cordon-bash. */
int shell_main(int argc, char **argv);

/* Prints "cordon: " and a line on standard error, with control characters escaped. */
void command_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the problem and returns `status`. */
int command_fail(const struct problem *problem, int status);
