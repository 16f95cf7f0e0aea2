/* Prints denials until they become a flood, and the summary or the audit's report. */
#include "tools/report/printer.h"

#include "policy/base/scoped.h"
#include "policy/compile/spelling.h"
#include "tools/formats/log/log_writer.h"

#include <sys/stat.h>
#include <sys/wait.h>

#define MESSAGE_LIMIT 25
#define NEW_CAUSE_LIMIT 40 /* a new cause is still shown after the others have used their share */
#define SUMMARY_ROWS 6
#define AUDIT_ROWS 40

/* Taken for a file, a slip would hide every denial and litter the workspace. */
static bool is_mistyped(const char *choice)
{
    static const char *const words[] = {"stderr", "stdout", "summary", "none", NULL};
    return !strpbrk(choice, "/.") && spelling_nearest(choice, words);
}

int narrator_open(struct narrator *narrator, const struct report_settings *settings,
                  struct problem *problem)
{
    const char *choice = settings->options->messages;
    *narrator = (struct narrator){.settings = settings, .errors.fd = STDERR_FILENO, .file.fd = -1};
    if (!choice || strcmp(choice, "stderr") == 0) {
        narrator->errors.insists = choice != NULL;
    } else if (strcmp(choice, "summary") == 0) {
        narrator->telling = TELL_SUMMARY;
    } else if (strcmp(choice, "none") == 0) {
        narrator->telling = TELL_NOTHING;
    } else if (is_mistyped(choice)) {
        return problem_set(problem, EINVAL,
                           "--messages takes stderr, summary, none or a file; for a file named "
                           "'%s', write ./%s",
                           choice, choice);
    } else {
        narrator->file.insists = true;
        narrator->file.fd = journal_open_output("--messages", choice, problem);
        return narrator->file.fd < 0 ? narrator->file.fd : 0;
    }
    return 0;
}

void narrator_close(struct narrator *narrator)
{
    scoped_close(&narrator->file.fd);
    narrator->file.fd = -1;
    for (size_t i = 0; i < COUNT(narrator->presets); i++) {
        free(narrator->presets[i]);
        narrator->presets[i] = NULL;
    }
}

static struct outlet *outlet_of(struct narrator *narrator)
{
    return narrator->file.fd >= 0 ? &narrator->file : &narrator->errors;
}

static bool start_page(struct narrator *narrator, struct page *page)
{
    return page_in_memory(page, &narrator->settings->project->places,
                          page_wants_colour(outlet_of(narrator)->fd));
}

bool narrator_has_room(const struct narrator *narrator, const struct cause *cause)
{
    if (narrator->telling != TELL_EACH)
        return false;
    if (!cause)
        return narrator->shown < NEW_CAUSE_LIMIT;
    return !cause->folded && cause->targets < CAUSE_EXAMPLES && narrator->shown < MESSAGE_LIMIT;
}

/* One message is enough for all that a preset would allow. */
static bool repeats_preset(struct narrator *narrator, const struct record *record)
{
    for (size_t i = 0; record->preset && i < COUNT(narrator->presets); i++) {
        if (!narrator->presets[i]) {
            narrator->presets[i] = strdup(record->preset);
            return false;
        }
        if (strcmp(narrator->presets[i], record->preset) == 0)
            return true;
    }
    return false;
}

static void add_fold(struct narrator *narrator, struct page *page, const struct record *record,
                     struct cause *cause)
{
    if (narrator->shown >= MESSAGE_LIMIT) {
        narrator->fell_silent = true;
        page_line(page, "cordon: from here on, most denials are only counted");
        return;
    }
    cause->folded = true;
    page_add(page, STYLE_PLAIN, "cordon: more like that (%s%s", record->op,
             cause->directory ? " in " : "");
    if (cause->directory)
        page_path(page, STYLE_PLAIN, cause->directory);
    page_line(page, ") are only counted");
}

void narrator_tell(struct narrator *narrator, const struct record *record, struct cause *cause,
                   bool had_room)
{
    struct page page;
    if (narrator->telling != TELL_EACH || !cause || cause->folded)
        return;
    if (had_room && repeats_preset(narrator, record)) {
        cause->folded = true;
        return;
    }
    if ((!had_room && narrator->fell_silent) || !start_page(narrator, &page))
        return;
    if (had_room) {
        narrator->shown++;
        message_decision(&page, record, (const char *const *)narrator->settings->argv);
        message_fix(&page, 2, record);
    } else {
        add_fold(narrator, &page, record, cause);
    }
    scoped_free char *text = page_take(&page);
    if (text)
        outlet_send(outlet_of(narrator), text);
}

void narrator_notice(struct narrator *narrator, const char *text)
{
    struct page page;
    if (!start_page(narrator, &page))
        return;
    page_line(&page, "cordon: %s", text);
    scoped_free char *line = page_take(&page);
    if (!line)
        return;
    outlet_send(&narrator->errors, line);
    outlet_send(&narrator->file, line);
}

static void add_audit_report(struct page *page, const struct ending *ending,
                             const char *const *removed)
{
    struct tally *tally = ending->tally;
    if (tally->calls == 0) {
        page_line(page, "cordon: audit: the policy allows all that %s",
                  ending->partial ? "was seen" : "the command did");
        return;
    }
    page_end_line(page);
    page_add(page, STYLE_BOLD, "cordon: audit: the policy would stop ");
    page_count(page, STYLE_BOLD, tally->calls, "call");
    page_end_line(page);
    message_tree(page, tally, AUDIT_ROWS, true);
    message_removed(page, removed, true);
    page_line(page, "`cordon why` explains each; `cordon learn` proposes rules.");
}

static void add_summary_heading(struct page *page, const struct ending *ending)
{
    page_add(page, STYLE_PLAIN, "cordon: the command ");
    if (WIFSIGNALED(ending->status))
        page_add(page, STYLE_PLAIN, "was ended by signal %d", WTERMSIG(ending->status));
    else if (ending->status != 0)
        page_add(page, STYLE_PLAIN, "failed (exit %d)", WEXITSTATUS(ending->status));
    else
        page_add(page, STYLE_PLAIN, "succeeded");
    page_add(page, STYLE_PLAIN, " after ");
    page_count(page, STYLE_PLAIN, ending->tally->calls, "denial");
    page_line(page, "; `cordon why` has the details");
}

static void add_ending(struct narrator *narrator, struct page *page, const struct ending *ending)
{
    long long calls = ending->tally->calls;
    const char *const *removed = (const char *const *)narrator->settings->removed_variables;
    bool failed = ending->status != 0;
    /* Many programs try a second way, which is no news. */
    bool unshown = ending->tally->targets > narrator->shown || calls > 2 * narrator->shown;
    if (narrator->settings->audit) {
        add_audit_report(page, ending, removed);
    } else if (calls > 0 && (failed || unshown)) {
        add_summary_heading(page, ending);
        if (calls > 1 || unshown)
            message_causes(page, ending->tally, SUMMARY_ROWS);
    }
    if (failed && calls > 0 && !narrator->settings->audit && removed && removed[0]) {
        page_add(page, STYLE_PLAIN, "  ");
        message_removed(page, removed, false);
    }
    if (ending->fails_on_denial)
        page_line(page, "cordon: exiting with %d because of --fail-on-denial", EXIT_HAD_DENIAL);
}

void narrator_end(struct narrator *narrator, const struct ending *ending)
{
    struct page page;
    scoped_free char *text = NULL;
    bool eventful =
        ending->tally->calls > 0 || narrator->settings->audit || ending->fails_on_denial;
    if (eventful && narrator->telling != TELL_NOTHING && start_page(narrator, &page)) {
        add_ending(narrator, &page, ending);
        text = page_take(&page);
    }
    if (text)
        outlet_hold(outlet_of(narrator), text);
    if (ending->warnings)
        outlet_hold(&narrator->errors, ending->warnings);
    outlet_flush(&narrator->file);
    if (narrator->file.error && narrator->file.error != EPIPE) {
        scoped_free char *name = command_printable(narrator->settings->options->messages);
        scoped_free char *warning =
            command_format("cordon: --messages %s: %s; some messages were lost\n", name,
                           strerror(narrator->file.error));
        outlet_hold(&narrator->errors, warning);
    }
    outlet_flush(&narrator->errors);
    narrator->errors.fd = -1;

    /* A session's processes go on being explained in a file; a pipe's reader waits for its end. */
    struct stat status;
    if (narrator->file.fd < 0 || fstat(narrator->file.fd, &status) < 0 ||
        !S_ISREG(status.st_mode)) {
        narrator_close(narrator);
        narrator->telling = TELL_NOTHING;
    }
}
