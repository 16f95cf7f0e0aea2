/* A session's processes descend from its supervisors, and /proc names their listening sockets. */
#include "tools/status/processes.h"

#include "interpose/system/proc.h"
#include "interpose/system/process.h"
#include "interpose/system/session_registry.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "tools/formats/log/record.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>

#define MOST_GENERATIONS 256
#define MOST_PROCESSES 1000

struct search {
    const char *session_dir;
    json_t *listeners; /* addresses, by what a socket's link in /proc reads */
    json_t *found;
};

static void add_listeners(json_t *listeners, const char *table, int family)
{
    scoped_file FILE *file = fopen(table, "re");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        char hex[33], inode[24], text[INET6_ADDRSTRLEN];
        unsigned port, state, words[4] = {0};
        if (sscanf(line, "%*s %32[0-9A-F]:%4x %*s %2x %*s %*s %*s %*s %*s %23s", hex, &port, &state,
                   inode) != 4 ||
            state != TCP_LISTEN ||
            sscanf(hex, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]) < 1 ||
            !inet_ntop(family, words, text, sizeof text))
            continue;
        scoped_free char *link = string_format("socket:[%s]", inode);
        json_object_set_new(listeners, link,
                            family == AF_INET ? json_sprintf("%s:%u", text, port)
                                              : json_sprintf("[%s]:%u", text, port));
    }
}

static json_t *servers_of(pid_t pid, const json_t *listeners)
{
    json_t *servers = json_array();
    scoped_free char *path = string_format("/proc/%d/fd", (int)pid);
    scoped_dir DIR *dir = opendir(path);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        char link[64] = "";
        if (readlinkat(dirfd(dir), entry->d_name, link, sizeof link - 1) > 0)
            json_array_append(servers, json_object_get(listeners, link));
    }
    return servers;
}

static json_t *arguments_of(pid_t pid)
{
    char words[1024];
    json_t *argv = json_array();
    ssize_t length = process_arguments(pid, words, sizeof words);
    for (const char *word = words; word < words + length; word += strlen(word) + 1)
        json_array_append_new(argv, record_string(word));
    return argv;
}

static bool is_member(const char *session_dir, pid_t pid)
{
    struct proc_stat process;
    for (int i = 0; i < MOST_GENERATIONS && pid > 1; i++, pid = process.parent) {
        if (proc_stat(pid, &process) < 0 || (i == 0 && process.state == 'Z'))
            return false;
        if (process.parent != getpid() && session_registry_has(session_dir, process.parent))
            return true;
    }
    return false;
}

static void consider(pid_t pid, void *context)
{
    const struct search *search = context;
    if (json_array_size(search->found) < MOST_PROCESSES && is_member(search->session_dir, pid))
        json_array_append_new(search->found,
                              json_pack("{si so so}", "pid", (int)pid, "argv", arguments_of(pid),
                                        "servers", servers_of(pid, search->listeners)));
}

json_t *processes_of(const char *session_dir)
{
    json_auto_t *listeners = json_object();
    struct search search = {session_dir, listeners, json_array()};
    add_listeners(listeners, "/proc/net/tcp", AF_INET);
    add_listeners(listeners, "/proc/net/tcp6", AF_INET6);
    proc_each(consider, &search);
    return search.found;
}
