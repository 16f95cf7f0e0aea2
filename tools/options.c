/* Turns a command line into data, by one table. */
#include "tools/options.h"

#include "policy/base/scoped.h"
#include "policy/compile/spelling.h"

#include <string.h>

#define FIELD(name) offsetof(struct options, name)

static const struct option_spec table[] = {
    {"command", 'c', "STRING", "run STRING with /bin/sh", OPTION_SINGLE, FIELD(shell_command)},
    {"workspace", 0, "DIR", "the project's directory, in place of the one found", OPTION_SINGLE,
     FIELD(workspace)},
    {"policy", 0, "FILE", "use FILE, as trusted, in place of .cordon.ini", OPTION_SINGLE,
     FIELD(policy)},
    {"preset", 0, "NAME", "add a built-in set of rules, such as node or dotenv", OPTION_RULE, 0},
    {"limit", 0, "NAME=VALUE", "set a limit: time=10m, memory=4G, processes=512", OPTION_RULE, 0},
    {"allow", 0, "OP=TARGET", "allow something, such as write=~/.cache/tool", OPTION_RULE, 0},
    {"deny", 0, "OP=TARGET", "deny something, such as 'exec=git push'", OPTION_RULE, 0},
    {"ask", 0, "OP=TARGET", "ask before allowing something", OPTION_RULE, 0},
    {"secret", 0, "NAME=HOST", "let commands use a variable at HOST without seeing it", OPTION_RULE,
     0},
    {"mask", 0, "PATH", "serve a .env file with stand-ins for its secrets", OPTION_RULE, 0},
    {"session", 0, "ID", "the session to use, in place of $CORDON_SESSION", OPTION_VALUE,
     FIELD(session)},
    {"ask-command", 0, "CMD", "let CMD answer questions: exit status 0 allows", OPTION_VALUE,
     FIELD(ask_command)},
    {"log", 0, "FILE", "write the run's log to FILE too", OPTION_VALUE, FIELD(log)},
    {"trace", 0, NULL, "record allowed calls too", OPTION_FLAG, FIELD(trace)},
    {"messages", 0, "WHERE", "stderr (the default), summary, none, or a file", OPTION_VALUE,
     FIELD(messages)},
    {"fail-on-denial", 0, NULL, "exit 124 if the command succeeds despite a denial", OPTION_FLAG,
     FIELD(fail_on_denial)},
    {"no-preload", 0, NULL, "go without the preloaded library: slower, no weaker", OPTION_FLAG,
     FIELD(no_preload)},
    {"best-effort", 0, NULL, "run despite rules that cannot be enforced; list them", OPTION_FLAG,
     FIELD(best_effort)},
    {"dry-run", 0, NULL, "list the changes to files, and keep none of them", OPTION_FLAG,
     FIELD(dry_run)},
    {"undo-on-failure", 0, NULL, "put the files back if the command fails", OPTION_FLAG,
     FIELD(undo_on_failure)},
    {"no-undo", 0, NULL, "keep no journal, so that the run cannot be undone", OPTION_FLAG,
     FIELD(no_undo)},
    {"keep-denials", 0, NULL, "still enforce deny and ask rules", OPTION_FLAG, FIELD(keep_denials)},
    {"container", 0, "IMAGE", "run in a throw-away Podman or Docker container", OPTION_SINGLE,
     FIELD(container)},
    {"runtime", 0, "NAME", "the container's OCI runtime, such as runsc", OPTION_SINGLE,
     FIELD(runtime)},
    {"against", 0, "RUN", "replay a recorded run against the policy", OPTION_SINGLE,
     FIELD(against)},
    {"seatbelt", 0, NULL, "print the policy as a macOS sandbox profile", OPTION_FLAG,
     FIELD(seatbelt)},
    {"format", 0, "NAME", "the tool: srt, claude, codex or cursor", OPTION_SINGLE, FIELD(format)},
    {"since", 0, "RUN", "take RUN and all later runs", OPTION_SINGLE, FIELD(since)},
    {"turn", 0, NULL, "take all that the agent did after the last prompt", OPTION_FLAG,
     FIELD(turn)},
    {"whole-session", 0, NULL, "take all runs of the latest session", OPTION_FLAG,
     FIELD(whole_session)},
    {"stat", 0, NULL, "list the changed files, without their content", OPTION_FLAG, FIELD(stat)},
    {"force", 0, NULL, "go on even if files have changed since", OPTION_FLAG, FIELD(force)},
    {"list", 0, NULL, "list the journals, and the space that they take", OPTION_FLAG, FIELD(list)},
    {"clear", 0, NULL, "delete the journals of all workspaces, to free space", OPTION_FLAG,
     FIELD(clear)},
    {"ask", 0, NULL, "let calls that only lack an allow wait for an answer too", OPTION_FLAG,
     FIELD(hold)},
    {"wait", 0, "DURATION", "how long a call waits for an answer; 45s unless given", OPTION_VALUE,
     FIELD(wait)},
    {"for", 0, "SPAN", "end the allow: once, session, or a time such as 30m", OPTION_SINGLE,
     FIELD(grant_for)},
    {"json", 0, NULL, "print JSON", OPTION_FLAG, FIELD(json)},
    {"write", 0, NULL, "add the rules to the policy", OPTION_FLAG, FIELD(write)},
    {"user", 0, NULL, "edit your own rules for this workspace, not .cordon.ini", OPTION_FLAG,
     FIELD(user)},
    {"project", 0, NULL, "edit the project's settings, not your own", OPTION_FLAG, FIELD(project)},
    {"print", 0, NULL, "show what would be done, and change nothing", OPTION_FLAG, FIELD(print)},
    {"remove", 0, NULL, "take out what this command adds", OPTION_FLAG, FIELD(remove)},
    {"yes", 'y', NULL, "do not ask for confirmation", OPTION_FLAG, FIELD(yes)},
};

const struct option_spec *option_at(size_t index)
{
    return index < COUNT(table) ? &table[index] : NULL;
}

bool option_belongs(const struct option_spec *option, const struct command *command)
{
    /* Two options are named --ask. */
    const char *name = option->field == FIELD(hold) ? "ask-flag" : option->name;
    size_t length = strlen(name);
    for (const char *word = command->options; word && *word; word += strspn(word, " ")) {
        size_t span = strcspn(word, " ");
        if (span == length && memcmp(word, name, length) == 0)
            return true;
        word += span;
    }
    return false;
}

/* `name` is as typed, with its dashes. */
static const struct option_spec *find_option(const struct command *command, const char *name)
{
    for (size_t i = 0; i < COUNT(table); i++) {
        if (!option_belongs(&table[i], command))
            continue;
        bool is_long = name[1] == '-';
        if (is_long ? strcmp(name + 2, table[i].name) == 0
                    : name[1] == table[i].letter && name[2] == '\0')
            return &table[i];
    }
    return NULL;
}

static int refuse_option(const struct command *command, const char *name, struct problem *problem)
{
    const char *names[COUNT(table) + 2] = {"help"};
    for (size_t i = 0, count = 1; i < COUNT(table); i++) {
        if (option_belongs(&table[i], command))
            names[count++] = table[i].name;
    }
    const char *guess = spelling_nearest(name + strspn(name, "-"), names);
    if (guess)
        return problem_set(problem, EINVAL, "%s has no option '%.80s'; did you mean '--%s'?",
                           command->name, name, guess);
    return problem_set(problem, EINVAL, "%s has no option '%.80s'; see 'cordon %s --help'",
                       command->name, name, command->name);
}

static int store(const struct option_spec *option, const char *value, struct options *options,
                 struct problem *problem)
{
    void *field = (char *)options + option->field;
    if (option->kind == OPTION_FLAG) {
        *(bool *)field = true;
        return value ? problem_set(problem, EINVAL, "--%s takes no value", option->name) : 0;
    }
    /* An empty value is nearly always a shell variable that was not set. */
    if (!value || (!*value && option->field != FIELD(shell_command)))
        return problem_set(problem, EINVAL, "--%s needs a value: --%s %s", option->name,
                           option->name, option->argument);
    if (option->kind == OPTION_RULE) {
        options->rules[options->rule_count++] = (struct rule_option){option->name, value};
        return 0;
    }
    const char **string = field;
    if (option->kind == OPTION_SINGLE && *string && strcmp(*string, value) != 0)
        return problem_set(problem, EINVAL, "--%s is given twice; keep one", option->name);
    *string = value;
    return 0;
}

/* Returns how many words it used, or -EINVAL. `next` is NULL at the end of the line. */
static int take_option(const struct command *command, const char *word, const char *next,
                       struct options *options, struct problem *problem)
{
    const char *equals = word[1] == '-' ? strchr(word, '=') : NULL;
    scoped_free char *name =
        string_format("%.*s", (int)(equals ? (size_t)(equals - word) : strlen(word)), word);
    const struct option_spec *option = find_option(command, name);
    if (!option)
        return refuse_option(command, name, problem);

    bool takes_next = option->kind != OPTION_FLAG && !equals;
    const char *value = equals ? equals + 1 : NULL;
    if (takes_next && next && strcmp(next, "--") != 0)
        value = next;
    int error = store(option, value, options, problem);
    return error ? error : 1 + takes_next;
}

static bool is_programs_word(const struct command *command, const struct options *options,
                             const char *word)
{
    if (!command->program_follows || options->operand_count < 2 ||
        strcmp(options->operands[0], command->program_follows) != 0)
        return false;
    scoped_free char *name = string_format("%.*s", (int)strcspn(word, "="), word);
    const struct option_spec *option = find_option(command, name);
    return !option;
}

int options_parse(const struct command *command, int count, char **words, struct options *options,
                  struct problem *problem)
{
    *options = (struct options){
        .rules = memory_allocate(count, sizeof *options->rules),
        .operands = memory_allocate(count + 1, sizeof *options->operands),
    };
    bool only_operands = false;
    for (int i = 0, used; i < count; i += used) {
        char *word = words[i];
        used = 1;
        if (only_operands || word[0] != '-' || word[1] == '\0' ||
            is_programs_word(command, options, word)) {
            options->operands[options->operand_count++] = word;
            options->operands_before_dashes += !only_operands;
            only_operands |= command->runs_program;
        } else if (strcmp(word, "--") == 0) {
            only_operands = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            return OPTIONS_WANT_HELP;
        } else {
            used =
                take_option(command, word, i + 1 < count ? words[i + 1] : NULL, options, problem);
            if (used < 0)
                return used;
        }
    }
    if (options->operand_count > 0 && command->no_operands)
        return problem_set(problem, EINVAL, "%s takes no argument '%.80s'; see 'cordon %s --help'",
                           command->name, options->operands[0], command->name);
    return 0;
}

void options_release(struct options *options)
{
    free(options->rules);
    free(options->operands);
}

static void print_option(const struct option_spec *option)
{
    char letter[] = {'-', option->letter, ',', '\0'};
    scoped_free char *form = string_format("%3s --%s %s", option->letter ? letter : "",
                                           option->name, option->argument ? option->argument : "");
    printf("  %-22s %s\n", form, option->summary);
}

void options_print_help(const struct command *command)
{
    printf("Usage: cordon %s%s%s\n\n", command->name, *command->usage ? " " : "", command->usage);
    const char *help = command->help ? command->help : command->summary;
    printf("%s%s\nOptions:\n", help, *help && help[strlen(help) - 1] == '\n' ? "" : "\n");
    for (size_t i = 0; i < COUNT(table); i++) {
        if (option_belongs(&table[i], command))
            print_option(&table[i]);
    }
    print_option(&(struct option_spec){.name = "help", .letter = 'h', .summary = "show this help"});
}
