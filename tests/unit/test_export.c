/* Random policies, exported and read back: each verdict is kept, or its rule is reported. */
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/export/export.h"
#include "tools/project/import/import.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

enum { ROUNDS = 120, RULES = 7, PROBES = 60, ROOM = 2048 };

static const struct base_dirs dirs = {
    .workspace = "/no/work", .home = "/no/home", .cwd = "/no/work"};
static unsigned seed = 11;

#define PICK(choices) ((choices)[rand_r(&seed) % COUNT(choices)])

struct trip {
    const char *format;
    bool wildcards;
    char texts[2][ROOM]; /* the second only tightens */
    struct policy *policy, *returned;
    struct exported exported;
};

static void add_path(struct text *text, bool wildcards, int depth)
{
    static const char *const starts[] = {"/srv", "/no/work", "/no/home"};
    static const char *const names[] = {"a", "b", "ab", "*", "a*", "**"};
    text_add(text, PICK(starts));
    for (int count = rand_r(&seed) % depth; count > 0; count--) {
        text_add(text, "/");
        text_add(text, names[rand_r(&seed) % (wildcards ? 6 : 3)]);
    }
}

static void add_rule(struct text *text, bool wildcards)
{
    static const char *const keys[] = {
        "allow = ", "allow = ", "allow = ", "deny = ", "deny = ", "ask = "};
    static const char *const hosts[] = {"*",        "*.x.test",   "*.a.x.test",
                                        "a.x.test", "b.a.x.test", "b.x.test",
                                        "*.test",   "192.0.2.1",  "192.0.2.0/24"};
    static const char *const ports[] = {"", "", ":1", ":2"};
    int section = rand_r(&seed) % 3;
    text_add(text, section == 0 ? "[read]\n" : section == 1 ? "[write]\n" : "[connect]\n");
    text_add(text, PICK(keys));
    if (section < 2) {
        add_path(text, wildcards, 3);
    } else {
        text_add(text, PICK(hosts));
        text_add(text, PICK(ports));
    }
    text_add(text, "\n");
}

static struct policy *compile(const char *text, const char *tightening)
{
    struct problem problem;
    struct policy *policy;
    struct builder *builder = builder_new(&dirs);
    struct source source = {.layer = LAYER_USER, .name = "random"};
    assert_int_equal(builder_add_defaults(builder, &problem), 0);
    assert_int_equal(builder_add_text(builder, &source, text, strlen(text), &problem), 0);
    source = (struct source){.layer = LAYER_PROJECT, .name = "untrusted", .only_tightens = true};
    assert_int_equal(builder_add_text(builder, &source, tightening, strlen(tightening), &problem),
                     0);
    assert_int_equal(builder_finish(builder, &policy, &problem), 0);
    builder_free(builder);
    return policy;
}

static struct policy *import(const char *settings)
{
    /* Seen from dirs.cwd, this is the project's own file. */
    static const char path[] = ".claude/settings.json";
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    assert_int_equal(file_write_fd(fd, settings, strlen(settings)), 0);
    struct problem problem;
    struct imported imported;
    int result = import_file(path, &dirs, &imported, &problem);
    unlink(path);
    if (result < 0)
        fail_msg("%s", problem.text);
    struct policy *policy = compile(imported.text, "");
    import_release(&imported);
    return policy;
}

/* As Codex reads its tables: the deepest path decides, and a denied domain beats an allowed one. */
static bool codex_allows(const char *settings, const struct request *request)
{
    scoped_free char *copy = string_format("%s", settings);
    bool in_workspace = false, allowed = false, blocked = false;
    size_t deepest = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        char key[256], value[8];
        if (line[0] == '[')
            in_workspace = strstr(line, ":workspace_roots");
        if (sscanf(line, "\"%255[^\"]\" = \"%7[a-z]", key, value) != 2)
            continue;
        const char *name = request->endpoint.name;
        if (request->op == OP_CONNECT) {
            bool suffix = key[0] == '*' && strlen(name) >= strlen(key) &&
                          !strcmp(name + strlen(name) - strlen(key + 1), key + 1);
            if (suffix || !strcmp(name, key))
                *(strcmp(value, "allow") ? &blocked : &allowed) = true;
            continue;
        }
        scoped_free char *path = !strcmp(key, ":root") ? string_format("/")
                                 : !strcmp(key, ".")   ? string_format("%s", dirs.workspace)
                                 : in_workspace        ? string_format("%s/%s", dirs.workspace, key)
                                 : key[0] == '~'       ? string_format("%s%s", dirs.home, key + 1)
                                                       : string_format("%s", key);
        if (path[0] == '/' && path_beneath(request->path, path) && strlen(path) > deepest) {
            deepest = strlen(path);
            allowed = !strcmp(value, "write") || (request->op == OP_READ && !strcmp(value, "read"));
        }
    }
    return allowed && !blocked;
}

/* A difference for one of the random rules, or else for the built-in one that decided. */
static bool is_reported(const struct trip *trip, enum effect effect, enum op op, int decider)
{
    for (size_t i = 0; i < trip->exported.difference_count; i++) {
        const struct difference *difference = &trip->exported.differences[i];
        if (difference->effect != effect || difference->rule == RULE_NONE)
            continue;
        struct rule rule = policy_rule(trip->policy, difference->rule);
        if (difference->rule == decider ||
            (rule.layer != LAYER_BUILTIN && (rule.op == OP_CONNECT) == (op == OP_CONNECT) &&
             (effect == EFFECT_STRICTER || decider == RULE_NONE)))
            return true;
    }
    return false;
}

static void probe(const struct trip *trip, const struct request *request, const char *target)
{
    struct decision decision = policy_decide(trip->policy, request);
    bool before = decision.verdict == VERDICT_ALLOW;
    bool after = trip->returned ? policy_decide(trip->returned, request).verdict == VERDICT_ALLOW
                                : codex_allows(trip->exported.text, request);
    bool path = request->op != OP_CONNECT;
    /* Cursor alone cannot deny a path. Importing a wildcard may cost an allow. */
    bool never = path && after && strcmp(trip->format, "cursor") != 0;
    if (before == after || (before && path && trip->wildcards) ||
        (!never &&
         is_reported(trip, after ? EFFECT_LOOSER : EFFECT_STRICTER, request->op, decision.rule)))
        return;
    fail_msg("%s %s:%d is silently %s by the export for %s of\n%s; untrusted\n%s",
             op_name(request->op), target, request->endpoint.port, after ? "allowed" : "denied",
             trip->format, trip->texts[0], trip->texts[1]);
}

static void make_trip(const char *format, bool wildcards)
{
    static const char *const names[] = {"a.x.test",      "b.x.test",  "b.a.x.test",
                                        "c.a.x.test",    "x.test",    "c.test",
                                        "other.example", "192.0.2.1", "192.0.2.9"};
    struct trip trip = {.format = format, .wildcards = wildcards};
    struct text texts[] = {text_start(trip.texts[0], ROOM), text_start(trip.texts[1], ROOM)};
    for (int i = 0; i < RULES; i++)
        add_rule(&texts[rand_r(&seed) % 5 == 0], wildcards);
    trip.policy = compile(trip.texts[0], trip.texts[1]);
    struct problem problem;
    assert_int_equal(export_policy(trip.policy, format, &trip.exported, &problem), 0);
    trip.returned = strcmp(format, "codex") ? import(trip.exported.text) : NULL;

    for (int i = 0; i < PROBES; i++) {
        char path[ROOM];
        struct text text = text_start(path, sizeof path);
        add_path(&text, false, 5);
        probe(&trip, &(struct request){.op = i % 2 ? OP_READ : OP_WRITE, .path = path}, path);
    }
    for (size_t i = 0; i < 3 * COUNT(names); i++)
        probe(&trip,
              &(struct request){OP_CONNECT, .endpoint = {.name = names[i / 3], .port = 1 + i % 3}},
              names[i / 3]);
    export_release(&trip.exported);
    free(trip.policy);
    free(trip.returned);
}

static void test_round_trip(void **state)
{
    const char *format = *state;
    for (int round = 0; round < ROUNDS; round++)
        make_trip(format, round % 2 && strcmp(format, "codex") != 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"srt", test_round_trip, .initial_state = (char[]){"srt"}},
        {"claude", test_round_trip, .initial_state = (char[]){"claude"}},
        {"codex", test_round_trip, .initial_state = (char[]){"codex"}},
        {"cursor", test_round_trip, .initial_state = (char[]){"cursor"}},
    };
    char scratch[] = "/tmp/cordon-export.XXXXXX";
    if (!mkdtemp(scratch) || chdir(scratch) < 0 || mkdir(".claude", 0700) < 0)
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return file_remove_tree(scratch) < 0 || failed;
}
