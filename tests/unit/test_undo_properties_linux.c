/* Seeded random changes over several runs: undo gives each earlier tree, and redo each later one.
 * UNDO_SEEDS=FIRST,COUNT tries others, and UNDO_VERBOSE=1 prints the calls. */
#include "tests/unit/undo_fixture.h"

#include <sys/wait.h>

#define RUNS 3
#define CALLS 40

static uint64_t dice;
static unsigned seed;

static unsigned below(size_t limit)
{
    uint64_t mixed = dice += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (unsigned)((mixed ^ mixed >> 31) % limit);
}

static const char *const names[] = {"a", "b", "c", "\xff\n -\x1b*"};

static const char *any_path(void)
{
    char name[64] = "";
    for (unsigned depth = (unsigned[]){1, 1, 2, 2, 2, 3}[below(6)]; depth--;)
        snprintf(name + strlen(name), 16, "%s%s", names[below(COUNT(names))], depth ? "/" : "");
    return at(name);
}

static int set_time(const char *path, unsigned offset)
{
    struct timespec times[] = {{LONG_AGO, 0}, {LONG_AGO + offset, offset}};
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

static void plant(const char *directory, int depth, bool with_links)
{
    for (size_t i = 0; i < COUNT(names); i++) {
        scoped_free char *path = file_join(directory, names[i]);
        scoped_free char *text = string_format("%x", below(UINT_MAX));
        char kind = (const char *[]){"ddddffls", "ddffffl-", "fffhh---"}[depth][below(8)];
        if (kind == 'd' && mkdir(path, 0755) == 0)
            plant(path, depth + 1, with_links);
        else if (kind == 'l')
            assert_int_equal(symlink(text, path), 0);
        else if (kind == 's')
            assert_int_equal(mkfifo(path, 0640), 0);
        else if (kind == 'h' && with_links && link(any_path(), path) == 0)
            continue;
        else if (kind != '-')
            put_text(path, text);
        if (!below(4))
            lsetxattr(path, "user.planted", text, strlen(text), 0);
        set_time(path, below(1000));
    }
}

static void make_call(bool with_links)
{
    static const mode_t modes[] = {0755, 0755, 0700, 0644, 0, 0555, 0311, 06755};
    const char *path = any_path(), *to = any_path();
    scoped_free char *text = string_format("%x", below(UINT_MAX) >> below(24));
    char kind = "wwwwwwuuuuurrrRdddDmmmmmmmxxllsfcccaaAt"[below(39)];
    bool made = false;
    if (kind == 'w')
        made = JOURNALLED(ACTION_WRITE, path, NULL, put_text(path, text));
    else if (kind == 'u')
        made = JOURNALLED(ACTION_REMOVE, path, NULL, unlink(path));
    else if (kind == 'r' || kind == 'R')
        made = JOURNALLED(ACTION_REMOVE, path, NULL, rmdir(path));
    else if (kind == 'd' || kind == 'D')
        made = JOURNALLED(kind == 'd' ? ACTION_CREATE : ACTION_CREATE_TREE, path, NULL,
                          mkdir(path, 0755));
    else if (kind == 'm')
        made = JOURNALLED(ACTION_RENAME, path, to, rename(path, to));
    else if (kind == 'x')
        made = JOURNALLED(ACTION_EXCHANGE, path, to,
                          renameat2(AT_FDCWD, path, AT_FDCWD, to, RENAME_EXCHANGE));
    else if (kind == 'l' && with_links)
        made = JOURNALLED(ACTION_LINK, path, to, link(path, to));
    else if (kind == 's')
        made = JOURNALLED(ACTION_CREATE, path, NULL, symlink(text, path));
    else if (kind == 'f')
        made = JOURNALLED(ACTION_CREATE, path, NULL, mkfifo(path, 0600));
    else if (kind == 'c')
        made =
            JOURNALLED(ACTION_METADATA, path, NULL,
                       fchmodat(AT_FDCWD, path, modes[below(COUNT(modes))], AT_SYMLINK_NOFOLLOW));
    else if (kind == 'a')
        made = JOURNALLED(ACTION_METADATA, path, NULL,
                          lsetxattr(path, "user.set", text, strlen(text), 0));
    else if (kind == 'A')
        made = JOURNALLED(ACTION_METADATA, path, NULL, lremovexattr(path, "user.planted"));
    else if (kind == 't')
        made = JOURNALLED(ACTION_METADATA, path, NULL, set_time(path, below(1000)));
    if (made && getenv("UNDO_VERBOSE"))
        fprintf(stderr, "%c %s %s\n", kind, path + strlen(workspace),
                strchr("mxl", kind) ? to + strlen(workspace) : "");
}

enum detail { WITH_TIMES = 1, WITH_LINK_COUNTS = 2 };

static void describe(FILE *out, const char *path, enum detail detail)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return;
    char text[64] = "";
    bool is_directory = S_ISDIR(status.st_mode), opens = is_directory || S_ISREG(status.st_mode);
    fprintf(out, "%s %o", path + strlen(workspace), status.st_mode);
    if (detail & WITH_TIMES && !is_directory)
        fprintf(out, " time %ld.%ld", (long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (detail & WITH_LINK_COUNTS && !is_directory)
        fprintf(out, " links %ld", (long)status.st_nlink);
    mode_t needed = is_directory ? S_IRUSR | S_IXUSR : S_IRUSR;
    bool closed = opens && (status.st_mode & needed) != needed;
    if (closed)
        assert_int_equal(chmod(path, status.st_mode | needed), 0);
    scoped_fd int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;
    if (readlink(path, text, sizeof text - 1) > 0 || read(fd, text, sizeof text - 1) > 0)
        fprintf(out, " holds %s", text);
    for (const char *const *name = (const char *[]){"user.planted", "user.set", NULL}; *name;
         name++) {
        ssize_t size = lgetxattr(path, *name, text, sizeof text);
        if (size > 0)
            fprintf(out, " %s=%.*s", *name, (int)size, text);
    }
    fputs("\n", out);
    struct dirent **entries = NULL;
    int count = is_directory ? scandir(path, &entries, NULL, alphasort) : 0;
    for (int i = 0; i < count; free(entries[i++])) {
        scoped_free char *child = file_join(path, entries[i]->d_name);
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            describe(out, child, detail);
    }
    free(entries);
    if (closed)
        assert_int_equal(chmod(path, status.st_mode), 0);
}

static char *survey(const char *path, enum detail detail)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    describe(out, path, detail);
    fclose(out);
    return text;
}

static char *trees[RUNS + 1];
static char chosen[2 * PATH_MAX], *chosen_tree; /* some path, and what it was at first */
static enum detail detail;

static void expect(int result, const char *path, const char *tree, const char *step)
{
    scoped_free char *found = survey(path, detail);
    if (result == 0 && strcmp(found, tree) == 0)
        return;
    size_t same = 0;
    while (found[same] && found[same] == tree[same])
        same++;
    while (same && tree[same - 1] != '\n')
        same--;
    fail_msg("seed %u, %s: %d %s\n%sexpected:\n%.300s\nfound:\n%.300s", seed, step, result,
             result ? problem.text : "", obstacles, tree + same, found + same);
}

/* Journals 0 to RUNS - 1 are the runs'. trees[N] is the tree before run N. */
static void make_runs(enum detail wanted, bool with_links)
{
    remove_scratch(NULL);
    assert_int_equal(make_scratch(NULL), 0);
    dice = (uint64_t)seed << 32;
    detail = wanted;
    plant(workspace, 0, with_links);
    snprintf(chosen, sizeof chosen, "%s", any_path());
    free(chosen_tree);
    chosen_tree = survey(chosen, detail);
    for (int run = 0; run <= RUNS; run++) {
        free(trees[run]);
        trees[run] = survey(workspace, detail);
        if (run == RUNS)
            break;
        if (getenv("UNDO_VERBOSE"))
            fprintf(stderr, "%srun %d\n", trees[run], run);
        begin_run();
        for (int call = 0; call < CALLS; call++)
            make_call(with_links);
        end_run();
    }
}

static bool next_seed(unsigned *tried)
{
    const char *given = getenv("UNDO_SEEDS");
    char *rest = NULL;
    seed = (given ? (unsigned)strtoul(given, &rest, 10) : 1) + *tried;
    return (*tried)++ < (given && *rest ? strtoul(rest + 1, NULL, 10) : 40);
}

static const struct revert_request with_old_times = {.old_times = true};

static void step_back_and_forth(struct revert_request request)
{
    int undos[RUNS];
    for (int run = RUNS; run--;) {
        undos[run] = journal_count;
        expect(REVERT(request, run), workspace, trees[run], "undo");
    }
    for (int run = 0; run < RUNS; run++)
        expect(REVERT(request, undos[run]), workspace, trees[run + 1], "redo");
    for (int run = RUNS; run--;)
        expect(REVERT(request, run), workspace, trees[run], "second undo");
}

static void each_run_is_undone_and_redone(void **state)
{
    (void)state;
    for (unsigned tried = 0; next_seed(&tried);) {
        make_runs(WITH_LINK_COUNTS | (seed % 2 ? WITH_TIMES : 0), false);
        step_back_and_forth(seed % 2 ? with_old_times : PLAINLY);
    }
}

static void hard_links_come_back_as_links(void **state)
{
    (void)state;
    for (unsigned tried = 0; next_seed(&tried);) {
        make_runs(WITH_LINK_COUNTS | (seed % 2 ? WITH_TIMES : 0), true);
        step_back_and_forth(seed % 2 ? with_old_times : PLAINLY);
    }
}

static void a_range_is_undone_and_redone_at_once(void **state)
{
    (void)state;
    for (unsigned tried = 0; next_seed(&tried);) {
        make_runs(WITH_LINK_COUNTS | WITH_TIMES, seed % 2);
        expect(REVERT(with_old_times, 0, 1, 2), workspace, trees[0], "undo");
        expect(REVERT(with_old_times, RUNS), workspace, trees[RUNS], "redo");
    }
}

static void a_path_is_undone_and_then_the_rest(void **state)
{
    (void)state;
    for (unsigned tried = 0; next_seed(&tried);) {
        make_runs(0, false);
        struct revert_request request = {.selection = {(const char *[]){chosen}, 1}};
        if (getenv("UNDO_VERBOSE"))
            fprintf(stderr, "undo %s\n", chosen);
        int result = REVERT(request, 0, 1, 2);
        struct stat status;
        /* Its directory may have become a file, or be closed to the survey. */
        if (result != -ENOTDIR && (lstat(chosen, &status) == 0 || errno == ENOENT))
            expect(result, chosen, chosen_tree, "by path");
        expect(REVERT(PLAINLY, 0, 1, 2, RUNS), workspace, trees[0], "the rest");
    }
}

static void die_on_the_way(uint64_t done, uint64_t total, void *context)
{
    if (done > *(unsigned *)context % total)
        raise(SIGKILL);
}

static void a_killed_undo_completes(void **state)
{
    (void)state;
    for (unsigned tried = 0; next_seed(&tried);) {
        make_runs(WITH_LINK_COUNTS, seed % 2);
        unsigned step = below(1000);
        pid_t child = fork();
        if (child == 0) {
            struct revert_request request = {.progress = die_on_the_way, .context = &step};
            _exit(REVERT(request, 0, 1, 2));
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status));
        next_journal();
        expect(REVERT(PLAINLY, 0, 1, 2, RUNS), workspace, trees[0], "again");
        expect(REVERT(PLAINLY, RUNS, RUNS + 1), workspace, trees[RUNS], "redo");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_is_undone_and_redone),
        cmocka_unit_test(hard_links_come_back_as_links),
        cmocka_unit_test(a_range_is_undone_and_redone_at_once),
        cmocka_unit_test(a_path_is_undone_and_then_the_rest),
        cmocka_unit_test(a_killed_undo_completes),
    };
    return cmocka_run_group_tests(tests, make_scratch, remove_scratch);
}
