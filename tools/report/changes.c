/* Looks after a run's journal: names it, seals it, and reverts it if the options ask for that. */
#include "tools/report/changes.h"

#include "policy/base/scoped.h"
#include "tools/project/turn.h"
#include "tools/undo/git_index.h"
#include "tools/undo/prune.h"
#include "tools/undo/request.h"
#include "tools/undo/store.h"

#include <string.h>
#include <time.h>

#define MANY_DELETED 20
#define UNSAVED_SHOWN 5
/* Pruning reads every journal's seal, so after a small run it is done only now and then. */
#define SMALL_SHARE_OF_LIMIT 1024
#define PRUNE_ONE_IN 32

void changes_open(struct changes *changes, const struct report_settings *settings, const char *run,
                  const char *const *argv, const char *command)
{
    const struct project *project = settings->project;
    *changes = (struct changes){.settings = settings, .run = run, .started = time(NULL)};
    if (settings->options->no_undo)
        return;
    scoped_free char *turn = turn_current(project);
    struct label label = {.run = run,
                          .time = changes->started,
                          .workspace = project->dirs.workspace,
                          .cwd = project->dirs.cwd,
                          .session = project->session,
                          .turn = turn,
                          .argv = argv,
                          .command = command,
                          .parent = settings->parent};
    undo_store_name(project, &label, &changes->journal);
    changes->journal.strict = settings->options->dry_run;
    changes->journal.required = settings->options->dry_run || settings->options->undo_on_failure;
}

void changes_release(struct changes *changes)
{
    undo_store_release(&changes->journal);
}

char *changes_note_unsaved(struct changes *changes, const char *path, int error)
{
    bool refused = changes->journal.strict;
    changes->total.incomplete |= !refused;
    if (++changes->unsaved > UNSAVED_SHOWN)
        return changes->unsaved > UNSAVED_SHOWN + 1
                   ? NULL
                   : string_format("more files could not be saved; they are not listed");
    const char *cause = error == EFBIG    ? "it is larger than undo-file under [limits]"
                        : error == EDQUOT ? "the run has used all of undo-size under [limits]"
                        : error == ENOSPC ? "the disk is nearly full; see `cordon undo --list`"
                        : error == EMLINK
                            ? "that name is deleted, and the file's other names are not known"
                            : strerror(error);
    return string_format(
        "cannot save %s, so %s: %s", path,
        refused ? "the dry run refuses to change it" : "its change cannot be undone", cause);
}

bool changes_seal(struct changes *changes, const char *directory, bool incomplete,
                  struct formatter *output)
{
    struct seal_summary *total = &changes->total, sealed;
    struct problem problem;
    int error = seal_write(directory, incomplete, &sealed, &problem);
    if (error == -ENOENT || error == -ENOTDIR)
        return false;
    if (error) {
        format_line(output, "cordon: %s", problem.text);
        total->incomplete = true;
        return true;
    }
    git_index_note(directory, changes->settings->project->dirs.workspace, changes->started);
    total->created += sealed.created;
    total->modified += sealed.modified;
    total->deleted += sealed.deleted;
    total->bytes += sealed.bytes;
    total->incomplete |= sealed.incomplete;
    total->deleted_history |= sealed.deleted_history;
    return sealed.created || sealed.modified || sealed.deleted || sealed.directories;
}

static bool seal_segment(struct changes *changes, struct formatter *output)
{
    unsigned segment = changes->segment++;
    scoped_free char *directory = segment
                                      ? string_format("%s.%u", changes->journal.directory, segment)
                                      : string_format("%s", changes->journal.directory);
    return changes_seal(changes, directory, changes->total.incomplete, output);
}

static bool put_back(const struct changes *changes, struct formatter *output)
{
    const struct report_settings *settings = changes->settings;
    struct undo_request request = {
        settings->options->dry_run ? VERB_END_DRY_RUN : VERB_END_FAILED_RUN, .run = changes->run};
    return request_perform(&(struct undo_job){&request, settings->project, .output = output,
                                              .errors = output}) == 0;
}

static void warn_of_deletions(const struct seal_summary *total, struct formatter *output)
{
    if ((total->deleted < MANY_DELETED && !total->deleted_history) ||
        !(audience_is_model() || isatty(STDERR_FILENO)))
        return;
    format_add(output, STYLE_PLAIN, "cordon: this run deleted ");
    format_count(output, STYLE_BOLD, (long long)total->deleted, "file");
    format_line(output, "%s; `cordon undo` puts %s",
                total->deleted_history ? ", and with them a repository's history" : "",
                total->incomplete ? "back those that could be saved" : "them back");
}

bool changes_end(struct changes *changes, struct record *end, struct formatter *output)
{
    const struct options *options = changes->settings->options;
    struct seal_summary *total = &changes->total;
    end->undo = "off";
    if (!changes->journal.directory || changes->off)
        return true;
    total->incomplete |= end->partial;
    bool changed = seal_segment(changes, output);
    end->created = (long long)total->created;
    end->modified = (long long)total->modified;
    end->deleted = (long long)total->deleted;
    end->undo = total->incomplete ? "incomplete" : "complete";

    bool reverts = options->dry_run || (options->undo_on_failure && changes->failed);
    bool clean = !reverts || !changed || put_back(changes, output);
    if (options->dry_run && !changed)
        format_line(output, "cordon: dry run: no file was changed");
    if (options->dry_run)
        format_line(output, "cordon: network effects stay, as do changes to temporary files, "
                            "caches and what [undo] skips");
    if (!reverts)
        warn_of_deletions(total, output);
    if (total->bytes > changes->journal.size_limit / SMALL_SHARE_OF_LIMIT ||
        (total->bytes > 0 && strtoul(changes->run, NULL, 16) % PRUNE_ONE_IN == 1))
        prune_to_limit(changes->settings->project, false);
    return clean;
}
