/*
 * Times TCP on loopback.
 *   serve            prints a port, and discards what is sent to it
 *   connect PORT     the median microseconds of socket and connect; port 0 is a server of its own
 *   stream PORT      MB/s of one connection
 *   tunnel PORT      the same through the proxy that $https_proxy names
 */
#include "policy/base/scoped.h"

#include <arpa/inet.h>
#include <string.h>
#include <time.h>

#define CONNECTS 1001
#define BLOCKS 4096

static char block[131072];

static long must(long result)
{
    if (result < 0) {
        perror("traffic");
        exit(1);
    }
    return result;
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int open_port(int *port)
{
    struct sockaddr_in address = {AF_INET, htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = must(socket(AF_INET, SOCK_STREAM, 0));
    if (*port) {
        must(connect(fd, (struct sockaddr *)&address, size));
        return fd;
    }
    must(bind(fd, (struct sockaddr *)&address, size));
    must(listen(fd, SOMAXCONN));
    must(getsockname(fd, (struct sockaddr *)&address, &size));
    *port = ntohs(address.sin_port);
    return fd;
}

static void serve(void)
{
    int port = 0, listener = open_port(&port);
    dprintf(STDOUT_FILENO, "%d\n", port);
    for (;;) {
        scoped_fd int client = must(accept(listener, NULL, NULL));
        while (read(client, block, sizeof block) > 0)
            continue;
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double time_connects(int port)
{
    double times[CONNECTS];
    int own = port ? -1 : open_port(&port);
    for (int i = 0; i < CONNECTS; i++) {
        double start = microseconds();
        scoped_fd int fd = open_port(&port);
        times[i] = microseconds() - start;
        if (own >= 0)
            close(must(accept(own, NULL, NULL)));
    }
    qsort(times, CONNECTS, sizeof *times, compare);
    return times[CONNECTS / 2];
}

static int open_tunnel(int port)
{
    const char *proxy = getenv("https_proxy");
    int proxy_port = must(proxy ? atoi(strrchr(proxy, ':') + 1) : -1), fd = open_port(&proxy_port);
    dprintf(fd, "CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n", port);
    must(read(fd, block, sizeof block));
    return fd;
}

static double time_stream(int fd)
{
    double start = microseconds();
    for (int i = 0; i < BLOCKS; i++)
        must(write(fd, block, sizeof block));
    shutdown(fd, SHUT_WR);
    must(read(fd, block, 1));
    return (double)BLOCKS * sizeof block / (microseconds() - start);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        serve();
    int port = atoi(argv[2]);
    if (strcmp(argv[1], "connect") == 0)
        printf("%.1f\n", time_connects(port));
    else
        printf("%.0f\n",
               time_stream(strcmp(argv[1], "tunnel") ? open_port(&port) : open_tunnel(port)));
    return 0;
}
