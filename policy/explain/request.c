/* Writes a request's target as text, and reads it back. */
#include "policy/base/scoped.h"
#include "policy/compile/builder.h"
#include "policy/explain/explain.h"

#include <arpa/inet.h>
#include <ctype.h>

static void add_endpoint(struct text *text, const struct endpoint *endpoint)
{
    if (endpoint->unix_path) {
        text_add(text, "unix:");
        text_add(text, endpoint->unix_path);
        return;
    }
    bool has_port = !endpoint->any_port && endpoint->port != 0;
    char address[INET6_ADDRSTRLEN] = "*";
    if (endpoint->has_address && address_is_ipv4(endpoint->address))
        inet_ntop(AF_INET, endpoint->address + 12, address, sizeof address);
    else if (endpoint->has_address)
        inet_ntop(AF_INET6, endpoint->address, address, sizeof address);
    const char *host = endpoint->name ? endpoint->name : address;
    bool bracketed = strchr(host, ':');
    text_add(text, endpoint->udp && !endpoint->any_port ? "udp:" : "");
    text_add(text, bracketed ? "[" : "");
    text_add(text, host);
    text_add(text, bracketed ? "]" : "");
    if (has_port) {
        text_add(text, ":");
        text_add_number(text, endpoint->port);
    }
}

static void add_target(struct text *text, const struct request *request)
{
    if (request->op == OP_CONNECT || request->op == OP_LISTEN) {
        add_endpoint(text, &request->endpoint);
    } else if (request->op == OP_HTTP) {
        text_add(text, request->method);
        text_add(text, " ");
        add_endpoint(text, &request->endpoint);
        text_add_bytes(text, request->url_path, strcspn(request->url_path, "?#"));
    } else if (request->op == OP_ENV) {
        text_add(text, request->variable);
    } else if (request->op != OP_EXEC) {
        text_add(text, request->path);
    } else if (!request->argv || !request->argv[0]) {
        text_add_shell_word(text, request->path ? request->path : "");
    } else {
        for (const char *const *word = request->argv; *word; word++) {
            text_add(text, word == request->argv ? "" : " ");
            text_add_shell_word(text, *word);
        }
    }
}

char *request_target(const struct request *request)
{
    for (size_t size = 256;; size *= 4) {
        char *buffer = malloc(size);
        if (!buffer)
            return NULL;
        struct text text = text_start(buffer, size);
        add_target(&text, request);
        if (!text.overflowed)
            return buffer;
        free(buffer);
    }
}

/* Copies a quoted part of a shell word, and returns what follows it, or NULL if it never ends. */
static const char *copy_quoted(const char *at, char **out)
{
    bool escapes = *at != '\'', numbers = *at == '$';
    at += numbers;
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        if (numbers && at[0] == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
            isxdigit((unsigned char)at[3])) {
            *(*out)++ = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 3;
            continue;
        }
        at += escapes && at[0] == '\\' && (at[1] == quote || at[1] == '\\' || at[1] == '$');
        *(*out)++ = *at;
    }
    return *at ? at + 1 : NULL;
}

static const char *parse_command(const char *at, const char **argv, char *out)
{
    const char **first = argv;
    while (*(at += strspn(at, " \t"))) {
        *argv++ = out;
        while (*at && *at != ' ' && *at != '\t') {
            if (*at == '\'' || *at == '"' || (at[0] == '$' && at[1] == '\'')) {
                at = copy_quoted(at, &out);
                if (!at)
                    return "has a quote that is never closed; close it";
            } else {
                at += at[0] == '\\' && at[1];
                *out++ = *at++;
            }
        }
        *out++ = '\0';
    }
    *argv = NULL;
    return *first ? NULL : "names no program; write a command such as 'git push'";
}

static const char *parse_endpoint(const char *target, enum op op, struct endpoint *endpoint,
                                  char *storage)
{
    if (strncmp(target, "unix:", 5) == 0) {
        endpoint->unix_path = memcpy(storage, target + 5, strlen(target + 5) + 1);
        return target[5] ? NULL : "names no socket; write unix:PATH or unix:@NAME";
    }
    struct host_pattern host;
    const char *fault = host_parse(target, &host);
    if (fault)
        return fault;
    if (host.kind == HOST_ANY || host.kind == HOST_SUFFIX ||
        (host.kind == HOST_RANGE && host.bits != ADDRESS_BITS))
        return "names many hosts; write one, as in example.com:443";
    endpoint->port = host.port;
    endpoint->udp = host.udp;
    endpoint->any_port = host.port == 0 && !host.udp && op == OP_CONNECT;
    endpoint->has_address = host.kind == HOST_RANGE;
    if (endpoint->has_address)
        memcpy(endpoint->address, host.address, sizeof host.address);
    else
        endpoint->name = memcpy(storage, host.name, strlen(host.name) + 1);
    return NULL;
}

/* Reads `METHOD [https://]HOST[:PORT][/PATH]`. `storage` has room for the target and "/". */
static const char *parse_http(const char *target, struct request *request, char *storage)
{
    size_t length = strcspn(target, " ");
    const char *host = target + length + strspn(target + length, " ");
    if (length == 0 || !*host)
        return "needs a method and a host; write one such as 'GET example.com/docs'";
    bool plain = strncmp(host, "http://", strlen("http://")) == 0;
    if (plain || strncmp(host, "https://", strlen("https://")) == 0)
        host = strchr(host, '/') + strlen("//");
    const char *path = host + strcspn(host, "/?#");
    request->method = storage;
    storage += sprintf(storage, "%.*s", (int)length, target) + 1;
    request->url_path = storage;
    storage += sprintf(storage, "%s", *path == '/' ? path : "/") + 1;
    scoped_free char *authority = strndup(host, (size_t)(path - host));
    if (!authority || strncmp(authority, "unix:", strlen("unix:")) == 0)
        return "names no host; write one such as 'GET example.com/docs'";
    const char *fault = parse_endpoint(authority, OP_HTTP, &request->endpoint, storage);
    if (!request->endpoint.port)
        request->endpoint.port = plain ? 80 : 443;
    return fault;
}

int request_parse(enum op op, const char *target, struct parsed_request *parsed,
                  struct problem *problem)
{
    size_t size = strlen(target) + 1;
    size_t argv_size = op == OP_EXEC ? (size / 2 + 2) * sizeof(char *) : 0;
    *parsed =
        (struct parsed_request){.request.op = op, .storage = malloc(argv_size + size + sizeof "/")};
    if (!parsed->storage)
        return problem_set(problem, ENOMEM, "out of memory");
    struct request *request = &parsed->request;
    char *strings = (char *)parsed->storage + argv_size;
    const char *fault = NULL;
    if (!*target) {
        fault = "is empty; name a target";
    } else if (op == OP_EXEC) {
        fault = parse_command(target, parsed->storage, strings);
        request->argv = parsed->storage;
        request->path = !fault && strings[0] == '/' ? strings : NULL;
    } else if (op == OP_HTTP) {
        fault = parse_http(target, request, strings);
    } else if (op == OP_CONNECT || op == OP_LISTEN) {
        fault = parse_endpoint(target, op, &request->endpoint, strings);
    } else {
        *(op == OP_ENV ? &request->variable : &request->path) = memcpy(strings, target, size);
    }
    if (!fault)
        return 0;
    free(parsed->storage);
    *parsed = (struct parsed_request){0};
    char buffer[256];
    struct text shown = text_start(buffer, sizeof buffer);
    text_add_printable(&shown, target);
    return problem_set(problem, EINVAL, "'%s' %s", buffer, fault);
}
