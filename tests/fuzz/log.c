/*
 * Fuzzes the log's reader, and all that a record reaches from there. Besides memory errors, it
 * looks for a record that changes when written and read again, and for raw control characters.
 */
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/commands/learn/learn.h"
#include "tools/log/store.h"
#include "tools/report/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct base_dirs dirs = {.workspace = "/h/w", .home = "/h", .cwd = "/h/w"};

static void check_round_trip(const struct record *record)
{
    static struct record_space space;
    struct record again;
    scoped_free char *line = record_encode(record);
    size_t length = strlen(line) - 1;
    line[length] = '\0';
    if (length > RECORD_LINE_LIMIT)
        return;
    if (record_decode(line, length, &space, &again) < 0)
        abort();
    scoped_free char *second = record_encode(&again);
    if (strncmp(line, second, length) != 0)
        abort();
}

static void check_folded(const struct folded *folded, void *context)
{
    (void)context;
    if (!folded->example)
        abort();
}

static void use(const struct record *record, struct formatter *page, struct needs *needs)
{
    struct parsed_request parsed;
    message_decision(page, record, NULL);
    message_call(page, 2, record);
    message_fix(page, 2, record);
    if (record_request(record, &parsed) && parsed.request.path)
        needs_add(needs, &(struct need){.path = parsed.request.path, .pid = record->pid});
    free(parsed.storage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_reader struct reader reader = {0};
    scoped_tally struct tally tally = {.dirs = &dirs};
    struct formatter page;
    int fd = store_nameless_file();
    if (fd < 0 || file_write_fd(fd, data, size) < 0 || reader_open_fd(&reader, fd, "input") < 0 ||
        !format_in_memory(&page, &dirs, false))
        abort();
    reader_rewind(&reader);
    struct needs *needs = needs_new(&dirs, OP_WRITE);
    for (struct record record; reader_next(&reader, &record);) {
        check_round_trip(&record);
        if (!record_decides(&record))
            continue;
        tally_add(&tally, &record);
        use(&record, &page, needs);
    }
    needs_fold(needs, check_folded, NULL);
    needs_free(needs);
    message_run(&page, &reader.facts);
    message_tree(&page, &tally, 10, true);
    message_causes(&page, &tally, 10);
    json_decref(message_causes_as_json(&tally));
    scoped_free char *text = format_take(&page);
    for (const char *next = text; *next; next++)
        if ((unsigned char)*next < ' ' && *next != '\n')
            abort();
    return 0;
}
