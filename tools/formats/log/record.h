/* One line of a run's log as data, and its JSON form. docs/log.md describes each field. */
#pragma once

#include "policy/explain/explain.h"

#include <jansson.h>

#define RECORD_VERSION 1
#define RECORD_LINE_LIMIT (1 << 20)
#define RECORD_LIST_LIMIT 256 /* words in one list; more are left out */

enum record_type {
    RECORD_OTHER, /* from a later release */
    RECORD_START,
    RECORD_DECISION,
    RECORD_REPEAT,
    RECORD_NOTICE,
    RECORD_SECRET,
    RECORD_END,
};

struct recorded_rule {
    const char *file, *text, *reason;
    long long line;
    bool fallback, admin;
};

/* Borrows its strings, any of which may be hostile. Lists end in NULL; what is absent is NULL. */
struct record {
    enum record_type type;
    const char *run, *time;
    const char *const *argv;

    /* start */
    const char *workspace, *cwd, *mode, *session;
    const char *command; /* as a model wrote it */
    const char *parent;  /* of a step: the run that it is part of */
    const char *const *removed_env;
    bool trace;

    /* decision and repeat; verdict, op and target are always there */
    const char *verdict, *op, *target;
    long long count;
    const char *step; /* the step whose log has this decision too */
    const char *given, *section, *reason;
    const char *program, *address; /* of an exec, and of a host that was asked for by name */
    bool directory, symlink, own_address, quiet, asked;
    bool granted; /* allowed whatever the rules say, as is the sandbox's own server or terminal */
    bool masked;  /* by a mask alone; if allowed, it was read with stand-ins */
    long long pid;
    const char *const *chain;
    const char *via, *call, *library;
    const char *fix, *preset, *advice;
    const char *const *fix_rules;
    const char *risk, *safer;  /* what else the fix allows, and what to do instead */
    const char *preset_opens;  /* the preset's risky rules */
    struct recorded_rule rule; /* without text if no rule decided */

    /* secret, with a verdict, a target, a text and maybe a reason */
    const char *name;

    /* notice */
    const char *text;

    /* end */
    long long status, signal, denied, would_deny, allowed, dropped;
    bool partial;
    long long created, modified, deleted;
    const char *undo; /* "complete", "incomplete" or "off" */
};

struct timestamp {
    char text[32];
};
struct timestamp record_now(void);

/* Any bytes as a JSON string that record_decode gives back unchanged; NULL for NULL. */
json_t *record_string(const char *bytes);
void record_restore_bytes(char *string); /* the way back, in place */
json_t *record_to_json(const struct record *record);

/* One line of ASCII with its newline, or NULL. The caller frees it. */
char *record_encode(const struct record *record);

/* Prints a value as one line on standard output, and releases it. */
void record_print_json(json_t *value);

/* Holds what a decoded record points to. */
struct record_space {
    char strings[RECORD_LINE_LIMIT + 1];
    const char *words[8 * (RECORD_LIST_LIMIT + 1)];
};

/* `line` is terminated. Returns 0, -EINVAL if it is damaged, or -ENOTSUP for a later version. */
int record_decode(const char *line, size_t length, struct record_space *space,
                  struct record *record);

/* A copy in one block, which the caller frees; or NULL. */
struct record *record_copy(const struct record *record);

/* Whether a rule that someone wrote on purpose decided, as opposed to a default. */
bool record_is_explicit(const struct record *record);
bool record_is_allowed(const struct record *record);
bool record_is_audit(const struct record *start);

/* Whether it is a decision or a repeat, and how many calls it then stands for. */
bool record_decides(const struct record *record);
long long record_calls(const struct record *record);

/* The name of the program that made the call, or NULL. */
const char *record_caller_name(const struct record *record);

/* Holds what record_describe and remedy_find point a record to. Start it zeroed. */
struct description {
    char *target;
    bool cut; /* the target was too long to keep whole */
    char address[48];
    struct fix fix;
    const char *fix_rules[FIX_RULE_LIMIT + 1];
    char *preset_opens;
};

/* Fills in the operation, the target and the rule of a decision, but not its verdict. */
void record_describe(struct record *record, struct description *description,
                     const struct policy *policy, const struct request *request,
                     const struct decision *decision);

void description_release(struct description *description);

/* "allow", "ask" or "deny". */
const char *record_verdict(enum verdict verdict);

struct recorded_rule record_rule(const struct policy *policy, int index);
json_t *record_rule_to_json(const struct recorded_rule *rule);

/* The request of a decision, which borrows from the record; false if no rule could bear on it. */
bool record_request(const struct record *record, struct parsed_request *parsed);
