/* Collects the variables that [secret] names, and finds their values. */
#include "tools/secrets/secrets.h"

#include "interpose/gateway/url.h"
#include "policy/base/buffer.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/secrets/command.h"
#include "tools/secrets/rules.h"
#include "tools/secrets/seed.h"

#include <string.h>

enum {
    SECRET_LIMIT = 64,
    SHORTEST_STAND_IN = 20, /* so that nothing else is taken for one */
    USUAL_LENGTH = 40,
    SHORTEST_SOUGHT = 16, /* a shorter value, such as "postgres", turns up by chance */
};

enum state { STATE_GIVEN, STATE_MISSING, STATE_WITHHELD, STATE_DENIED };

struct secret {
    char *name;
    enum state state;
    const char *command; /* NULL if there is none */
    char *stand_in, *variable;
    char *written; /* the value as it stands in the environment, or NULL */
    char *value;   /* NULL until it is known */
    char *failure; /* why it never will be */
};

struct secrets {
    const struct project *project;
    size_t given, count; /* those with a stand-in come first */
    struct secret list[SECRET_LIMIT];
};

static char *percent_decode(const char *text)
{
    char *decoded = string_format("%s", text);
    decoded[url_decode(text, strlen(text), decoded)] = '\0';
    return decoded;
}

/* Takes `value`, which may be NULL. */
static void accept_value(struct secret *secret, char *value)
{
    const char *fault = value ? secret_value_fault(value) : NULL;
    if (fault)
        secret->failure = string_format("the value of %s %s", secret->name, fault);
    secret->value = fault ? NULL : value;
    if (fault)
        free(value);
}

static void make_stand_in(struct secret *secret, const struct stand_in_seed *seed)
{
    const char *written = secret->written ? secret->written : "";
    size_t known = strlen(written), length = known < SHORTEST_STAND_IN ? USUAL_LENGTH : known;
    secret->stand_in = memory_allocate(length + 1, 1);
    memcpy(secret->stand_in, written, stand_in_prefix(written, known));
    stand_in_write(seed, secret->name, secret->stand_in, length, secret->stand_in);
}

static bool is_url(const char *text)
{
    size_t scheme =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+:");
    return scheme > 0 && text[scheme - 1] == ':' && strncmp(text + scheme, "//", 2) == 0;
}

static void give(struct secret *secret, const char *found, const struct stand_in_seed *seed)
{
    scoped_free char *text = secret_value_trim(found ? found : "");
    size_t start = 0, length = strlen(text), more_start, more_length;
    /* With several passwords, the whole list is the secret. */
    bool in_url = is_url(text) && url_find_password(text, length, &start, &length) &&
                  !url_find_password(text + start, strlen(text + start), &more_start, &more_length);
    if (!in_url) {
        start = 0;
        length = strlen(text);
    }
    if (length > 0) {
        secret->written = string_format("%.*s", (int)length, text + start);
        accept_value(secret, in_url ? percent_decode(secret->written) : string_format("%s", text));
    }
    make_stand_in(secret, seed);
    secret->variable = string_format("%s=%.*s%s%s", secret->name, (int)start, text,
                                     secret->stand_in, text + start + length);
}

/* Inside a sandbox, the variable holds the outer run's stand-in, and that run injects. */
static void pass_on(struct secret *secret, const char *found)
{
    secret->stand_in = string_format("%s", found);
    secret->variable = string_format("%s=%s", secret->name, found);
}

static int add(struct secrets *secrets, const struct rule *rule, bool from_outer, bool can_inject,
               struct problem *problem)
{
    const struct project *project = secrets->project;
    if (secrets->count == SECRET_LIMIT)
        return problem_set(problem, E2BIG, "[secret] names more than %d variables; remove some",
                           SECRET_LIMIT);
    struct secret *secret = &secrets->list[secrets->count++];
    secret->name = secret_rule_name(rule);
    secret->command = secret_find_command(project->policy, secret->name);
    const char *found = getenv(secret->name);
    bool is_set = found && found[strspn(found, " \t\r\n")];
    if (variable_is_overruled(project->policy, rule, secret->name) || (from_outer && !is_set))
        secret->state = STATE_DENIED;
    else if (!is_set && !secret->command)
        secret->state = STATE_MISSING;
    else if (!can_inject && !from_outer)
        secret->state = STATE_WITHHELD;
    if (secret->state == STATE_MISSING && rule->layer == LAYER_OPTIONS && !project->outer)
        return problem_set(problem, ENOENT,
                           "--secret %s has no value; export the variable, or give it a 'command' "
                           "under [secret]",
                           secret->name);
    if (secret->state != STATE_GIVEN)
        return 0;

    struct stand_in_seed seed;
    int error = secrets_seed(project, &seed, problem);
    if (error)
        return error;
    if (from_outer)
        pass_on(secret, found);
    else
        give(secret, found, &seed);
    struct secret moved = secrets->list[secrets->given];
    secrets->list[secrets->given++] = *secret;
    if (secrets->given < secrets->count)
        *secret = moved;
    return 0;
}

int secrets_new(const struct project *project, bool can_inject, struct secrets **secrets,
                struct problem *problem)
{
    const struct policy *policy = project->policy;
    *secrets = NULL;
    if (!policy_has(policy, TRAIT_INJECTS))
        return 0;
    struct secrets *made = memory_allocate(1, sizeof *made);
    made->project = project;
    int error = 0;
    /* The last rule first, since it yields to the fewest denials. */
    for (int i = policy_rule_count(policy) - 1; i >= 0 && !error; i--) {
        struct rule rule = policy_rule(policy, i);
        scoped_free char *name = secret_rule_injects(&rule) ? secret_rule_name(&rule) : NULL;
        if (name && !secrets_include(made, name))
            error = add(made, &rule, project->outer && secret_is_injected(project->outer, name),
                        can_inject, problem);
    }
    if (error)
        secrets_free(made);
    else
        *secrets = made;
    return error;
}

void secrets_free(struct secrets *secrets)
{
    for (size_t i = 0; secrets && i < secrets->count; i++) {
        struct secret *secret = &secrets->list[i];
        char *owned[] = {secret->name,    secret->stand_in, secret->variable,
                         secret->written, secret->value,    secret->failure};
        for (size_t each = 0; each < COUNT(owned); each++)
            free(owned[each]);
    }
    free(secrets);
}

size_t secrets_count(const struct secrets *secrets)
{
    return secrets ? secrets->given : 0;
}

const char *secrets_name(const struct secrets *secrets, size_t index)
{
    return secrets->list[index].name;
}

const char *secrets_stand_in(const struct secrets *secrets, size_t index)
{
    return secrets->list[index].stand_in;
}

const char *secrets_variable(const struct secrets *secrets, size_t index)
{
    return secrets->list[index].variable;
}

int secrets_value(struct secrets *secrets, size_t index, pid_t job, const char **value,
                  struct problem *problem)
{
    struct secret *secret = &secrets->list[index];
    if (!secret->value && !secret->failure) {
        char *output = NULL;
        if (secret_command_run(secrets->project->policy, secret->command, job, &output, problem))
            secret->failure = string_format("%s has no value: its command, `%.200s`, %s",
                                            secret->name, secret->command, problem->text);
        accept_value(secret, output);
    }
    *value = secret->value;
    return secret->value ? 0 : problem_set(problem, ENOENT, "%s", secret->failure);
}

bool secrets_include(const struct secrets *secrets, const char *name)
{
    for (size_t i = 0; secrets && i < secrets->count; i++)
        if (strcmp(secrets->list[i].name, name) == 0)
            return true;
    return false;
}

/* The secret whose value comes first in a text, and where; or NULL. */
static const struct secret *find_copy(const struct secrets *secrets, const char *text,
                                      const char **place)
{
    const struct secret *first = NULL;
    for (size_t i = 0; i < secrets_count(secrets); i++) {
        const char *written = secrets->list[i].written;
        const char *at =
            written && strlen(written) >= SHORTEST_SOUGHT ? strstr(text, written) : NULL;
        if (at && (!first || at < *place)) {
            first = &secrets->list[i];
            *place = at;
        }
    }
    return first;
}

char *secrets_hide(const struct secrets *secrets, const char *text)
{
    char *done = string_format("%s", "");
    const char *at = NULL;
    for (const struct secret *secret; (secret = find_copy(secrets, text, &at));) {
        scoped_free char *before = done;
        done = string_format("%s%.*s%s", before, (int)(at - text), text, secret->stand_in);
        text = at + strlen(secret->written);
    }
    scoped_free char *before = done;
    return string_format("%s%s", before, text);
}

int secrets_check_command(const struct secrets *secrets, char *const *argv, struct problem *problem)
{
    const char *at = NULL;
    for (; *argv; argv++) {
        const struct secret *secret = find_copy(secrets, *argv, &at);
        if (secret)
            return problem_set(problem, EPERM,
                               "the command line holds the value of %s; let the sandbox's shell "
                               "expand it, as in: cordon run -c 'COMMAND \"$%s\"'",
                               secret->name, secret->name);
    }
    return 0;
}

static bool is_first_in_session(const struct project *project, const char *name)
{
    if (!project->session_dir || project->outer)
        return true;
    scoped_free char *marker = string_format("%s/.withheld-%s", project->session_dir, name);
    return file_create(marker, "", 0, 0600) != -EEXIST;
}

void secrets_explain_withheld(const struct secrets *secrets, const char *cause)
{
    for (size_t i = 0; secrets && i < secrets->count; i++) {
        const struct secret *secret = &secrets->list[i];
        if (secret->state == STATE_WITHHELD && is_first_in_session(secrets->project, secret->name))
            command_say("%s is withheld: %s", secret->name, cause);
    }
}

void secrets_explain_missing(const struct secrets *secrets)
{
    for (size_t i = 0; secrets && i < secrets->count; i++)
        if (secrets->list[i].state == STATE_MISSING)
            command_say("the secret %s has no value; export the variable, or give it a 'command' "
                        "under [secret]",
                        secrets->list[i].name);
}
