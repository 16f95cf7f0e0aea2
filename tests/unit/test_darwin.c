/* The parts of the macOS back end that need no Mac: carrying the preload, and reading the log. */
#include "interpose/backends/darwin/carry.h"
#include "interpose/backends/darwin/violation.h"
#include "tests/unit/policy_fixture.h"

#include <sys/stat.h>

#define LIST "/opt/my tools/libcordon.dylib"
#define ENTRY CARRIED_VARIABLE "=" LIST
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void assert_carried(const char *path, const char *const *argv, const char *const *expected)
{
    struct launch launch = {path, (char *const *)argv};
    scoped_free void *room = malloc(carry_room(launch.argv, LIST));
    carry_past_system(&launch, LIST, room);
    assert_string_equal(launch.path, *expected++);
    for (char *const *word = launch.argv; *word || *expected; word++, expected++)
        assert_string_equal(*word ? *word : "(end)", *expected ? *expected : "(end)");
}

TEST(a_system_shell_exports_the_preload_first)
{
    assert_carried(
        "/bin/sh", WORDS("sh", "-ec", "make", "name"),
        WORDS("/bin/sh", "sh", "-ec", "export " CARRIED_VARIABLE "='" LIST "'; make", "name"));
    assert_carried("/bin/sh", WORDS("sh", "script"), WORDS("/bin/sh", "sh", "script"));
    assert_carried("/none/cc", WORDS("cc", "-c", "a.c"), WORDS("/none/cc", "cc", "-c", "a.c"));
}

TEST(env_sets_the_preload_also_for_a_script)
{
    assert_carried(SYSTEM_ENV, WORDS("env", "node"), WORDS(SYSTEM_ENV, "env", ENTRY, "node"));
    assert_carried(SYSTEM_ENV, WORDS("env", "-i", "x"), WORDS(SYSTEM_ENV, "env", "-i", "x"));

    char script[] = "/var/tmp/cordon-test.XXXXXX";
    scoped_fd int fd = mkstemp(script);
    dprintf(fd, "#!/usr/bin/env node\nmain()\n");
    assert_carried(script, WORDS("npm", "test"), WORDS(script, "npm", "test"));
    fchmod(fd, 0700);
    assert_carried(script, WORDS("npm", "test"),
                   WORDS(SYSTEM_ENV, SYSTEM_ENV, ENTRY, "node", script, "test"));
    unlink(script);
}

static void describe(void *context, const struct event *event)
{
    const struct request *request = event->request;
    snprintf(context, 256, "%s[%d] %s %s %s", event->ancestry->arguments, (int)event->ancestry->pid,
             request ? op_name(request->op) : event->refusal->op,
             request ? request->path : event->refusal->target, request ? "by rule" : "refused");
}

TEST(the_kernels_messages_become_events)
{
    static const char *const cases[][2] = {
        {"Sandbox: cat(12) deny(1) file-read-data /x/a key\ntag", "cat[12] read /x/a key by rule"},
        {"3 duplicate reports for Sandbox: a(b)(7) deny(1) file-write-create /y\nz\ntag",
         "a(b)[7] write /y\nz by rule"},
        {"Sandbox: rm(8) deny(1) file-write-unlink /y\ntag", "rm[8] delete /y by rule"},
        {"Sandbox: cat(9) deny(1) file-read-data /allowed\ntag", "cat[9] read /allowed refused"},
        {"Sandbox: nc(9) deny(1) network-outbound remote:*:443\ntag",
         "nc[9] connect remote:*:443 refused"},
        {"Sandbox: cat(12) deny(1) file-read-data /x/a\nanother-tag", ""},
        {"Sandbox: ls(5) deny(1) mach-lookup com.apple.diagnosticd\ntag", ""},
        {"Sandbox: ) deny(1) file-read-data /x\ntag", ""},
        {"Sandbox: cat(1) deny(\ntag", ""},
    };
    scoped_free struct policy *policy = compile("[read]\ndeny = /x");
    for (size_t i = 0; i < COUNT(cases); i++) {
        char seen[256] = "";
        scoped_free char *message = strdup(cases[i][0]);
        struct sandbox sandbox = {
            .policy = policy, .observer = &(struct observer){.context = seen, .decided = describe}};
        violation_report(&sandbox, "tag", message);
        assert_string_equal(seen, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_system_shell_exports_the_preload_first),
        cmocka_unit_test(env_sets_the_preload_also_for_a_script),
        cmocka_unit_test(the_kernels_messages_become_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
