/* Formats a whole tally: as a tree for an audit or a replay, and as a few lines for a summary. */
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

static void add_place(struct formatter *output, enum style style, const struct cause *cause)
{
    if (!is_folder(cause)) {
        message_target(output, style, cause->examples[0]);
        return;
    }
    format_path(output, style, cause->directory);
    format_add(output, style, "%s", cause->directory[1] ? "/" : "");
}

static void add_counts(struct formatter *output, long long targets, long long calls)
{
    if (targets > 1) {
        format_count(output, STYLE_PLAIN, targets, "path");
        format_add(output, STYLE_PLAIN, ", ");
    }
    format_count(output, STYLE_PLAIN, calls, "call");
}

static void add_programs(struct formatter *output, const struct cause *cause)
{
    for (size_t i = 0; i < COUNT(cause->programs) && cause->programs[i]; i++)
        format_add(output, STYLE_PLAIN, "%s%s", i > 0 ? ", " : "",
                   i + 1 < COUNT(cause->programs) ? cause->programs[i] : "...");
}

static void add_remainder(struct formatter *output, size_t indent, long long count,
                          const char *noun)
{
    if (count < 1)
        return;
    format_add(output, STYLE_FAINT, "%*sand ", (int)indent, "");
    format_count(output, STYLE_FAINT, count, noun);
    format_end_line(output);
}

/* What is in a folder, by the names beneath it. */
static void add_leaves(struct formatter *output, const struct cause *cause)
{
    long long told = 0;
    size_t room = cause->targets <= CAUSE_EXAMPLES ? CAUSE_EXAMPLES : LEAVES;
    for (size_t i = 0; i < cause->example_count && room > 0; i++, told++) {
        const char *rest = path_beneath(cause->examples[i]->target, cause->directory);
        if (!rest || !rest[0])
            continue;
        format_add(output, STYLE_FAINT, "        %s", rest + 1);
        format_end_line(output);
        room--;
    }
    add_remainder(output, 8, cause->targets - told, "other");
}

static void add_row(struct formatter *output, const struct cause *cause, size_t index,
                    size_t column)
{
    const struct finding *finding = cause->counts[index];
    enum style style = cause_is_alarming(cause) ? STYLE_BOLD : STYLE_PLAIN;
    format_add(output, STYLE_PLAIN, "      ");
    if (cause->directory)
        add_place(output, style, cause);
    else
        message_target(output, style, cause->examples[index]);
    format_tab(output, column);
    if (cause->directory)
        add_counts(output, cause->targets, cause->calls);
    else
        add_counts(output, 1, finding ? finding->calls : 1);
    const char *caller = record_caller_name(cause->examples[index]);
    if (cause->programs[0])
        format_tab(output, column + COUNT_WIDTH);
    if (cause->directory || cause->targets == 1)
        add_programs(output, cause);
    else if (caller)
        format_add(output, STYLE_PLAIN, "%.40s", caller);
    format_end_line(output);
}

static void add_branch(struct formatter *output, const struct cause *cause, size_t column)
{
    const struct record *example = cause->examples[0];
    size_t rows = cause->directory ? 1 : cause->example_count;
    for (size_t i = 0; i < rows; i++)
        add_row(output, cause, i, column);
    if (is_folder(cause))
        add_leaves(output, cause);
    else
        add_remainder(output, 6, cause->targets - rows, "other");
    if (!cause_is_alarming(cause))
        return;
    format_add(output, STYLE_PLAIN, "        ");
    if (example->rule.text)
        message_rule_text(output, &example->rule);
    else
        format_add(output, STYLE_PLAIN, "%s", example->reason ? example->reason : "");
    format_end_line(output);
}

static size_t count_column(const struct formatter *output, const struct tally *tally)
{
    size_t widest = 0;
    for (const struct cause *cause = tally->causes; cause; cause = next_cause(cause)) {
        for (size_t i = 0; i < cause->example_count; i++) {
            const char *text = cause->directory ? cause->directory : cause->examples[i]->target;
            size_t width = format_path_width(output, text) + is_folder(cause);
            if (width > widest && width <= TARGET_WIDTH)
                widest = width;
        }
    }
    return 6 + widest + 2;
}

static void add_headings(struct formatter *output, const struct cause *cause,
                         const struct cause *before, bool with_parts)
{
    bool alarming = cause_is_alarming(cause);
    bool new_part = with_parts && (!before || cause_is_alarming(before) != alarming);
    if (new_part) {
        format_add(output, alarming ? STYLE_RED : STYLE_YELLOW, "  %s",
                   alarming ? "Protected: look at these first" : "Not allowed by any rule");
        format_end_line(output);
    }
    if (new_part || !before || strcmp(before->examples[0]->op, cause->examples[0]->op) != 0) {
        format_add(output, STYLE_BOLD, "    %s", cause->examples[0]->op);
        format_end_line(output);
    }
}

void message_tree(struct formatter *output, struct tally *tally, size_t room, bool with_parts)
{
    tally_sort(tally);
    size_t column = count_column(output, tally);
    long long calls = tally->calls;
    const struct cause *before = NULL;
    for (const struct cause *cause = tally->causes; cause && room > 0; cause = next_cause(cause)) {
        add_headings(output, cause, before, with_parts);
        add_branch(output, cause, column);
        calls -= cause->calls;
        before = cause;
        room--;
    }
    add_remainder(output, 2, calls, "other call");
}

void message_cause(struct formatter *output, const struct cause *cause)
{
    format_add(output, STYLE_PLAIN, "%-7s ", cause->examples[0]->op);
    add_place(output, STYLE_PLAIN, cause);
    if (!is_folder(cause) && cause->targets > 1) {
        format_add(output, STYLE_PLAIN, " and ");
        format_count(output, STYLE_PLAIN, cause->targets - 1, "other");
    }
    format_add(output, STYLE_PLAIN, "  (");
    add_counts(output, is_folder(cause) ? cause->targets : 1, cause->calls);
    format_add(output, STYLE_PLAIN, "%s", cause->programs[0] ? " by " : "");
    add_programs(output, cause);
    format_line(output, ")");
}

void message_causes(struct formatter *output, struct tally *tally, size_t room)
{
    tally_sort(tally);
    long long calls = tally->calls;
    for (const struct cause *cause = tally->causes; cause && room > 0; cause = next_cause(cause)) {
        format_add(output, STYLE_PLAIN, "  ");
        message_cause(output, cause);
        calls -= cause->calls;
        room--;
    }
    add_remainder(output, 2, calls, "other call");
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
