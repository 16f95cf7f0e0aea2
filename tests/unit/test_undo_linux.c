/* Undo's answers to damage, to other people's changes, and to a writer that was killed. */
#include "tests/unit/undo_fixture.h"

#include <sys/wait.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define FORCED ((struct revert_request){.force = true})

static void run_write(const char *name, const char *text)
{
    assert_true(JOURNALLED(ACTION_WRITE, at(name), NULL, put_text(at(name), text)));
}

static void run_remove(const char *name)
{
    assert_true(JOURNALLED(ACTION_REMOVE, at(name), NULL, remove(at(name))));
}

static void run_rename(const char *from, const char *to)
{
    assert_true(JOURNALLED(ACTION_RENAME, at(from), at(to), rename(at(from), at(to))));
}

static void assert_holds(const char *name, const char *text)
{
    scoped_free char *found = NULL;
    size_t size;
    assert_int_equal(file_read(at(name), 1 << 20, &found, &size), 0);
    assert_string_equal(found, text);
}

static struct stat status_of(const char *name)
{
    struct stat status = {0};
    lstat(at(name), &status);
    return status;
}

static void assert_refused_as_damaged(void)
{
    assert_int_equal(REVERT(FORCED, 0), -EBADMSG);
    assert_non_null(strstr(problem.text, journals[0]));
    assert_int_equal(access(journals[--journal_count], F_OK), -1);
    free(journals[journal_count]);
    assert_holds("changed", "new");
}

TEST(every_damaged_byte_and_every_cut_is_noticed)
{
    put_text(at("changed"), "old");
    begin_run();
    run_write("changed", "new");
    run_write("created", "new");
    end_run();
    for (const char *const *name = (const char *[]){"journal", "seal", NULL}; *name; name++) {
        scoped_free char *path = file_join(journals[0], *name), *bytes = NULL;
        size_t size;
        assert_int_equal(file_read(path, 1 << 20, &bytes, &size), 0);
        scoped_fd int fd = open(path, O_WRONLY);
        for (size_t i = 0; i < size; i++) {
            assert_int_equal(pwrite(fd, &(char){(char)(bytes[i] ^ 4)}, 1, (off_t)i), 1);
            assert_refused_as_damaged();
            assert_int_equal(ftruncate(fd, (off_t)i), 0);
            assert_refused_as_damaged();
            assert_int_equal(pwrite(fd, bytes, size, 0), size);
        }
    }
    assert_int_equal(REVERT(PLAINLY, 0), 0);
    assert_holds("changed", "old");
}

TEST(a_saved_file_that_is_changed_or_missing_is_damage)
{
    put_text(at("changed"), "old");
    put_text(at("removed"), "old");
    begin_run();
    scoped_free char *linked = NULL;
    run_write("changed", "new");
    linked = string_format("%s/%llx", journals[0], (unsigned long long)journal_mark(journal));
    run_remove("removed");
    end_run();
    put_text(linked, "OLD");
    assert_int_equal(utimensat(AT_FDCWD, linked, (struct timespec[2]){0}, 0), 0);
    assert_refused_as_damaged();
    assert_int_equal(unlink(linked), 0);
    assert_refused_as_damaged();
}

TEST(what_someone_did_between_two_runs_stops_their_undo)
{
    put_text(at("file"), "0");
    begin_run();
    run_write("file", "1");
    assert_true(JOURNALLED(ACTION_CREATE, at("new"), NULL, mkdir(at("new"), 0755)));
    end_run();
    put_text(at("file"), "by hand");
    put_text(at("new/mine"), "by hand");
    begin_run();
    run_write("file", "2");
    run_write("new/mine", "2");
    end_run();
    assert_int_equal(REVERT(PLAINLY, 0, 1), 1);
    assert_string_equal(obstacles, "added new/mine\nchanged file\n");
    assert_holds("file", "2");
    assert_int_equal(REVERT(FORCED, 0, 1), 0);
    assert_holds("file", "0");
}

TEST(a_name_that_the_run_only_borrowed_is_left_alone)
{
    begin_run();
    run_write("lock", "");
    run_remove("lock");
    run_write("made", "");
    assert_int_equal(end_run().created, 1);
    put_text(at("lock"), "mine");
    assert_int_equal(REVERT(PLAINLY, 0), 0);
    assert_holds("lock", "mine");
    assert_int_equal(status_of("made").st_mode, 0);
}

TEST(no_set_id_bit_goes_onto_other_content)
{
    put_text(at("same"), "trusted");
    put_text(at("other"), "trusted");
    assert_int_equal(chmod(at("same"), 04755) || chmod(at("other"), 04755), 0);
    begin_run();
    assert_true(JOURNALLED(ACTION_METADATA, at("same"), NULL, chmod(at("same"), 0666)));
    assert_true(JOURNALLED(ACTION_METADATA, at("other"), NULL, chmod(at("other"), 0666)));
    end_run();
    put_text(at("other"), "something else");
    assert_int_equal(REVERT(FORCED, 0), 0);
    assert_int_equal(status_of("same").st_mode & 07777, 04755);
    assert_int_equal(status_of("other").st_mode & 07777, 0755);
}

TEST(a_file_that_is_moved_back_over_another_gets_the_present_time)
{
    put_text(at("source"), "old");
    assert_int_equal(utimensat(AT_FDCWD, at("source"), (struct timespec[2]){0}, 0), 0);
    begin_run();
    run_rename("source", "source~");
    run_write("source", "new");
    end_run();
    assert_int_equal(REVERT(PLAINLY, 0), 0);
    assert_holds("source", "old");
    assert_true(status_of("source").st_mtime > LONG_AGO);
}

TEST(a_file_that_was_too_large_to_save_is_not_removed)
{
    put_text(at("large"), "more than the limit");
    begin_run();
    settings.file_limit = 1;
    run_write("large", "the only copy");
    run_rename("large", "renamed");
    assert_true(end_run().incomplete);
    assert_int_equal(REVERT(PLAINLY, 0), 0);
    assert_holds("large", "the only copy");
}

TEST(an_exchange_that_was_recorded_and_not_made_is_not_reverted)
{
    put_text(at("a"), "a");
    put_text(at("b"), "b");
    begin_run();
    run_write("made", "");
    assert_true(change_begins(ACTION_EXCHANGE, at("a"), at("b")));
    assert_int_equal(REVERT(PLAINLY, 0), -EBUSY);
    journal_free(journal);
    assert_int_equal(REVERT(PLAINLY, 0), 0);
    assert_holds("a", "a");
    assert_int_equal(status_of("made").st_mode, 0);
}

static void die_half_way(uint64_t done, uint64_t total, void *context)
{
    (void)context;
    if (done > total / 2)
        raise(SIGKILL);
}

static const char *numbered(int number)
{
    static char name[32];
    snprintf(name, sizeof name, "tree/%d", number);
    return name;
}

TEST(a_large_tree_comes_back_after_a_kill_and_goes_again)
{
    enum { FILES = 100 };
    assert_int_equal(mkdir(at("tree"), 0750), 0);
    begin_run();
    for (int i = 0; i < FILES; i++) {
        put_text(at(numbered(i)), numbered(i));
        run_remove(numbered(i));
    }
    run_remove("tree");
    assert_int_equal(end_run().deleted, FILES);
    pid_t child = fork();
    if (child == 0)
        _exit(REVERT(((struct revert_request){.progress = die_half_way}), 0));
    assert_int_equal(waitpid(child, NULL, 0), child);
    next_journal();
    assert_int_equal(status_of("tree").st_mode, S_IFDIR | 0700);
    assert_int_equal(REVERT(PLAINLY, 0, 1), 0);
    assert_int_equal(status_of("tree").st_mode, S_IFDIR | 0750);
    for (int i = 0; i < FILES; i++)
        assert_holds(numbered(i), numbered(i));
    assert_int_equal(REVERT(PLAINLY, 1, 2), 0);
    assert_int_equal(status_of("tree").st_mode, 0);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(every_damaged_byte_and_every_cut_is_noticed),
        IN_SCRATCH(a_saved_file_that_is_changed_or_missing_is_damage),
        IN_SCRATCH(what_someone_did_between_two_runs_stops_their_undo),
        IN_SCRATCH(a_name_that_the_run_only_borrowed_is_left_alone),
        IN_SCRATCH(no_set_id_bit_goes_onto_other_content),
        IN_SCRATCH(a_file_that_is_moved_back_over_another_gets_the_present_time),
        IN_SCRATCH(a_file_that_was_too_large_to_save_is_not_removed),
        IN_SCRATCH(an_exchange_that_was_recorded_and_not_made_is_not_reverted),
        IN_SCRATCH(a_large_tree_comes_back_after_a_kill_and_goes_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
