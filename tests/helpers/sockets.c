/*
 * Makes socket calls for the network tests. An ADDRESS is HOST PORT, or `unix` and a path or @name.
 * Exits 1 with the reason on standard error if a call fails.
 */
#include "policy/base/scoped.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t size;
};

static long must(long result, const char *call)
{
    if (result < 0) {
        perror(call);
        exit(1);
    }
    return result;
}

static struct address parse(char **words)
{
    struct address address = {.size = sizeof address.v6};
    if (strcmp(words[0], "unix") == 0) {
        address.local.sun_family = AF_UNIX;
        snprintf(address.local.sun_path, sizeof address.local.sun_path, "%s", words[1]);
        address.size = offsetof(struct sockaddr_un, sun_path) + strlen(address.local.sun_path);
        if (words[1][0] == '@')
            address.local.sun_path[0] = '\0';
        return address;
    }
    bool v6 = strchr(words[0], ':');
    address.any.sa_family = v6 ? AF_INET6 : AF_INET;
    address.v4.sin_port = htons(atoi(words[1]));
    inet_pton(address.any.sa_family, words[0],
              v6 ? (void *)&address.v6.sin6_addr : (void *)&address.v4.sin_addr);
    return address;
}

static int socket_for(const struct address *address, int type)
{
    return must(socket(address->any.sa_family, type, 0), "socket");
}

static int listen_at(char **words, int backlog)
{
    const int on = 1;
    struct address address = parse(words);
    int fd = socket_for(&address, SOCK_STREAM);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (getenv("SHARE_PORT"))
        setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    must(bind(fd, &address.any, address.size), "bind");
    must(listen(fd, backlog), "listen");
    return fd;
}

/* serve ADDRESS FILE: makes FILE once listening, adds a line for each client, and greets it. */
static void serve(char **words)
{
    int listener = listen_at(words, 2048);
    int record = must(open(words[2], O_WRONLY | O_CREAT | O_APPEND, 0644), "open");
    for (;;) {
        scoped_fd int client = must(accept(listener, NULL, NULL), "accept");
        must(write(record, "client\n", 7), "write");
        send(client, "hello\n", 6, MSG_NOSIGNAL);
    }
}

/* fetch ADDRESS: prints the greeting. */
static void fetch(char **words)
{
    char greeting[16];
    struct address address = parse(words);
    int fd = socket_for(&address, SOCK_STREAM);
    must(connect(fd, &address.any, address.size), "connect");
    fwrite(greeting, 1, must(read(fd, greeting, sizeof greeting), "read"), stdout);
}

/* holding ADDRESS COMMAND...: runs the command while listening, without accepting. */
static void holding(char **words)
{
    listen_at(words, 1);
    must(execvp(words[2], words + 2), "exec");
}

/* hold ADDRESS COUNT: opens that many connections at once, every other one without blocking. */
static void hold(char **words)
{
    struct address address = parse(words);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    for (int i = 0; i < atoi(words[2]); i++) {
        char byte;
        int fd = socket_for(&address, SOCK_STREAM | (i % 2 ? SOCK_NONBLOCK : 0));
        if (connect(fd, &address.any, address.size) < 0 && errno != EINPROGRESS)
            must(-1, "connect");
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        must(read(fd, &byte, 1), "read");
    }
    if (words[3])
        must(execvp(words[3], words + 3), "exec");
}

/* datagram ADDRESS HOW: sends the word HOW by that call, and prints the reply. */
static void datagram(char **words)
{
    struct address address = parse(words);
    int fd = socket_for(&address, SOCK_DGRAM);
    char *how = words[2], reply[16];
    struct iovec part = {how, strlen(how)};
    struct mmsghdr message = {.msg_hdr = {&address, address.size, &part, .msg_iovlen = 1}};
    if (strcmp(how, "sendto") == 0)
        must(sendto(fd, how, strlen(how), 0, &address.any, address.size), how);
    else if (strcmp(how, "sendmsg") == 0)
        must(sendmsg(fd, &message.msg_hdr, 0), how);
    else if (strcmp(how, "sendmmsg") == 0)
        must(sendmmsg(fd, &message, 1, 0), how);
    else if (must(connect(fd, &address.any, address.size), "connect"), strcmp(how, "send") == 0)
        must(send(fd, how, strlen(how), 0), how);
    else
        must(write(fd, how, strlen(how)), how);
    fwrite(reply, 1, must(read(fd, reply, sizeof reply), "read"), stdout);
}

static struct address choices[2], contested;

static void *swap_addresses(void *unused)
{
    for (unsigned i = 0;; i++) {
        contested = choices[i % 2];
        usleep(1);
    }
    return unused;
}

/* race ADDRESS ADDRESS TYPE: reaches for one while a thread swaps it for the other. */
static void race(char **words)
{
    pthread_t thread;
    bool stream = strcmp(words[4], "stream") == 0;
    contested = choices[0] = parse(words);
    choices[1] = parse(words + 2);
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_create(&thread, NULL, swap_addresses, NULL);
    for (int i = 0, reached = 0, second = 0; i < 100000 && (reached < 150 || second < 50); i++) {
        scoped_fd int fd = socket_for(&choices[0], stream ? SOCK_STREAM : SOCK_DGRAM);
        const char *word = "raced";
        struct msghdr message = {&contested, choices[0].size,
                                 &(struct iovec){(char *)word, strlen(word)}, .msg_iovlen = 1};
        second += memcmp(&contested, &choices[1], choices[1].size) == 0;
        reached +=
            (stream ? connect(fd, &contested.any, choices[0].size) : sendmsg(fd, &message, 0)) >= 0;
        usleep(i % 7);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int words;
        void (*run)(char **words);
    } commands[] = {
        {"serve", 3, serve}, {"fetch", 2, fetch}, {"holding", 3, holding},
        {"hold", 3, hold},   {"race", 5, race},   {"datagram", 3, datagram},
    };
    for (size_t i = 0; i < COUNT(commands); i++)
        if (argc >= 2 + commands[i].words && strcmp(argv[1], commands[i].name) == 0) {
            commands[i].run(argv + 2);
            return 0;
        }
    fputs("sockets: unknown command, or too few words\n", stderr);
    return 2;
}
