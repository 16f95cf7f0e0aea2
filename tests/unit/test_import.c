/* Random settings, imported, against the plain reading of them: any denial beats every allow. */
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/import/import.h"

#include <fnmatch.h>
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROUNDS = 300, RULES = 3, PROBES = 40, ROOM = 64 };

static const struct base_dirs dirs = {
    .workspace = "/no/work", .home = "/no/home", .cwd = "/no/work"};
static unsigned seed = 7;

#define PICK(choices) ((choices)[rand_r(&seed) % COUNT(choices)])

/* "/srv" and then up to `depth` names, from the first `choices` of these. */
static void random_path(char path[ROOM], int choices, int depth)
{
    static const char *const names[] = {"a", "b", "ab", "*", "a*", "?", "**"};
    struct text text = text_start(path, ROOM);
    text_add(&text, "/srv");
    for (int count = 1 + rand_r(&seed) % depth; count > 0; count--) {
        text_add(&text, "/");
        text_add(&text, names[rand_r(&seed) % choices]);
    }
}

/* Both start with a slash, or have ended. */
static bool covers_path(const char *pattern, const char *path)
{
    if (!*pattern)
        return true;
    char glob[ROOM], name[ROOM];
    const char *after_glob = pattern + 1 + strcspn(pattern + 1, "/");
    const char *after_name = *path ? path + 1 + strcspn(path + 1, "/") : NULL;
    snprintf(glob, sizeof glob, "%.*s", (int)(after_glob - pattern), pattern);
    if (!strcmp(glob, "/**"))
        return covers_path(after_glob, path) || (after_name && covers_path(pattern, after_name));
    if (!after_name)
        return false;
    snprintf(name, sizeof name, "%.*s", (int)(after_name - path), path);
    return fnmatch(glob, name, 0) == 0 && covers_path(after_glob, after_name);
}

static bool covers_host(const char *pattern, const char *endpoint)
{
    char glob[ROOM];
    snprintf(glob, sizeof glob, "%s%s", pattern, strchr(pattern, ':') ? "" : ":*");
    return fnmatch(glob, endpoint, 0) == 0;
}

static bool any(const json_t *patterns, bool (*covers)(const char *, const char *),
                const char *target)
{
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (covers(json_string_value(json_array_get(patterns, i)), target))
            return true;
    return false;
}

static struct policy *import(const json_t *settings)
{
    char path[] = "/tmp/cordon-import.XXXXXX";
    scoped_fd int fd = mkstemp(path);
    assert_int_equal(json_dumpfd(settings, fd, 0), 0);
    struct problem problem;
    struct imported imported;
    int result = import_file(path, &dirs, &imported, &problem);
    unlink(path);
    assert_int_equal(result, 0);

    struct builder *builder = builder_new(&dirs);
    struct source source = {.layer = LAYER_PROJECT, .name = "imported"};
    struct policy *policy;
    assert_int_equal(builder_add_defaults(builder, &problem), 0);
    assert_int_equal(
        builder_add_text(builder, &source, imported.text, strlen(imported.text), &problem), 0);
    assert_int_equal(builder_finish(builder, &policy, &problem), 0);
    builder_free(builder);
    import_release(&imported);
    return policy;
}

static void expect(const struct policy *policy, const struct request *request, bool allowed,
                   const char *target, const json_t *settings)
{
    if ((policy_decide(policy, request).verdict == VERDICT_ALLOW) != allowed)
        fail_msg("%s should be %s by %s", target, allowed ? "allowed" : "denied",
                 json_dumps(settings, 0));
}

/* With wildcards an allow may be left out, so only the denials are certain. */
static void check_writes(bool wildcards)
{
    json_t *allows = json_array(), *denials = json_array();
    json_auto_t *settings =
        json_pack("{s:{s:o, s:o}}", "filesystem", "allowWrite", allows, "denyWrite", denials);
    char path[ROOM];
    for (int i = 0; i < 2 * RULES - 1; i++) {
        random_path(path, wildcards ? 7 : 3, 3);
        json_array_append_new(i % 2 ? denials : allows, json_string(path));
    }
    scoped_free struct policy *policy = import(settings);
    for (int i = 0; i < PROBES; i++) {
        random_path(path, 3, 4);
        bool allowed = any(allows, covers_path, path) && !any(denials, covers_path, path);
        if (!allowed || !wildcards)
            expect(policy, &(struct request){.op = OP_WRITE, .path = path}, allowed, path,
                   settings);
    }
}

static void test_plain_paths_get_the_same_verdicts(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++)
        check_writes(false);
}

static void test_wildcards_never_weaken_a_denial(void **state)
{
    (void)state;
    for (int round = 0; round < 3 * ROUNDS; round++)
        check_writes(true);
}

static void check_hosts(void)
{
    static const char *const hosts[] = {"*", "*.test", "*.a.test", "a.test", "b.a.test", "b.test"};
    static const char *const names[] = {"a.test", "b.test", "b.a.test", "c.a.test",
                                        "other.example"};
    static const char *const ports[] = {"", "", ":1", ":2"};
    json_t *allows = json_array(), *denials = json_array();
    json_auto_t *settings =
        json_pack("{s:{s:o, s:o}}", "network", "allowedDomains", allows, "deniedDomains", denials);
    for (int i = 0; i < 2 * RULES - 1; i++) {
        const char *host = PICK(hosts);
        json_array_append_new(i % 2 ? denials : allows, json_sprintf("%s%s", host, PICK(ports)));
    }
    scoped_free struct policy *policy = import(settings);
    for (size_t i = 0; i < 3 * COUNT(names); i++) {
        struct request request = {OP_CONNECT,
                                  .endpoint = {.name = names[i / 3], .port = 1 + i % 3}};
        char target[ROOM];
        snprintf(target, sizeof target, "%s:%d", request.endpoint.name, request.endpoint.port);
        expect(policy, &request,
               any(allows, covers_host, target) && !any(denials, covers_host, target), target,
               settings);
    }
}

static void test_hosts_get_the_same_verdicts(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++)
        check_hosts();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_plain_paths_get_the_same_verdicts),
        cmocka_unit_test(test_wildcards_never_weaken_a_denial),
        cmocka_unit_test(test_hosts_get_the_same_verdicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
