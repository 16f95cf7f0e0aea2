/*
 * What is to stand in another sandbox's settings. The lists are chosen by asking policy_decide, so
 * they follow the policy's layers and precedence. Whoever accounts for a rule marks it as handled,
 * and every other rule is reported.
 */
#pragma once

#include "policy/match/hosts.h"
#include "tools/project/export/export.h"

#include <jansson.h>

struct plan;

/* What a tool's settings can say. */
struct format {
    const char *name;
    const char *special; /* characters that a plain path cannot hold */
    bool literal_paths;  /* it has another form for such a path */
    bool denies_paths;
    bool reopens_writes;         /* a deeper allow beats a denial of writing */
    bool reads_stay_denied;      /* beneath a denial, only a writable path can be opened */
    bool wild_write_denials;     /* they are accepted */
    bool wildcards_yield;        /* an allow for reading beats a denial with a wildcard */
    bool denies_own_tools;       /* its denials for the agent's own tools have no exceptions */
    const char *const *writable; /* without being listed; ends in NULL */
    bool ports;
    bool suffix_has_apex;  /* *.example.com includes example.com */
    bool checks_addresses; /* a denied address holds for the names that resolve to it */
    bool sockets;
    bool (*takes_host)(const struct host_pattern *host, bool allows);
    const char *const *caveats; /* ways in which the tool may allow more; ends in NULL */
    char *(*write)(struct plan *plan);
};

extern const struct format format_srt, format_claude, format_codex, format_cursor;

enum listing { UNLISTED, LISTED_ALLOW, LISTED_DENY };

/* The arrays are for OP_READ and OP_WRITE. Owns its strings, but for the causes. */
struct path_entry {
    char *pattern;
    char *literal;   /* NULL if it has a wildcard */
    char *text;      /* from ".", "~" or "/"; NULL if the format cannot hold it */
    enum op op;      /* the first that its rules restrict, or OP_COUNT */
    bool implicit;   /* one of format.writable */
    bool allowed[2]; /* by the policy */
    enum listing listing[2];
    const char *cause[2]; /* why the settings differ here */
};

struct host_entry {
    struct host_pattern host; /* never HOST_LOOPBACK */
    int rule;
    bool allows, listed;
};

struct plan {
    const struct policy *policy;
    const struct format *format;
    struct exported *exported;
    struct rule *rules;
    int rule_count;
    bool *handled;
    struct path_entry *paths; /* a directory comes before what is in it */
    struct path_entry *paths_end;
    struct host_entry *hosts;
    size_t host_count;
    bool withholds_secrets;
    json_t *sockets; /* the paths to allow */
};

void plan_note(struct plan *plan, int rule, enum effect effect, const char *cause);

/* Adds a string to a list unless it is there already. */
void plan_append(json_t *list, const char *string);

/* paths.c */
void plan_paths(struct plan *plan);
bool plan_allows(const struct plan *plan, enum op op, const char *path); /* by its literal paths */
void plan_note_path(struct plan *plan, const struct path_entry *entry, enum effect effect,
                    const char *cause);

/* hosts.c */
int plan_hosts(struct plan *plan, struct problem *problem);
void plan_sockets(struct plan *plan);
char *host_text(const struct host_pattern *host, bool brackets); /* the caller frees it */

/* requests.c: adds the rules on requests to srt's "network". */
void requests_describe(struct plan *plan, json_t *network);

/* requests.c: a new list of the hosts to which srt can send a variable's value. */
json_t *requests_secret_hosts(struct plan *plan, const char *variable);

/* The names of the variables to remove, those of secrets included, as a new list. They may have `*`
 * and `?` if `wildcards`. */
json_t *plan_variables(struct plan *plan, bool wildcards);

/* Releases the value, and returns it as the text of a file, for the caller to free. */
char *plan_dump(json_t *settings);
