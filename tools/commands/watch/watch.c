/* `cordon watch`: follows a workspace's runs from another terminal, and answers their questions. */
#include "policy/base/scoped.h"
#include "policy/compile/limits.h"
#include "tools/approval/watchers.h"
#include "tools/commands/watch/dialogue.h"
#include "tools/commands/watch/keyboard.h"
#include "tools/commands/watch/lines.h"

#include <signal.h>
#include <string.h>

#define POLL_MS 20
#define DEFAULT_WAIT "45s"
#define LONGEST_WAIT 3600

struct watch {
    const struct project *project;
    const struct options *options;
    struct formatter output;
    struct dialogue dialogue;
    struct presence presence;
    bool away;
};

static volatile sig_atomic_t ending, suspending;

static void on_signal(int number)
{
    if (number == SIGTSTP)
        suspending = true;
    else
        ending = number;
}

static void on_record(void *context, struct followed_run *run, const struct record *record)
{
    struct watch *watch = context;
    if (watch->options->json)
        record_print_json(record_to_json(record));
    else
        lines_record(&watch->output, run, record);
}

static void on_caught_up(void *context, struct followed_run *run, bool gone)
{
    struct watch *watch = context;
    if (!watch->options->json)
        lines_caught_up(&watch->output, run, gone);
}

static void print_state(struct watch *watch)
{
    const char *workspace = watch->project->dirs.workspace;
    if (watch->options->json)
        record_print_json(json_pack("{si ss ss so sb sb}", "v", RECORD_VERSION, "type", "watching",
                                    "time", record_now().text, "workspace",
                                    record_string(workspace), "ask", watch->options->hold, "away",
                                    watch->away));
    else if (watch->away)
        format_line(&watch->output,
                    "Nobody answered, so calls no longer wait. To go on answering, %s.",
                    watch->dialogue.had_keys ? "press any key" : "start the watcher again");
    else
        format_line(&watch->output, "Watching %s. %s", workspace,
                    watch->options->hold
                        ? "`ask` rules, and calls that lack an allow, wait for you here."
                        : "`ask` rules wait for you here; with --ask, so would most denials.");
}

/* Returns whether there is more to read at once. */
static bool show_records(struct watch *watch, struct follower *follower)
{
    struct follow_callbacks callbacks = {watch, on_record, on_caught_up};
    struct formatter *output = &watch->output, terminal = *output;
    if (watch->options->json || !format_in_memory(output, terminal.dirs, terminal.colour)) {
        *output = terminal;
        return follower_poll(follower, &callbacks);
    }
    bool more = follower_poll(follower, &callbacks);
    scoped_free char *text = format_take(output);
    *output = terminal;
    watch->dialogue.scrolled |= text && text[0];
    fputs(text ?: "", stdout);
    return more;
}

static void suspend(struct watch *watch)
{
    suspending = false;
    keyboard_leave();
    raise(SIGSTOP);
    watch->dialogue.had_keys = false;
}

static int follow(struct watch *watch, struct follower *follower, struct problem *problem)
{
    print_state(watch);
    while (!ending && !ferror(stdout)) {
        if (suspending)
            suspend(watch);
        if (presence_is_lost(&watch->presence))
            return problem_set(problem, ENOENT, "%s was deleted; start the watcher again",
                               watch->presence.path);
        bool away = presence_renew(&watch->presence), more = show_records(watch, follower);
        dialogue_update(&watch->dialogue,
                        !watch->options->json && isatty(STDOUT_FILENO) && keyboard_take());
        if (away != watch->away) {
            watch->away = away;
            print_state(watch);
        }
        fflush(stdout);
        int key = keyboard_read(more ? 0 : POLL_MS);
        if (key != KEY_NONE && watch->away)
            watchers_set_away(watch->project, false);
        else if (key != KEY_NONE)
            dialogue_press(&watch->dialogue, key);
    }
    return 0;
}

static int read_wait(const struct options *options, struct problem *problem)
{
    uint64_t seconds = limit_parse(LIMIT_TIME, options->wait ?: DEFAULT_WAIT) / 1000;
    if (seconds == 0 || seconds > LONGEST_WAIT)
        return problem_set(problem, EINVAL, "--wait %.40s: give a time from 1s to 1h, such as 90s",
                           options->wait);
    return (int)seconds;
}

static int watch_main(const struct options *options)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGTSTP};
    struct problem problem;
    scoped_project struct project project = {0};
    int seconds = read_wait(options, &problem);
    if (seconds < 0 || project_refuse_inside("watch", &problem) < 0 ||
        project_find(options, &project, &problem) < 0)
        return command_fail(&problem, EXIT_ERROR);
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);

    struct watch watch = {&project, options, .output = format_on_stdout(&project.dirs)};
    watch.dialogue = (struct dialogue){&project, &watch.output, .json = options->json};
    struct follower *follower = follower_new(&project);
    int error = presence_open(&watch.presence, &project, seconds, options->hold, &problem)
                    ?: follow(&watch, follower, &problem);
    keyboard_leave();
    presence_close(&watch.presence, &project);
    mailbox_release(&watch.dialogue.known);
    follower_free(follower);
    if (ending) {
        signal(ending, SIG_DFL);
        raise(ending);
    }
    return error ? command_fail(&problem, EXIT_ERROR) : 0;
}

const struct command command_watch = {
    .name = "watch",
    .usage = "[--ask] [--json]",
    .summary = "follow this workspace's runs, and answer their questions",
    .help = "Run it in a second terminal while an agent works. It prints a line for each\n"
            "command, with its result, its changes and its denials, until Ctrl-C.\n\n"
            "A call that meets an ask rule waits for one key: o allows it once, s for the\n"
            "session, a always, by a rule of your own, and n refuses it. With --ask, so does a\n"
            "call that only lacks an allow, or that meets a built-in protection of a file in\n"
            "the workspace. After a question goes unanswered, no call waits until you press a\n"
            "key. With --json, 'cordon answer' gives the answers.\n",
    .options = "ask-flag wait json workspace",
    .no_operands = true,
    .main = watch_main,
};
