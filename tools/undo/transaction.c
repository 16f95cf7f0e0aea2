/* Picks a transaction's records out of a journal, and reverts them as if they were a whole run. */
#include "tools/undo/transaction.h"

#include "interpose/journal/path_set.h"
#include "policy/base/scoped.h"
#include "tools/undo/model.h"
#include "tools/undo/revert.h"

static bool belongs_to(const struct journal_record *head, uint32_t id)
{
    return head->kind != JOURNAL_LOST && head->transaction == id;
}

/* Drops the records of others, unless reverting the rest would take their work with it. */
static int keep_transaction(struct journal_reader *reader, uint32_t id, struct problem *problem)
{
    __attribute__((cleanup(path_set_clear))) struct path_set touched = {0};
    size_t kept = 0;
    for (size_t i = 0; i < reader->count; i++) {
        struct parsed_record record = journal_parse(reader->records[i]);
        bool moves = record.head.kind == JOURNAL_MOVED || record.head.kind == JOURNAL_EXCHANGED;
        const char *other = moves ? record.other : record.path;
        if (belongs_to(&record.head, id)) {
            reader->records[kept++] = reader->records[i];
            if (!path_set_add(&touched, record.path) || !path_set_add(&touched, other))
                return problem_set(problem, ENOMEM, "out of memory");
        } else if (path_set_has(&touched, record.path) || path_set_has(&touched, other) ||
                   (kept && moves && S_ISDIR(record.head.state.mode))) {
            return problem_set(problem, EBUSY, "another process has changed %s meanwhile",
                               record.path);
        }
    }
    reader->count = kept;
    return 0;
}

static int read_records(struct effect *effect, const char *directory, uint32_t id,
                        struct problem *problem)
{
    struct journal_reader *reader = &effect->journals[0].reader;
    return journal_reader_open_running(reader, directory, problem)
               ?: keep_transaction(reader, id, problem);
}

/* Sealing uses an effect up, so the records are read twice. */
static int load(struct effect *effect, const char *directory, uint32_t id, struct problem *problem)
{
    struct effect *sealed = effect_new(1);
    int error = read_records(sealed, directory, id, problem)
                    ?: seal_effect(sealed, 0, &effect->journals[0].seal, problem)
                    ?: read_records(effect, directory, id, problem);
    effect_free(sealed);
    if (!error)
        effect_replay(effect);
    return error;
}

static void describe_obstacle(enum obstacle obstacle, const char *path, int error, void *problem)
{
    if (obstacle == OBSTACLE_DENIED)
        problem_set(problem, EPERM, "the policy does not allow restoring %s", path);
    else if (obstacle == OBSTACLE_FAILED)
        problem_set(problem, error, "cannot restore %s: %s", path, strerror(error));
    else
        problem_set(problem, EBUSY, "another process has changed %s meanwhile", path);
}

struct authorship {
    const struct transaction *transaction;
    struct effect *effect;
    struct problem *problem;
    int error;
};

/* Of a git directory, only the references are anybody's work. The rest is git's scratch, such as
 * the message that it had an editor write, or the index that a shell's prompt refreshes. */
static bool may_hold_work(const char *path)
{
    const char *inside = strstr(path, "/.git/");
    return !inside || strstr(inside, "/refs/");
}

static void check_author(const struct change *change, void *context)
{
    struct authorship *check = context;
    const struct transaction *transaction = check->transaction;
    struct stat status;
    if (check->error || !change->net.after.mode || !may_hold_work(change->later_path) ||
        cursor_lstat(&check->effect->cursor, change->later_path, &status) < 0 ||
        S_ISDIR(status.st_mode))
        return;
    struct journal_time time = version_of_status(&status).modified;
    int64_t changed = (int64_t)time.seconds * 1000 + time.nanoseconds / 1000000;
    /* A file that was only renamed keeps its content, whoever wrote that. */
    bool known = change->net.same_content;
    for (size_t i = 0; i < transaction->period_count; i++)
        known |= changed >= transaction->periods[i].start && changed <= transaction->periods[i].end;
    if (!known)
        check->error = problem_set(check->problem, EBUSY,
                                   "another process has changed %s meanwhile", change->later_path);
}

static int check_authors(struct effect *effect, const struct transaction *transaction,
                         struct problem *problem)
{
    struct authorship check = {transaction, effect, problem, .error = 0};
    effect_walk(effect, (struct selection){0}, false, check_author, &check);
    return check.error;
}

int transaction_revert(const char *directory, const struct transaction *transaction,
                       const struct policy *policy, struct problem *problem)
{
    struct effect *effect = effect_new(1);
    struct problem obstacle = {0};
    struct revert_request request = {
        .old_times = true,
        .skips = policy,
        .limit = policy,
        .own = {.directory = directory,
                .file_limit = policy_limit(policy, LIMIT_UNDO_FILE),
                .size_limit = policy_limit(policy, LIMIT_UNDO_SIZE),
                .appends = true},
        .obstacle = describe_obstacle,
        .context = &obstacle,
    };
    int result = load(effect, directory, transaction->id, problem)
                     ?: check_authors(effect, transaction, problem)
                     ?: revert(effect, &request, &(struct seal_summary){0}, problem);
    effect_free(effect);
    if (result && obstacle.text[0])
        *problem = obstacle;
    return result > 0 ? -EBUSY : result;
}
