/*
 * A compiled policy, and the questions that it answers.
 *
 * A policy is one read-only block without pointers, so it can be mapped into another process.
 * Nothing here makes a system call, allocates or locks: all of it is safe in a signal handler and
 * after vfork. Paths are absolute and resolved, with no trailing slash but for "/" itself.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum op {
    OP_READ,
    OP_WRITE,
    OP_DELETE,
    OP_EXEC,
    OP_CONNECT,
    OP_LISTEN,
    OP_ENV,
    OP_HTTP,
    OP_UNDO,  /* no call, but changing a path without the journal: `skip` allows, `keep` denies */
    OP_QUIET, /* no call, but [quiet]: allows that match no request, with the pattern "OP TARGET" */
    OP_SECRET, /* no call, but [secret]: allows with the pattern "NAME HOST" or "NAME=COMMAND" */
    OP_COUNT,
};

static inline bool op_takes_path(enum op op)
{
    return op <= OP_DELETE || op == OP_UNDO;
}

/* From the loosest to the strictest. */
enum verdict { VERDICT_ALLOW, VERDICT_ASK, VERDICT_DENY };

enum layer {
    LAYER_BUILTIN,
    LAYER_ADMIN,
    LAYER_USER,
    LAYER_PROJECT,
    LAYER_LOCAL, /* the user's own rules for this workspace */
    LAYER_OPTIONS,
};

struct policy;

/* The far end of a connect, or the near end of a listen. */
struct endpoint {
    const char *unix_path; /* a resolved path or "@abstract"; if set, the rest is unused */
    const char *name;      /* the host name asked for, or NULL */
    bool has_address;
    uint8_t address[16]; /* IPv4 in its mapped form, ::ffff:a.b.c.d */
    bool own_address;    /* the address is one of this host's interfaces */
    uint16_t port;
    bool any_port; /* a name lookup: is there a port, TCP or UDP, on which it is allowed? */
    bool udp;
};

struct request {
    enum op op;
    const char *path;         /* read, write, delete; exec: the program, NULL if not found */
    bool makes_directory;     /* write: a missing parent of an allowed path may be made */
    bool makes_symlink;       /* write: no symlink may stand on the way to a denied name */
    const char *invoked;      /* exec: the program's path before symlinks are followed, or NULL */
    const char *const *argv;  /* exec: ends in NULL */
    struct endpoint endpoint; /* connect, listen, http */
    const char *variable;     /* env */
    const char *method;       /* http */
    const char *url_path;     /* http: as it was sent; a query is ignored */
};

#define RULE_NONE (-1)

struct decision {
    enum verdict verdict;
    enum op section; /* the section that decided: a write can be blocked by [read] */
    int rule;        /* RULE_NONE: no rule matched, and the section's default decided */
    bool quiet;      /* log it, print nothing */
    bool mandatory;  /* the administrator's denial: it is enforced in audit mode and has no fix */
    bool waived;     /* it only lacks an allow, in an audit that keeps its denials: it goes ahead */
    bool masked;     /* only a mask denies it, so reading gives a copy with stand-ins */
    bool local_name; /* an allowed name, refused since its address is loopback or this host's */
};

/* The strings belong to the policy. In a pattern, a backslash takes the next byte literally, and
 * single spaces part a command's words. */
struct rule {
    enum op op;
    enum verdict verdict;
    bool quiet;
    bool fallback;      /* a denial that only restates a default, so `learn` may allow beneath it */
    bool derived;       /* made from another rule, such as for the target of a denied symlink */
    bool ignored;       /* an allow in a file that may only tighten */
    bool only_tightens; /* evaluated with its group and nowhere else */
    bool exception;     /* a built-in allow that lifts only denials of its own preset */
    bool sets;      /* `set` in [env]: an allow that matches nothing; its pattern is NAME=VALUE */
    bool masks;     /* `mask` in [read] or [env]: a denial to all who cannot serve the copy */
    bool fold_case; /* matches in any letter case */
    bool whole_command; /* `^COMMAND$` in [exec]; its pattern has neither mark */
    unsigned group;     /* rules that are also evaluated alone share a number; others have 0 */
    enum layer layer;
    const char *file; /* a path, "built-in protect", "preset node" or "command line" */
    unsigned line;
    const char *text;    /* "deny = ~/.bashrc" */
    const char *reason;  /* "" if it has none */
    const char *pattern; /* the target, with `~` and `.` expanded */
};

/* The one decision function. */
struct decision policy_decide(const struct policy *policy, const struct request *request);

/* As policy_decide, for a symlink about to be followed: only a wildcard rule that names the link
 * itself can object, since a literal rule was extended to the link's target when it was loaded. */
struct decision policy_decide_link(const struct policy *policy, enum op op, const char *path);

/* What holds for a path and every name that could ever be beneath it. COVER_ALL and COVER_NONE are
 * certain; the other two may be said of a tree that is in fact uniform. `ask` is not allowed. */
enum cover {
    COVER_NONE,
    COVER_MIXED, /* going down ends in trees that are all or none */
    COVER_DEEP,  /* mixed at every depth, by a `**` rule */
    COVER_ALL,
};

/* For OP_UNDO, OP_READ, OP_WRITE or OP_DELETE, each with the operations that it needs. Only the
 * COVER_ALL of OP_DELETE also vouches for request.makes_symlink. */
enum cover policy_cover(const struct policy *policy, enum op op, const char *path);

/* Visits, once each, the children of `directory` that rules bearing on `op` name literally, and
 * returns the cover that all other children share: COVER_MIXED if a wildcard tells them apart. */
enum cover policy_cover_children(const struct policy *policy, enum op op, const char *directory,
                                 void (*visit)(const char *name, void *context), void *context);

/* True only if every name beneath `from` would have the same read, write and delete verdicts
 * beneath `to`. */
bool policy_same_beneath(const struct policy *policy, const char *from, const char *to);

/* Whether changes to a path are journalled, by the rules of [undo]. */
bool policy_journals(const struct policy *policy, const char *path);

/* True only if every name that is journalled beneath `from` would be so beneath `to`. */
bool policy_journals_alike(const struct policy *policy, const char *from, const char *to);

/* Whether [http] has a deny, ask or quiet rule for this host and port. */
bool policy_limits_http(const struct policy *policy, const struct endpoint *endpoint);

/* Whether the secret of that name, or any if it is NULL, may be sent to this host and port. */
bool policy_injects(const struct policy *policy, const char *secret,
                    const struct endpoint *endpoint);

/* The policy that is really enforced. It differs only in an audit that keeps its denials. */
const struct policy *policy_enforced(const struct policy *policy);

size_t policy_size(const struct policy *policy);

/* The policy in a block that came from elsewhere, or NULL if it is not one of this build's. */
const struct policy *policy_from_block(const void *block, size_t size);

int policy_rule_count(const struct policy *policy);
struct rule policy_rule(const struct policy *policy, int index);

/* Whether a `set` that counts names this variable. */
bool policy_sets_variable(const struct policy *policy, const char *name);

const char *policy_workspace(const struct policy *policy);
const char *policy_home(const struct policy *policy);
bool policy_audits(const struct policy *policy);           /* mode = audit */
bool policy_keeps_denials(const struct policy *policy);    /* keep-denials = yes, or a mask */
const char *policy_container(const struct policy *policy); /* NULL if none is named */

enum policy_trait {
    TRAIT_LIMITS_EXEC = 1 << 0,        /* [exec] has a deny, ask or quiet rule */
    TRAIT_ALLOWS_UDP = 1 << 1,         /* an allow or ask starts with udp: */
    TRAIT_ALLOWS_HOSTS = 1 << 2,       /* [connect] has an allow or ask other than unix: */
    TRAIT_ADMIN_LIMITS_READS = 1 << 3, /* the administrator denies some reading */
    TRAIT_ADMIN_LIMITS = 1 << 4,       /* the administrator denies anything at all */
    TRAIT_QUIETS = 1 << 5,             /* [quiet] has an entry */
    TRAIT_LIMITS_HTTP = 1 << 10,       /* [http] has a deny, ask or quiet rule */
    TRAIT_INJECTS = 1 << 11,           /* [secret] has an inject that counts */
    TRAIT_MASKS = 1 << 15,             /* [read] has a mask */
};
bool policy_has(const struct policy *policy, enum policy_trait trait);

/* In bytes, milliseconds or processes. Those from LIMIT_TIME on end a command, and have no default.
 */
enum limit {
    LIMIT_UNDO_SIZE,
    LIMIT_UNDO_FILE,
    LIMIT_TIME,
    LIMIT_MEMORY,
    LIMIT_PROCESSES,
    LIMIT_COUNT
};
uint64_t policy_limit(const struct policy *policy, enum limit limit); /* the default if not set */
bool policy_sets_limit(const struct policy *policy, enum limit limit);
/* The file that keeps later layers from raising the limit, or NULL. */
const char *policy_limit_capped_by(const struct policy *policy, enum limit limit);
const char *limit_name(enum limit limit);

const char *op_name(enum op op);
int op_parse(const char *name); /* an enum op before OP_UNDO, or -1 */
