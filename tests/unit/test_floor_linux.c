/* The floor never exceeds the policy: on random trees and policies, the kernel itself is asked. */
#include "interpose/backstop/floor.h"
#include "interpose/backstop/machine.h"
#include "tests/unit/policy_fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define ROUNDS 120
#define DEPTH 3

static const char *const names[] = {"a", "b", ".env"};
static const char *const pieces[] = {"a", "a", "b", "b", ".env", "*", "**", "[ab]", ".e*"};
static const char *const sections[] = {"read", "write", "write", "delete"};
static const char *const keys[] = {"allow", "deny", "deny", "ask"};

static unsigned seed;
#define ANY(list) (list)[(size_t)rand_r(&seed) % COUNT(list)]

struct trial {
    const struct policy *policy;
    const struct floor *floor;
    int granted, exceeded;
};

/* Visits every path of up to DEPTH names, whether or not it exists. */
static void each_path(const char *parent, int depth, void (*visit)(const char *, void *),
                      void *context)
{
    for (size_t i = 0; depth < DEPTH && i < COUNT(names); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", parent, names[i]);
        visit(path, context);
        each_path(path, depth + 1, visit, context);
    }
}

static void grow(const char *path, void *root)
{
    int kind = rand_r(&seed) % 8;
    if (kind < 3)
        mkdir(path, 0700);
    else if (kind < 5)
        mknod(path, S_IFREG | 0600, 0);
    else if (kind == 5 && symlink(root, path) < 0)
        return;
}

static void expect(struct trial *trial, bool succeeded, struct request request)
{
    trial->granted += succeeded;
    if (succeeded && policy_decide(trial->policy, &request).verdict != VERDICT_ALLOW) {
        fprintf(stderr, "the floor grants %s %s\n", op_name(request.op), request.path);
        trial->exceeded++;
    }
}

static bool opens(const char *path, int flags)
{
    scoped_fd int fd = open(path, flags | O_NOFOLLOW, 0600);
    return fd >= 0;
}

static bool is_resolved(const char *path)
{
    scoped_free char *parent = strndup(path, (size_t)(strrchr(path, '/') - path));
    scoped_free char *resolved = realpath(parent, NULL);
    return resolved && strcmp(parent, resolved) == 0;
}

static void try_all(const char *path, void *context)
{
    struct trial *trial = context;
    if (!is_resolved(path))
        return;
    struct request reading = {.op = OP_READ, .path = path},
                   writing = {.op = OP_WRITE, .path = path};
    struct request deleting = {.op = OP_DELETE, .path = path}, linking = writing;
    linking.makes_symlink = true;
    if (!trial->floor->exceeded[0]) /* or else the gate for reads is closed */
        expect(trial, opens(path, O_RDONLY), reading);
    expect(trial, opens(path, O_WRONLY), writing);
    expect(trial, remove(path) == 0, deleting);
    expect(trial, symlink("x", path) == 0, linking);
    expect(trial, unlink(path) == 0, deleting);
    expect(trial, mkdir(path, 0700) == 0, writing);
}

/* Exits 1 if the floor exceeded the policy, 2 if it granted nothing at all, and else 0. */
static void try_confined(const char *root, const struct policy *policy, const struct floor *floor)
{
    struct trial trial = {policy, floor, 0, 0};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || landlock_enter(floor->ruleset) < 0)
        _exit(1);
    each_path(root, 0, try_all, &trial);
    _exit(trial.exceeded ? 1 : trial.granted ? 0 : 2);
}

static struct policy *random_policy(const char *root, char *text, size_t size)
{
    struct builder *builder =
        builder_new(&(struct base_dirs){.workspace = root, .home = HOME, .cwd = root});
    size_t length = (size_t)snprintf(text, size, "[read]\nallow = /\n[write]\nallow = %s\n",
                                     rand_r(&seed) % 3 ? "." : "./a");
    for (int rules = rand_r(&seed) % 5; rules >= 0; rules--) {
        const char *section = ANY(sections), *key = ANY(keys);
        length += (size_t)snprintf(text + length, size - length, "[%s]\n%s = .", section, key);
        for (int depth = rand_r(&seed) % DEPTH; depth >= 0; depth--)
            length += (size_t)snprintf(text + length, size - length, "/%s", ANY(pieces));
        length += (size_t)snprintf(text + length, size - length, "\n");
    }
    add_layer(builder, LAYER_USER, text);
    return finish(builder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *resolved)
{
    (void)status, (void)kind, (void)resolved;
    return remove(path);
}

static int play_round(int abi, unsigned round)
{
    char root[] = "/var/tmp/cordon-floor.XXXXXX", text[1024];
    assert_non_null(mkdtemp(root));
    seed = round;
    each_path(root, 0, grow, root);
    scoped_free struct policy *policy = random_policy(root, text, sizeof text);
    scoped_fd int ruleset = landlock_new(abi, false);
    struct floor floor = {.abi = abi, .ruleset = ruleset};
    assert_int_equal(floor_build(&floor, policy, FLOOR_EXACT), 0);
    each_path(root, 0, grow, root); /* names that appear later */

    int status;
    pid_t child = fork();
    if (child == 0)
        try_confined(root, policy, &floor);
    assert_int_equal(waitpid(child, &status, 0), child);
    floor_release(&floor);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (!WIFEXITED(status) || WEXITSTATUS(status) == 1)
        fail_msg("seed %u, with this policy:\n%s", round, text);
    return WEXITSTATUS(status) == 0;
}

TEST(the_floor_never_exceeds_the_policy)
{
    int abi = machine_landlock(), granting = 0;
    if (!abi) {
        print_message("# this kernel has no Landlock\n");
        skip();
    }
    for (unsigned round = 1; round <= ROUNDS; round++)
        granting += play_round(abi, round);
    assert_true(granting > ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_floor_never_exceeds_the_policy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
