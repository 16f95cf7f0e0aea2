/* The log's records, the pruning of the store, the tally's bounds and temporary names. */
#include "tests/unit/policy_fixture.h"
#include "tests/unit/range.h"
#include "tools/commands/learn/learn.h"
#include "tools/log/store.h"

#include <ftw.h>

static struct record_space space;

static int decode(const char *line, struct record *record)
{
    return record_decode(line, strlen(line), &space, record);
}

TEST(any_bytes_come_back_from_a_line_that_jansson_accepts)
{
    static const char pieces[] =
        "a\"\\\n\x1b\x7f\x80\xbe\xbf\xc0\xc3\xa9\xe2\xed\xa0\xee\xf0\x9f\xf4\xff";
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char target[12] = "";
        for (size_t i = 0, length = rand_r(&seed) % sizeof target; i < length; i++)
            target[i] = pieces[rand_r(&seed) % (sizeof pieces - 1)];
        const char *argv[] = {target, "", NULL};
        struct record back, record = {.type = RECORD_DECISION,
                                      .verdict = "deny",
                                      .op = "read",
                                      .target = target,
                                      .argv = argv};
        scoped_free char *line = record_encode(&record);
        json_t *parsed = json_loads(line, 0, NULL);
        assert_non_null(parsed);
        scoped_free char *as_utf8 = json_dumps(parsed, 0);
        json_decref(parsed);
        *strchr(line, '\n') = '\0';
        assert_int_equal(decode(round % 2 ? line : as_utf8, &back), 0);
        assert_string_equal(back.target, target);
        assert_string_equal(back.argv[0], target);
        assert_null(back.argv[2]);
    }
}

TEST(a_line_cut_anywhere_is_damaged)
{
    char line[] = "{\"v\":1,\"type\":\"decision\",\"verdict\":\"deny\",\"op\":\"read\",\"target\":"
                  "\"/\\ud83d\\ude00\",\"argv\":[\"a\"],\"rule\":{\"line\":4,\"admin\":true}}";
    struct record record;
    assert_int_equal(decode(line, &record), 0);
    assert_string_equal(record.target, "/\xf0\x9f\x98\x80");
    assert_true(record.rule.admin && record.rule.line == 4);
    for (size_t length = strlen(line); length-- > 0;) {
        line[length] = '\0';
        assert_int_equal(decode(line, &record), -EINVAL);
    }
    assert_int_equal(decode("{\"v\":1,\"type\":\"decision\"}", &record), -EINVAL);
    assert_int_equal(decode("{\"v\":1,\"type\":\"notice\",\"text\":\"\\u0000\"}", &record),
                     -EINVAL);
}

TEST(only_a_resolved_path_becomes_a_request)
{
    static const char *const unresolved[] = {"", "a", "/a/", "/a//b", "/a/./b", "/a/..", "//"};
    struct parsed_request parsed;
    for (size_t i = 0; i < COUNT(unresolved); i++)
        assert_false(
            record_request(&(struct record){.op = "write", .target = unresolved[i]}, &parsed));
    assert_true(record_request(&(struct record){.op = "write", .target = "/.../..a"}, &parsed));
}

static struct stored_run store_run(const struct project *project, bool denied, off_t size)
{
    struct stored_run run = {0};
    store_choose_id(run.id);
    assert_int_equal(store_create(project, &run), 0);
    assert_int_equal(ftruncate(run.fd, size), 0);
    if (denied)
        store_mark_denied(&run);
    return run;
}

static struct stored_run finished_run(const struct project *project, bool denied, off_t size)
{
    struct stored_run run = store_run(project, denied, size);
    close(run.fd);
    return run;
}

static bool is_kept(const struct project *project, struct stored_run run)
{
    scoped_free char *question = string_format("run %s", run.id);
    scoped_fd int fd = store_answer(project, question, false);
    return fd >= 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

TEST(pruning_spares_live_runs_and_the_latest_denial_of_each_workspace)
{
    char directory[] = "/tmp/cordon-store.XXXXXX";
    struct project here = {.dirs.workspace = "/here", .state_dir = mkdtemp(directory)};
    struct project there = {.dirs.workspace = "/there", .state_dir = directory};
    struct stored_run live = store_run(&here, false, 1), old = finished_run(&here, false, 1);
    struct stored_run older = finished_run(&here, true, 1), latest = finished_run(&here, true, 9);
    for (int i = 0; i < 420; i++)
        finished_run(&there, i % 2, 0);
    struct stored_run large[5];
    for (size_t i = 0; i < COUNT(large); i++)
        large[i] = finished_run(&there, true, STORE_RUN_LIMIT);
    store_prune(&there);
    assert_true(is_kept(&here, live) && is_kept(&here, latest) && is_kept(&here, large[2]));
    assert_false(is_kept(&here, old) || is_kept(&here, older) || is_kept(&here, large[1]));
    close(live.fd);
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TEST(a_tally_counts_a_flood_in_bounded_room)
{
    scoped_tally struct tally tally = {.dirs = &usual_places};
    char target[1100];
    struct record record = {
        .type = RECORD_DECISION, .verdict = "deny", .op = "write", .target = target};
    for (int i = 0; i < 30000; i++) {
        snprintf(target, sizeof target, HOME "/%d/%01000d", i, i);
        assert_non_null(tally_add(&tally, &record));
    }
    assert_int_equal(tally.calls, 30000);
    assert_between(tally.bytes, 1, 13 << 20);
    assert_between(HASH_COUNT(tally.causes), 1, 1000);
    record.op = "read";
    assert_int_equal(tally_add(&tally, &record)->calls, 1);
}

TEST(the_made_up_part_of_a_name_becomes_a_pattern)
{
    static const char *const shapes[][2] = {
        {".toolrc.4121", ".toolrc.[0-9]*"},
        {".toolrc4121", ".toolrc[0-9]*"},
        {"db.json.Xk29Qa", "db.json.*"},
        {"out-17.tmp", "out-[0-9]*.tmp"},
        {"sedXk29Qa", "sed??????"},
        {"tmpk3j_x9qa", "tmp????????"},
        {".toolrc.lock", NULL},
        {"4121", NULL},
        {".a.Xk29Qa", NULL},
        {"we ird.4121", NULL},
    };
    char shape[SHAPE_SIZE];
    for (size_t i = 0; i < COUNT(shapes); i++) {
        assert_int_equal(shape_of(shapes[i][0], true, shape), shapes[i][1] != NULL);
        if (shapes[i][1])
            assert_string_equal(shape, shapes[i][1]);
    }
    assert_false(shape_of("tool.backup", false, shape));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_come_back_from_a_line_that_jansson_accepts),
        cmocka_unit_test(a_line_cut_anywhere_is_damaged),
        cmocka_unit_test(only_a_resolved_path_becomes_a_request),
        cmocka_unit_test(pruning_spares_live_runs_and_the_latest_denial_of_each_workspace),
        cmocka_unit_test(a_tally_counts_a_flood_in_bounded_room),
        cmocka_unit_test(the_made_up_part_of_a_name_becomes_a_pattern),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
