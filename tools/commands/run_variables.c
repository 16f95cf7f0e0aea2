/* Applies [env] to Cordon's own environment: removes what is denied, then adds stand-ins and what
 * is set. */
#include "tools/commands/run_variables.h"

#include "interpose/backends/container/container.h"
#include "policy/base/hash.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "tools/secrets/masked.h"
#include "tools/secrets/rules.h"
#include "tools/secrets/seed.h"

#define SESSION_PREFIX "CORDON_SESSION="
#define SQLITE_PREFIX "SQLITE_TMPDIR="

/* Below the range from which Linux and macOS pick ports by themselves. */
enum { FIRST_PORT = 20000, PORT_COUNT = 12000 };

extern char **environ;

static bool may_write(const struct policy *policy, const char *path)
{
    return policy_decide(policy, &(struct request){.op = OP_WRITE, .path = path}).verdict ==
           VERDICT_ALLOW;
}

/* Unless told otherwise SQLite picks /var/tmp, since access() says that it can be written. */
static bool must_steer_sqlite(const struct policy *policy, char *const *variables)
{
    for (; *variables; variables++)
        if (strncmp(*variables, "TMPDIR=", strlen("TMPDIR=")) == 0 ||
            strncmp(*variables, SQLITE_PREFIX, strlen(SQLITE_PREFIX)) == 0)
            return false;
    return !may_write(policy, "/var/tmp/etilqs_0") && may_write(policy, "/tmp/etilqs_0");
}

/* The entry for a name, or else the NULL at the end of the list. */
static char **find(char **variables, const char *name, size_t length)
{
    while (*variables && (strncmp(*variables, name, length) != 0 || (*variables)[length] != '='))
        variables++;
    return variables;
}

/* What ${NAME} stands for. A variable that was removed is empty, or `set` could copy a secret. */
static char *value_of(const struct project *project, char **variables, const char *name)
{
    scoped_free char *sandbox = project->session_dir ? string_format("%s", project->session_dir)
                                                     : string_format("%d", (int)getpid());
    unsigned long long hash = hash_string(sandbox);
    if (strcmp(name, "CORDON_ID") == 0)
        return string_format("%016llx", hash);
    if (strcmp(name, "CORDON_PORT") == 0)
        return string_format("%llu", FIRST_PORT + hash % PORT_COUNT);
    const char *entry = *find(variables, name, strlen(name));
    return string_format("%s", entry ? entry + strlen(name) + 1 : "");
}

/* In a compiled assignment, each `$` starts either `$$` or `${NAME}`. */
static char *expand(const struct project *project, char **variables, const char *rest)
{
    char *done = string_format("%s", "");
    for (const char *mark; (mark = strchr(rest, '$'));) {
        size_t length = mark[1] == '{' ? strcspn(mark + 2, "}") : 0;
        scoped_free char *name = string_format("%.*s", (int)length, mark + 2);
        scoped_free char *value = length ? value_of(project, variables, name) : NULL;
        scoped_free char *before = done;
        done = string_format("%s%.*s%s", before, (int)(mark - rest), rest, value ? value : "$");
        rest = mark + (length ? length + strlen("${}") : strlen("$$"));
    }
    scoped_free char *before = done;
    return string_format("%s%s", before, rest);
}

static bool is_overruled(const struct policy *policy, const struct rule *set)
{
    scoped_free char *name = string_format("%.*s", (int)strcspn(set->pattern, "="), set->pattern);
    return variable_is_overruled(policy, set, name);
}

static void apply_assignments(const struct project *project, char **variables)
{
    /* An outer run has applied its own already. */
    int first = project->outer ? policy_rule_count(project->outer) : 0;
    for (int i = first; i < policy_rule_count(project->policy); i++) {
        struct rule rule = policy_rule(project->policy, i);
        if (!rule.sets || rule.ignored || is_overruled(project->policy, &rule))
            continue;
        char *assignment = expand(project, variables, rule.pattern);
        char **entry = find(variables, assignment, strcspn(assignment, "="));
        free(*entry);
        *entry = assignment;
    }
}

static void append(char **variables, char *entry)
{
    while (*variables)
        variables++;
    *variables = entry;
}

/* NULL unless a mask is all that denies the variable. With no seed, it is removed instead. */
static char *mask_entry(const struct project *project, const char *entry, const char *name,
                        int rule)
{
    struct rule mask = rule == RULE_NONE ? (struct rule){0} : policy_rule(project->policy, rule);
    if (!mask.masks || !entry[strlen(name)] || variable_is_overruled(project->policy, &mask, name))
        return NULL;
    if (project->outer && rule < policy_rule_count(project->outer))
        return string_format("%s", entry);
    struct stand_in_seed seed;
    struct problem problem;
    if (secrets_seed(project, &seed, &problem) < 0) {
        command_say("%s is removed, not masked: %s", name, problem.text);
        return NULL;
    }
    char *masked = string_format("%s", entry);
    /* A mask must show no part of what would otherwise have been removed. */
    secrets_mask_variable(&seed, name, masked + strlen(name) + 1,
                          variable_has_denial(project->policy, name));
    return masked;
}

struct variables variables_prepare(const struct project *project, const struct secrets *secrets,
                                   bool audit, bool container)
{
    size_t count = 0, kept = 0, removed = 0;
    while (environ[count])
        count++;
    struct variables result = {
        .kept = memory_allocate(count + policy_rule_count(project->policy) + 4, sizeof(char *)),
        .removed = memory_allocate(count + 1, sizeof(char *)),
    };
    for (char **entry = environ; *entry; entry++) {
        if (project->session && strncmp(*entry, SESSION_PREFIX, strlen(SESSION_PREFIX)) == 0)
            continue;
        char *name = string_format("%.*s", (int)strcspn(*entry, "="), *entry);
        if (secrets_include(secrets, name)) {
            free(name);
            continue;
        }
        struct decision decision =
            policy_decide(project->policy, &(struct request){.op = OP_ENV, .variable = name});
        scoped_free char *masked = mask_entry(project, *entry, name, decision.rule);
        const char *given = masked ? masked : *entry;
        bool passes = masked || decision.verdict == VERDICT_ALLOW;
        if (passes || (audit && !decision.mandatory))
            result.kept[kept++] =
                secrets ? secrets_hide(secrets, given) : string_format("%s", given);
        if (passes)
            free(name);
        else
            result.removed[removed++] = name;
    }
    for (size_t i = 0; i < secrets_count(secrets); i++)
        result.kept[kept++] = string_format("%s", secrets_variable(secrets, i));
    if (container) {
        char **path = find(result.kept, "PATH", strlen("PATH"));
        free(*path);
        *path = string_format("PATH=" CONTAINER_IMAGE_PATH);
    }
    apply_assignments(project, result.kept);
    if (must_steer_sqlite(project->policy, result.kept))
        append(result.kept, string_format(SQLITE_PREFIX "/tmp"));
    if (project->session)
        append(result.kept, string_format(SESSION_PREFIX "%s", project->session));
    return result;
}

static void free_list(char **list)
{
    for (char **entry = list; *entry; entry++)
        free(*entry);
    free(list);
}

void variables_release(struct variables *environment)
{
    free_list(environment->removed);
    free_list(environment->kept);
}
