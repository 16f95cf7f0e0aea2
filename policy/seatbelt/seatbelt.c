/* Puts a Seatbelt profile together: what every program needs, then files, then the network. */
#include "policy/seatbelt/seatbelt.h"

#include "policy/base/scoped.h"
#include "policy/seatbelt/filter.h"
#include "policy/seatbelt/precedence.h"

#include <string.h>

/* A clone or a hard link would give the same data a name with another verdict. */
#define READING "file-read-data file-read-xattr file-clone"
#define WRITING "file-write* file-link"

/* No service that opens an application or a URL, resolves a name or reads the keychain. */
static const char essentials[] =
    "(allow process-fork process-exec)\n"
    "(deny process-info*)\n"
    "(allow process-info* signal mach-priv-task-port (target same-sandbox))\n"
    "(allow sysctl-read)\n"
    "(deny sysctl-read (sysctl-name-prefix \"kern.procargs\"))\n"
    "(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)\n"
    "(allow iokit-open (iokit-registry-entry-class \"RootDomainUserClient\"))\n"
    "(allow system-socket (socket-domain AF_UNIX))\n"
    "(deny mach-lookup (xpc-service-name-prefix \"\"))\n"
    "(allow mach-lookup\n"
    "  (global-name \"com.apple.bsd.dirhelper\")\n"
    "  (global-name \"com.apple.logd\")\n"
    "  (global-name \"com.apple.system.logger\")\n"
    "  (global-name \"com.apple.system.notification_center\")\n"
    "  (global-name \"com.apple.system.opendirectoryd.libinfo\")\n"
    "  (global-name \"com.apple.system.opendirectoryd.membership\"))\n"
    "(allow file-ioctl (subpath \"/dev\"))\n"
    "; TIOCSTI, by number, since macOS 14.2 does not know the name.\n"
    "(deny file-ioctl (ioctl-command 2147578994))\n"
    "; F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a read-only descriptor.\n"
    "(deny system-fcntl (fcntl-command 80 110))\n"
    "(allow file-read-metadata file-map-executable " READING ")\n"
    "(deny file-link)\n";

/* As on Linux, whatever the policy says of /dev. */
static const char own_devices[] =
    "(allow " READING " " WRITING "\n"
    "  (subpath \"/dev/fd\")\n"
    "  (literal \"/dev/dtracehelper\")\n"
    "  (require-all (regex \"^/dev/ttys[0-9]+$\") (extension \"com.apple.sandbox.pty\")))\n";

static const struct step {
    const char *heading;
    int (*write)(const struct section *section);
    enum op op;
    const char *operations;
} steps[] = {
    {"Where writing is allowed", precedence_write_allows, OP_WRITE, WRITING},
    {"[write]", precedence_write_denials, OP_WRITE, WRITING},
    {"[read], which writing needs too", precedence_write_denials, OP_READ, READING " " WRITING},
    {"[delete]", precedence_write_denials, OP_DELETE, "file-write-unlink"},
    {"Directories that would carry a denied name to or from its place", precedence_write_ways,
     OP_WRITE, "file-write-create file-write-unlink"},
    {NULL, precedence_write_ways, OP_READ, "file-write-create file-write-unlink"},
    {NULL, precedence_write_ways, OP_DELETE, "file-write-create file-write-unlink"},
    {"Unix sockets", precedence_write_allows, OP_CONNECT, "network-outbound"},
    {NULL, precedence_write_denials, OP_CONNECT, "network-outbound"},
    {NULL, precedence_write_denials, OP_LISTEN, "network-bind"},
};

/* Seatbelt knows two hosts: localhost and all. */
static const struct door {
    enum op op;
    const char *statement;
    const char *host;
    uint8_t address[16];
} doors[] = {
    {OP_CONNECT, "network-outbound (remote tcp", "localhost", {[10] = 0xff, 0xff, 127, 0, 0, 1}},
    {OP_LISTEN,
     "network-bind network-inbound (local tcp",
     "localhost",
     {[10] = 0xff, 0xff, 127, 0, 0, 1}},
    {OP_LISTEN, "network-bind network-inbound (local tcp", "*", {[10] = 0xff, 0xff}},
};

static bool is_open(const struct policy *policy, const struct door *door, unsigned port)
{
    struct request request = {.op = door->op, .endpoint = {.has_address = true, .port = port}};
    memcpy(request.endpoint.address, door->address, sizeof door->address);
    return policy_decide(policy, &request).verdict == VERDICT_ALLOW;
}

static void note_named_ports(const struct policy *policy, enum op op, bool named[UINT16_MAX + 1])
{
    for (int i = 0; i < policy_rule_count(policy); i++) {
        struct rule rule = policy_rule(policy, i);
        const char *colon = rule.op == op ? strrchr(rule.pattern, ':') : NULL;
        if (colon)
            named[(uint16_t)strtoul(colon + 1, NULL, 10)] = true;
    }
}

/* Every port that no rule names has one verdict, so one of them speaks for the rest. */
static void write_door(const struct policy *policy, const struct door *door, const char *tag,
                       FILE *out)
{
    bool named[UINT16_MAX + 1] = {0};
    note_named_ports(policy, door->op, named);
    unsigned other = UINT16_MAX;
    while (other > 0 && named[other])
        other--;
    bool usually = is_open(policy, door, other);
    if (usually)
        fprintf(out, "(allow %s \"%s:*\"))\n", door->statement, door->host);
    for (unsigned port = 1; port <= UINT16_MAX; port++) {
        if (!named[port] || is_open(policy, door, port) == usually)
            continue;
        fprintf(out, "(%s %s \"%s:%u\")", usually ? "deny" : "allow", door->statement, door->host,
                port);
        precedence_end_denial(out, usually ? tag : NULL);
    }
}

static void write_named(FILE *out, const char *start, const char *name, const char *end)
{
    fputs(start, out);
    filter_write_string(out, span_of(name));
    fputs(end, out);
}

/* Each of these reaches past the policy, so it needs a rule: [connect] allow = unix:@SERVICE. macOS
 * has no abstract sockets to confuse it with. */
static void write_services(const struct policy *policy, FILE *out)
{
    static const char *const services[] = {
        "@com.apple.trustd.agent",                /* fetches URLs that a certificate names */
        "@com.apple.SystemConfiguration.configd", /* tells the network's settings */
        "@com.apple.FSEvents",                    /* tells the names of files that change */
    };
    for (size_t i = 0; i < COUNT(services); i++) {
        struct request request = {.op = OP_CONNECT, .endpoint.unix_path = services[i]};
        if (policy_decide(policy, &request).verdict == VERDICT_ALLOW)
            write_named(out, "(allow mach-lookup (global-name ", services[i] + 1, "))\n");
    }
}

static void write_run(const struct seatbelt *run, FILE *out)
{
    if (run->terminal)
        write_named(out, "(allow " READING " " WRITING " (literal ", run->terminal, "))\n");
    if (run->proxy_port)
        fprintf(out, "(allow network-outbound (remote tcp \"localhost:%u\"))\n", run->proxy_port);
    if (run->run_dir) {
        write_named(out, "(allow " READING " network-outbound (subpath ", run->run_dir, "))\n");
        write_named(out, "(deny " WRITING " (subpath ", run->run_dir, "))\n");
        fputs("(deny " WRITING " (regex \"^" SEATBELT_RUN_PREFIX "\"))\n", out);
    }
    if (run->tag) {
        char decoy[256];
        snprintf(decoy, sizeof decoy, "%s" SEATBELT_DECOY, run->tag);
        write_named(out, "(allow mach-lookup (global-name ", run->tag, "))\n");
        write_named(out, "(deny mach-lookup (global-name ", decoy, "))\n");
    }
}

static void write_opening(const struct policy *policy, const struct seatbelt *run, FILE *out)
{
    fputs("(version 1)\n", out);
    if (run->audit) {
        fputs("(allow default)\n", out);
        return;
    }
    fputs("(deny default", out);
    precedence_end_denial(out, run->tag);
    fputs(essentials, out);
    write_services(policy, out);
    fputs("\n; Ports. Other hosts are reached through the proxy.\n", out);
    for (size_t i = 0; i < COUNT(doors); i++)
        write_door(policy, &doors[i], run->tag, out);
    fputs("; Making a socket's file needs writing as well.\n"
          "(allow network-bind network-inbound (subpath \"/\"))\n",
          out);
}

int seatbelt_write(const struct policy *policy, const struct seatbelt *run, FILE *out)
{
    write_opening(policy, run, out);
    for (const struct step *step = steps; step < steps + COUNT(steps); step++) {
        if (run->audit && step->write == precedence_write_allows)
            continue;
        if (step->heading)
            fprintf(out, "\n; %s\n", step->heading);
        int error = step->write(
            &(struct section){policy, step->op, step->operations, run->tag, run->audit, out});
        if (error)
            return error;
    }
    fputs("\n; The sandbox's own\n", out);
    fputs(own_devices, out);
    write_run(run, out);
    return fflush(out) == 0 && !ferror(out) ? 0 : -EIO;
}
