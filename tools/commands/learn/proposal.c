/*
 * Drafts rules in rounds. Each round replays the runs under the drafts so far, so the last one is
 * the check of the whole proposal.
 */
#include "policy/base/scoped.h"
#include "tools/commands/learn/learn.h"
#include "tools/report/quiet.h"

#define ROUNDS 5
#define OTHER_LIMIT 200

/* What one replay found that a rule could supply. */
struct round {
    struct proposal *proposal;
    bool gathers; /* otherwise it only counts what is left */
    struct needs *paths[PATH_SECTIONS];
    struct record *others[OTHER_LIMIT];
    size_t other_count;
    long long gathered;
};

static bool gather_other(struct round *round, const struct record *record)
{
    for (size_t i = 0; i < round->other_count; i++)
        if (!strcmp(round->others[i]->target, record->target) &&
            !strcmp(round->others[i]->op, record->op))
            return true;
    struct record *copy = round->other_count < OTHER_LIMIT ? record_copy(record) : NULL;
    if (copy)
        round->others[round->other_count++] = copy;
    return copy != NULL;
}

static bool gather(struct round *round, const struct record *record, const struct request *request,
                   const struct decision *decision)
{
    if (decision->section >= PATH_SECTIONS || !request->path)
        return gather_other(round, record);
    struct need need = {.path = request->path,
                        .makes_directory = request->makes_directory,
                        .deletes = request->op == OP_DELETE,
                        .user = record_caller_name(record),
                        .pid = record->pid};
    return needs_add(round->paths[decision->section], &need);
}

static void judge(struct round *round, struct record *record, const struct request *request)
{
    const struct policy *policy = drafts_policy(round->proposal);
    struct decision decision = policy_decide(policy, request);
    if (decision.verdict == VERDICT_ALLOW || decision.quiet || record->granted ||
        quiet_covers(policy, record) ||
        (decision.verdict == VERDICT_ASK && record_is_allowed(record)))
        return;
    if (round->gathers && !learn_is_explicit(policy, &decision) &&
        gather(round, record, request, &decision)) {
        round->gathered++;
        return;
    }
    struct description description = {0};
    record_describe(record, &description, policy, request, &decision);
    record->verdict = "deny";
    tally_add(&round->proposal->left, record);
    description_release(&description);
}

static void replay(struct round *round, struct reader *reader)
{
    struct tally *left = &round->proposal->left;
    for (struct record record; reader_next(reader, &record);) {
        struct parsed_request parsed = {0};
        if (!record_decides(&record))
            continue;
        round->proposal->calls += record_calls(&record);
        if (record.type == RECORD_REPEAT) {
            record.verdict = "deny";
            tally_add_known(left, &record);
        } else if (record_request(&record, &parsed)) {
            judge(round, &record, &parsed.request);
        } else if (!record_is_allowed(&record)) {
            tally_add(left, &record);
        }
        free(parsed.storage);
    }
}

static void draft_path(const struct folded *folded, void *context)
{
    struct proposal *proposal = context;
    const struct policy *policy = drafts_policy(proposal);
    /* If the new preset that allows it leaves some of the directory out, the next round tells. */
    if (folded_is_allowed(folded, policy))
        return;
    scoped_free char *target = policy_spell_path(policy, folded->path, true);
    if (!target)
        return;
    const char *slash = strrchr(target, '/'), *name = strrchr(folded->path, '/') + 1;
    scoped_free char *pattern = NULL;
    if (folded->shape && slash && strncmp(slash + 1, name, strlen(name)) == 0 &&
        !shape_is_risky(policy, folded->section, folded->path, folded->shape))
        pattern = string_format("%.*s/%s%s", (int)(slash - target), target, folded->shape,
                                slash + 1 + strlen(name));
    drafts_add(proposal, DRAFT_ALLOW, folded->section, pattern ? pattern : target, folded->users);
}

/* `option` is OP=TARGET. A target that would need escapes in a file is left to the user. */
static void draft_option(struct proposal *proposal, const char *option, const struct users *users)
{
    size_t length = strcspn(option, "=");
    scoped_free char *name = string_format("%.*s", (int)length, option);
    int section = op_parse(name);
    const char *target = option + length + (option[length] != '\0');
    scoped_free char *printable = string_printable(target);
    if (section < 0 || strcmp(printable, target) != 0 || strchr(target, '"'))
        return;
    bool quoted = section != OP_EXEC && section != OP_HTTP && strpbrk(target, " ;#$,");
    scoped_free char *line = string_format(quoted ? "\"%s\"" : "%s", target);
    if (quoted || !strpbrk(target, ";#"))
        drafts_add(proposal, DRAFT_ALLOW, section, line, users);
}

static void draft_other(struct proposal *proposal, const struct record *record, bool lookups)
{
    struct parsed_request parsed;
    if (record_request(record, &parsed) && parsed.request.endpoint.any_port == lookups &&
        policy_decide(drafts_policy(proposal), &parsed.request).verdict != VERDICT_ALLOW) {
        size_t known = proposal->count;
        struct users users = {0};
        struct fix fix = {0};
        users_add(&users, record_caller_name(record));
        policy_suggest(drafts_policy(proposal), &parsed.request, &fix);
        for (size_t i = 0; i < COUNT(fix.rules) && fix.rules[i]; i++)
            draft_option(proposal, fix.rules[i], &users);
        fix_release(&fix);
        drafts_adopt(proposal, known);
    }
    free(parsed.storage);
}

static void draft_round(struct round *round, bool with_presets)
{
    struct proposal *proposal = round->proposal;
    if (with_presets)
        presets_draft(proposal, round->paths);
    size_t known = proposal->count;
    for (int section = 0; section < PATH_SECTIONS; section++)
        needs_fold(round->paths[section], draft_path, proposal);
    drafts_adopt(proposal, known);
    /* A rule for a host's port allows looking the host up, so those come first. */
    for (int lookups = 0; lookups < 2; lookups++)
        for (size_t i = 0; i < round->other_count; i++)
            draft_other(proposal, round->others[i], lookups);
}

static void round_release(struct round *round)
{
    for (int section = 0; section < PATH_SECTIONS; section++)
        needs_free(round->paths[section]);
    for (size_t i = 0; i < round->other_count; i++)
        free(round->others[i]);
}

int proposal_make(struct proposal *proposal, struct reader *readers, size_t count,
                  struct problem *problem)
{
    const struct base_dirs *dirs = &proposal->project->dirs;
    bool progress = true;
    for (int number = 0;; number++) {
        __attribute__((cleanup(round_release))) struct round round = {
            .proposal = proposal, .gathers = progress && number < ROUNDS};
        for (int section = 0; section < PATH_SECTIONS; section++)
            round.paths[section] = needs_new(dirs, section);
        tally_release(&proposal->left);
        proposal->left = (struct tally){.dirs = dirs};
        proposal->calls = 0;
        for (size_t i = 0; i < count; i++) {
            if (number > 0)
                reader_rewind(&readers[i]);
            replay(&round, &readers[i]);
            int error = number == 0 ? reader_check(&readers[i], problem) : 0;
            if (error < 0)
                return error;
        }
        if (round.gathered == 0)
            return 0;
        size_t known = proposal->count;
        draft_round(&round, number == 0);
        progress = proposal->count > known;
    }
}

void proposal_release(struct proposal *proposal)
{
    drafts_drop(proposal, 0);
    free(proposal->trial);
    tally_release(&proposal->left);
}
