/* Prints denials until they become a flood, and the summary or the audit's report. */
#include "tools/report/printer.h"

#include "policy/base/scoped.h"
#include "policy/compile/spelling.h"
#include "tools/log/log_writer.h"
#include "tools/report/digest.h"
#include "tools/report/removed.h"

#include <sys/stat.h>
#include <sys/wait.h>

#define MESSAGE_LIMIT 25
#define NEW_CAUSE_LIMIT 40 /* a new cause is still shown after the others have used their share */
#define SUMMARY_ROWS 6
#define AUDIT_ROWS 40
#define DIGEST_LINES 11 /* and at most four around them */

/* Taken for a file, a slip would hide every denial and litter the workspace. */
static bool is_mistyped(const char *choice)
{
    static const char *const words[] = {"stderr", "stdout", "summary", "none", NULL};
    return !strpbrk(choice, "/.") && spelling_nearest(choice, words);
}

int printer_open(struct printer *printer, const struct report_settings *settings,
                 struct problem *problem)
{
    const char *choice = settings->options->messages;
    *printer = (struct printer){.settings = settings, .errors.fd = STDERR_FILENO, .file.fd = -1};
    if (report_is_brief(settings->options)) {
        printer->verbosity = PRINT_DIGEST;
    } else if (!choice || strcmp(choice, "stderr") == 0) {
        printer->errors.always_writes = choice != NULL;
    } else if (strcmp(choice, "summary") == 0) {
        printer->verbosity = PRINT_SUMMARY;
    } else if (strcmp(choice, "none") == 0) {
        printer->verbosity = PRINT_NOTHING;
    } else if (is_mistyped(choice)) {
        return problem_set(problem, EINVAL,
                           "--messages takes stderr, summary, none or a file; for a file named "
                           "'%s', write ./%s",
                           choice, choice);
    } else {
        printer->file.always_writes = true;
        printer->file.fd = log_writer_open_output("--messages", choice, problem);
        return printer->file.fd < 0 ? printer->file.fd : 0;
    }
    return 0;
}

void printer_close(struct printer *printer)
{
    scoped_close(&printer->file.fd);
    printer->file.fd = -1;
    for (size_t i = 0; i < COUNT(printer->presets); i++) {
        free(printer->presets[i]);
        printer->presets[i] = NULL;
    }
}

static struct nonblocking_writer *writer_of(struct printer *printer)
{
    return printer->file.fd >= 0 ? &printer->file : &printer->errors;
}

static bool start_output(struct printer *printer, struct formatter *output)
{
    return format_in_memory(output, &printer->settings->project->dirs,
                            format_wants_colour(writer_of(printer)->fd));
}

bool printer_has_room(const struct printer *printer, const struct cause *cause)
{
    if (printer->verbosity != PRINT_EACH)
        return false;
    if (!cause)
        return printer->shown < NEW_CAUSE_LIMIT;
    return !cause->suppressed && cause->targets < CAUSE_EXAMPLES && printer->shown < MESSAGE_LIMIT;
}

/* One message is enough for all that a preset would allow. */
static bool repeats_preset(struct printer *printer, const struct record *record)
{
    for (size_t i = 0; record->preset && i < COUNT(printer->presets); i++) {
        if (!printer->presets[i]) {
            printer->presets[i] = strdup(record->preset);
            return false;
        }
        if (strcmp(printer->presets[i], record->preset) == 0)
            return true;
    }
    return false;
}

/* `rm -rf .git` meets every protected file there, and the news is what it did delete. */
static bool repeats_git_deletion(struct printer *printer, const struct record *record)
{
    if (strcmp(record->op, op_name(OP_DELETE)) != 0 || !record->rule.file ||
        strcmp(record->rule.file, "built-in repository") != 0)
        return false;
    bool repeats = printer->showed_git_deletion;
    printer->showed_git_deletion = true;
    return repeats;
}

static void add_suppression_note(struct printer *printer, struct formatter *output,
                                 const struct record *record, struct cause *cause)
{
    if (printer->shown >= MESSAGE_LIMIT) {
        printer->only_counts = true;
        format_line(output, "cordon: from here on, most denials are only counted");
        return;
    }
    cause->suppressed = true;
    format_add(output, STYLE_PLAIN, "cordon: more like that (%s%s", record->op,
               cause->directory ? " in " : "");
    if (cause->directory)
        format_path(output, STYLE_PLAIN, cause->directory);
    format_line(output, ") are only counted");
}

void printer_denial(struct printer *printer, const struct record *record, struct cause *cause,
                    bool had_room)
{
    struct formatter output;
    if (printer->verbosity != PRINT_EACH || !cause || cause->suppressed)
        return;
    if (repeats_git_deletion(printer, record) || (had_room && repeats_preset(printer, record))) {
        cause->suppressed = true;
        return;
    }
    if ((!had_room && printer->only_counts) || !start_output(printer, &output))
        return;
    if (had_room) {
        printer->shown++;
        message_decision(&output, record, (const char *const *)printer->settings->argv);
        message_fix(&output, 2, record);
    } else {
        add_suppression_note(printer, &output, record, cause);
    }
    scoped_free char *text = format_take(&output);
    if (text)
        nonblocking_writer_send(writer_of(printer), text);
}

void printer_notice(struct printer *printer, const char *text)
{
    struct formatter output;
    if (!start_output(printer, &output))
        return;
    format_line(&output, "cordon: %s", text);
    scoped_free char *line = format_take(&output);
    if (!line)
        return;
    nonblocking_writer_send(&printer->errors, line);
    nonblocking_writer_send(&printer->file, line);
}

static void add_session_pointer(struct formatter *output, const char *session)
{
    format_add(output, STYLE_PLAIN, "`cordon why --session ");
    format_word(output, STYLE_PLAIN, session);
    format_line(output, "` reports on the whole session");
}

static void add_audit_report(const struct printer *printer, struct formatter *output,
                             const struct ending *ending)
{
    struct tally *tally = ending->tally;
    const char *session = printer->settings->project->session;
    bool brief = printer->verbosity == PRINT_DIGEST;
    if (tally->calls == 0) {
        format_line(output, "cordon: audit: the policy allows all that %s",
                    ending->partial ? "was seen" : "the command did");
        return;
    }
    if (!brief)
        format_end_line(output);
    format_add(output, STYLE_BOLD, "cordon: audit: the policy would stop ");
    format_count(output, STYLE_BOLD, tally->calls, "call");
    if (brief) {
        format_add(output, STYLE_PLAIN, ", which went ahead; ");
        if (!session)
            format_line(output, "`cordon why` explains each");
    } else {
        format_end_line(output);
        message_tree(output, tally, AUDIT_ROWS, true);
        message_removed(output, (const char *const *)printer->settings->removed_variables, true);
        format_line(output, "`cordon why` explains each; `cordon learn` proposes rules.");
    }
    if (session)
        add_session_pointer(output, session);
}

static void add_summary_heading(struct formatter *output, const struct ending *ending)
{
    format_add(output, STYLE_PLAIN, "cordon: the command ");
    if (WIFSIGNALED(ending->status))
        format_add(output, STYLE_PLAIN, "was ended by signal %d", WTERMSIG(ending->status));
    else if (ending->status != 0)
        format_add(output, STYLE_PLAIN, "failed (exit %d)", WEXITSTATUS(ending->status));
    else
        format_add(output, STYLE_PLAIN, "succeeded");
    format_add(output, STYLE_PLAIN, " after ");
    format_count(output, STYLE_PLAIN, ending->tally->calls, "denial");
    format_line(output, "; `cordon why` has the details");
}

static void add_digest(const struct printer *printer, struct formatter *output,
                       const struct ending *ending)
{
    struct tally *tally = ending->tally;
    if (ending->status == 0 && !ending->fails_on_denial && digest_is_harmless(tally)) {
        digest_add_line(output, tally);
        return;
    }
    size_t room = DIGEST_LINES;
    long long shown =
        digest_add_messages(output, tally, (const char *const *)printer->settings->argv, &room);
    add_summary_heading(output, ending);
    if (tally->targets > shown && room > 0)
        message_causes(output, tally, room);
}

static void add_ending(struct printer *printer, struct formatter *output,
                       const struct ending *ending)
{
    long long calls = ending->tally->calls;
    bool failed = ending->status != 0;
    /* Many programs try a second way, which is no news. */
    bool unshown = ending->tally->targets > printer->shown || calls > 2 * printer->shown;
    if (printer->settings->audit &&
        (printer->verbosity != PRINT_DIGEST || digest_is_harmless(ending->tally))) {
        add_audit_report(printer, output, ending);
    } else if (calls > 0 && printer->verbosity == PRINT_DIGEST) {
        add_digest(printer, output, ending);
    } else if (calls > 0 && (failed || unshown)) {
        add_summary_heading(output, ending);
        if (calls > 1 || unshown)
            message_causes(output, ending->tally, SUMMARY_ROWS);
    }
    if (failed && !printer->settings->audit)
        removed_explain(output, printer->settings, calls > 0);
    if (ending->fails_on_denial)
        format_line(output, "cordon: exiting with %d because of --fail-on-denial", EXIT_HAD_DENIAL);
}

void printer_end(struct printer *printer, const struct ending *ending)
{
    struct formatter output;
    scoped_free char *text = NULL;
    bool eventful = ending->tally->calls > 0 || printer->settings->audit ||
                    ending->fails_on_denial || WEXITSTATUS(ending->status) != 0;
    if (eventful && printer->verbosity != PRINT_NOTHING && start_output(printer, &output)) {
        add_ending(printer, &output, ending);
        text = format_take(&output);
    }
    if (text && text[0])
        nonblocking_writer_queue(writer_of(printer), text);
    if (ending->warnings)
        nonblocking_writer_queue(&printer->errors, ending->warnings);
    nonblocking_writer_flush(&printer->file);
    if (printer->file.error && printer->file.error != EPIPE) {
        scoped_free char *name = string_printable(printer->settings->options->messages);
        scoped_free char *warning =
            string_format("cordon: --messages %s: %s; some messages were lost\n", name,
                          strerror(printer->file.error));
        nonblocking_writer_queue(&printer->errors, warning);
    }
    if (ending->changes && ending->changes[0])
        nonblocking_writer_queue(&printer->errors, ending->changes);
    nonblocking_writer_flush(&printer->errors);
    printer->errors.fd = -1;

    /* A session's processes go on being explained in a file; a pipe's reader waits for its end. */
    struct stat status;
    if (printer->file.fd < 0 || fstat(printer->file.fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        printer_close(printer);
        printer->verbosity = PRINT_NOTHING;
    }
}
