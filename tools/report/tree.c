/* Words a whole tally: as a tree for an audit or a replay, and as a few lines for a summary. */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/report/message.h"

#define TARGET_WIDTH 48
#define COUNT_WIDTH 24
#define LEAVES 3

static const struct cause *next_cause(const struct cause *cause)
{
    return cause->hh.next;
}

static bool is_folder(const struct cause *cause)
{
    return cause->directory && cause->targets > 1;
}

static void add_place(struct page *page, enum style style, const struct cause *cause)
{
    if (!is_folder(cause)) {
        message_target(page, style, cause->examples[0]);
        return;
    }
    page_path(page, style, cause->directory);
    page_add(page, style, "%s", cause->directory[1] ? "/" : "");
}

static void add_counts(struct page *page, long long targets, long long calls)
{
    if (targets > 1) {
        page_count(page, STYLE_PLAIN, targets, "path");
        page_add(page, STYLE_PLAIN, ", ");
    }
    page_count(page, STYLE_PLAIN, calls, "call");
}

static void add_programs(struct page *page, const struct cause *cause)
{
    for (size_t i = 0; i < COUNT(cause->programs) && cause->programs[i]; i++)
        page_add(page, STYLE_PLAIN, "%s%s", i > 0 ? ", " : "",
                 i + 1 < COUNT(cause->programs) ? cause->programs[i] : "...");
}

static void add_remainder(struct page *page, size_t indent, long long count, const char *noun)
{
    if (count < 1)
        return;
    page_add(page, STYLE_FAINT, "%*sand ", (int)indent, "");
    page_count(page, STYLE_FAINT, count, noun);
    page_end_line(page);
}

/* What is in a folder, by the names beneath it. */
static void add_leaves(struct page *page, const struct cause *cause)
{
    long long told = 0;
    size_t room = cause->targets <= CAUSE_EXAMPLES ? CAUSE_EXAMPLES : LEAVES;
    for (size_t i = 0; i < cause->example_count && room > 0; i++, told++) {
        const char *rest = path_beneath(cause->examples[i]->target, cause->directory);
        if (!rest || !rest[0])
            continue;
        page_add(page, STYLE_FAINT, "        %s", rest + 1);
        page_end_line(page);
        room--;
    }
    add_remainder(page, 8, cause->targets - told, "other");
}

static void add_row(struct page *page, const struct cause *cause, size_t index, size_t column)
{
    const struct finding *finding = cause->counts[index];
    enum style style = cause_is_alarming(cause) ? STYLE_BOLD : STYLE_PLAIN;
    page_add(page, STYLE_PLAIN, "      ");
    if (cause->directory)
        add_place(page, style, cause);
    else
        message_target(page, style, cause->examples[index]);
    page_tab(page, column);
    if (cause->directory)
        add_counts(page, cause->targets, cause->calls);
    else
        add_counts(page, 1, finding ? finding->calls : 1);
    const char *caller = record_caller_name(cause->examples[index]);
    if (cause->programs[0])
        page_tab(page, column + COUNT_WIDTH);
    if (cause->directory || cause->targets == 1)
        add_programs(page, cause);
    else if (caller)
        page_add(page, STYLE_PLAIN, "%.40s", caller);
    page_end_line(page);
}

static void add_branch(struct page *page, const struct cause *cause, size_t column)
{
    const struct record *example = cause->examples[0];
    size_t rows = cause->directory ? 1 : cause->example_count;
    for (size_t i = 0; i < rows; i++)
        add_row(page, cause, i, column);
    if (is_folder(cause))
        add_leaves(page, cause);
    else
        add_remainder(page, 6, cause->targets - rows, "other");
    if (!cause_is_alarming(cause))
        return;
    page_add(page, STYLE_PLAIN, "        ");
    if (example->rule.text)
        message_rule_text(page, &example->rule);
    else
        page_add(page, STYLE_PLAIN, "%s", example->reason ? example->reason : "");
    page_end_line(page);
}

static size_t count_column(const struct page *page, const struct tally *tally)
{
    size_t widest = 0;
    for (const struct cause *cause = tally->causes; cause; cause = next_cause(cause)) {
        for (size_t i = 0; i < cause->example_count; i++) {
            const char *text = cause->directory ? cause->directory : cause->examples[i]->target;
            size_t width = page_path_width(page, text) + is_folder(cause);
            if (width > widest && width <= TARGET_WIDTH)
                widest = width;
        }
    }
    return 6 + widest + 2;
}

static void add_headings(struct page *page, const struct cause *cause, const struct cause *before,
                         bool with_parts)
{
    bool alarming = cause_is_alarming(cause);
    bool new_part = with_parts && (!before || cause_is_alarming(before) != alarming);
    if (new_part) {
        page_add(page, alarming ? STYLE_RED : STYLE_YELLOW, "  %s",
                 alarming ? "Protected: look at these first" : "Not allowed by any rule");
        page_end_line(page);
    }
    if (new_part || !before || strcmp(before->examples[0]->op, cause->examples[0]->op) != 0) {
        page_add(page, STYLE_BOLD, "    %s", cause->examples[0]->op);
        page_end_line(page);
    }
}

void message_tree(struct page *page, struct tally *tally, size_t room, bool with_parts)
{
    tally_sort(tally);
    size_t column = count_column(page, tally);
    long long calls = tally->calls;
    const struct cause *before = NULL;
    for (const struct cause *cause = tally->causes; cause && room > 0; cause = next_cause(cause)) {
        add_headings(page, cause, before, with_parts);
        add_branch(page, cause, column);
        calls -= cause->calls;
        before = cause;
        room--;
    }
    add_remainder(page, 2, calls, "other call");
}

void message_cause(struct page *page, const struct cause *cause)
{
    page_add(page, STYLE_PLAIN, "%-7s ", cause->examples[0]->op);
    add_place(page, STYLE_PLAIN, cause);
    if (!is_folder(cause) && cause->targets > 1) {
        page_add(page, STYLE_PLAIN, " and ");
        page_count(page, STYLE_PLAIN, cause->targets - 1, "other");
    }
    page_add(page, STYLE_PLAIN, "  (");
    add_counts(page, is_folder(cause) ? cause->targets : 1, cause->calls);
    page_add(page, STYLE_PLAIN, "%s", cause->programs[0] ? " by " : "");
    add_programs(page, cause);
    page_line(page, ")");
}

void message_causes(struct page *page, struct tally *tally, size_t room)
{
    tally_sort(tally);
    long long calls = tally->calls;
    for (const struct cause *cause = tally->causes; cause && room > 0; cause = next_cause(cause)) {
        page_add(page, STYLE_PLAIN, "  ");
        message_cause(page, cause);
        calls -= cause->calls;
        room--;
    }
    add_remainder(page, 2, calls, "other call");
}

static json_t *cause_as_json(const struct cause *cause)
{
    json_t *programs = json_array(), *examples = json_array();
    for (size_t i = 0; i < COUNT(cause->programs) && cause->programs[i]; i++)
        json_array_append_new(programs, record_string(cause->programs[i]));
    for (size_t i = 0; i < cause->example_count; i++) {
        struct record example = *cause->examples[i];
        example.count = cause->counts[i] ? cause->counts[i]->calls : 1;
        json_array_append_new(examples, record_to_json(&example));
    }
    return json_pack("{sI sI so* so so}", "calls", (json_int_t)cause->calls, "targets",
                     (json_int_t)cause->targets, "directory",
                     is_folder(cause) ? record_string(cause->directory) : NULL, "programs",
                     programs, "decisions", examples);
}

json_t *message_causes_as_json(struct tally *tally)
{
    json_t *causes = json_array();
    tally_sort(tally);
    for (const struct cause *cause = tally->causes; cause; cause = next_cause(cause))
        json_array_append_new(causes, cause_as_json(cause));
    return causes;
}
