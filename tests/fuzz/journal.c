/*
 * Fuzzes the undo journal's reader, and all that its records reach short of changing a file: the
 * seal, the net effect and the check. An input that starts as a journal does is only read, since
 * its paths could be any. Any other chooses records within a directory that does not exist.
 */
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "tools/undo/journal_reader.h"
#include "tools/undo/revert.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void put_path(FILE *out, uint8_t choice)
{
    fputs("/cordon-test.absent", out);
    for (int depth = 0; depth <= choice % 3; depth++)
        fprintf(out, "/%c", 'a' + (choice >> (2 + 2 * depth)) % 3);
    fputc('\0', out);
}

/* Eight bytes of input make one record that is well formed, however little sense it makes. */
static void put_record(FILE *journal, const uint8_t *choices, bool is_label)
{
    static const uint32_t types[] = {S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO};
    struct journal_record head = {.kind =
                                      is_label ? JOURNAL_LABEL : JOURNAL_CREATED + choices[0] % 7,
                                  .flags = choices[1] % 8,
                                  .state = {types[choices[2] % 4] | 0644, .inode = choices[3] % 4,
                                            .links = choices[4] % 4, .size = choices[5] % 2}};
    scoped_free char *bytes = NULL;
    size_t size;
    FILE *out = open_memstream(&bytes, &size);
    fwrite(&head, sizeof head, 1, out);
    put_path(out, choices[6]);
    put_path(out, choices[7]);
    fclose(out);
    head.size = (uint32_t)size;
    memcpy(bytes, &head, sizeof head);
    memcpy(bytes, &(uint64_t){journal_checksum(bytes, size)}, sizeof head.checksum);
    fwrite(bytes, size, 1, journal);
}

/* Mends each checksum, so that damage reaches the checks behind it. */
static void put_raw(FILE *journal, const uint8_t *data, size_t size)
{
    scoped_free char *bytes = memcpy(memory_allocate(size + 1, 1), data, size);
    struct journal_record head;
    for (size_t at = strlen(JOURNAL_MAGIC); at + sizeof head <= size; at += head.size) {
        memcpy(&head, bytes + at, sizeof head);
        if (head.size < sizeof head || head.size > size - at)
            break;
        memcpy(bytes + at, &(uint64_t){journal_checksum(bytes + at, head.size)}, sizeof(uint64_t));
    }
    fwrite(bytes, size, 1, journal);
}

static void check_change(const struct net_change *change, void *context)
{
    (void)context;
    if (change->path[0] != '/' || strstr(change->path, "/../") || !change->before.link_text ||
        !change->after.link_text)
        abort();
}

static void use_effect(const char *directory)
{
    struct effect *effect;
    struct problem problem;
    if (effect_load((const char *[]){directory, directory}, 2, &effect, &problem) < 0)
        abort();
    effect_visit(effect, (struct selection){0}, true, check_change, NULL);
    revert_check(effect, &(struct revert_request){0}, &problem);
    effect_free(effect);
    if (effect_load(&directory, 1, &effect, &problem) < 0)
        abort();
    struct selection selection = {(const char *[]){"/cordon-test.absent/a/b"}, 1};
    effect_earlier(effect, selection.paths[0], &(struct file_version){0});
    revert_check(effect, &(struct revert_request){.selection = selection}, &problem);
    effect_free(effect);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scoped_free char *directory = file_resolve("store/journal");
    file_make_directories(directory, 0700);
    unlink("store/journal/seal");
    FILE *journal = fopen("store/journal/" JOURNAL_FILE, "we");
    bool is_raw = size && data[0] == JOURNAL_MAGIC[0];
    if (is_raw) {
        put_raw(journal, data, size);
    } else {
        fputs(JOURNAL_MAGIC, journal);
        for (size_t at = 0; at + 8 <= size && at < 1024; at += 8)
            put_record(journal, data + at, at == 0);
    }
    fclose(journal);
    struct journal_reader reader;
    struct problem problem = {""};
    int error = journal_reader_open(&reader, directory, &problem);
    for (size_t i = 0; !error && i < reader.count; i++)
        if (!journal_path_is_valid(journal_parse(reader.records[i]).path))
            abort();
    journal_reader_close(&reader);
    if (error && (!is_raw || error != -EBADMSG || !strstr(problem.text, directory)))
        abort();
    if (!is_raw)
        use_effect(directory);
    return 0;
}
