/*
 * Fuzzes what a process in the sandbox can say: the note of a call, a query, a name lookup, and the
 * reports of hooks that have no supervisor. The first byte chooses. All go on to a real report.
 * Besides memory errors, it looks for a note that changes a verdict, a query for a name that is not
 * allowed, and raw control characters in a message.
 *
 * This process plays the caller too. The linker puts the __wrap_ functions in place of those that
 * need a waiting call, a thread or a network.
 */
#include "interpose/backends/best_effort/collector.h"
#include "interpose/backends/best_effort/collector_message.h"
#include "interpose/backends/best_effort/endpoints.h"
#include "interpose/backends/best_effort/runtime_dir.h"
#include "interpose/protocol.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/net/net.h"
#include "interpose/supervisor/supervisor.h"
#include "interpose/system/resolver.h"
#include "policy/base/scoped.h"
#include "tools/options.h"
#include "tools/report/report.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/un.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define INPUT_LIMIT 8192  /* so that all of it fits in a socket's buffer */
#define INPUTS_PER_RUN 64 /* a report falls silent in a flood, so it is made anew */
#define MESSAGES "messages"

static struct options options;
static struct project project;
static struct observer observer;
static struct sandbox sandbox = {.observer = &observer};
static struct supervisor supervisor = {.sandbox = &sandbox, .listener = -1};
static struct collector collector;
static struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "collector"};
static int listener;

static void require(bool holds)
{
    if (!holds)
        abort();
}

int __wrap_ioctl(int fd, unsigned long request, ...)
{
    (void)fd;
    errno = ENOTTY;
    return request == SECCOMP_IOCTL_NOTIF_ID_VALID || request == SECCOMP_IOCTL_NOTIF_ADDFD ? 0 : -1;
}

void __wrap_call_begin_blocking(void)
{
}
void __wrap_call_end_blocking(void)
{
}
void __wrap_events_decided(const struct event *event)
{
    observer.decided(observer.context, event);
}
int __wrap_events_query(const char *question)
{
    return observer.query(observer.context, question);
}
void __wrap_hook_coverage_expect(void)
{
} /* it would open any path */

int __wrap_thread_start(void *(*run)(void *), void *argument)
{
    run(argument);
    return 0;
}

bool __wrap_system_is_stranger(void)
{
    return true; /* it would look at any process */
}

int __wrap_getnameinfo(void)
{
    abort();
}

void __wrap_host_resolve(const char *name, int family, int flags, struct host *host)
{
    (void)family, (void)flags;
    require(strcasecmp(name, "allowed.test") == 0 || strcasecmp(name, "allowed.test.") == 0);
    *host = (struct host){.count = 1};
    address_from_text("192.0.2.10", &host->addresses[0]);
}

static struct call call_with(const void *argument)
{
    return (struct call){.sandbox = &sandbox,
                         .supervisor = &supervisor,
                         .tid = getpid(),
                         .name = "ioctl",
                         .args[2] = (uintptr_t)argument};
}

/* Each of these gets a copy of the input, with zeros after it. */
static void send_note(char *data, size_t size)
{
    (void)size;
    struct call call = call_with(NULL);
    call.hook_info = (uintptr_t)data;
    char *given = data + sizeof(struct hook_info), path[PATH_MAX];
    snprintf(path, sizeof path, "/denied/%s.", given);
    require(call_authorize(&call, &(struct request){.op = OP_WRITE, .path = path}, given) ==
            -EACCES);
}

static void send_query(char *data, size_t size)
{
    (void)size;
    struct call call = call_with(data);
    require(message_query(&call) < 0); /* CALL_ANSWERED is negative too */
}

static void send_lookup(char *data, size_t size)
{
    (void)size;
    struct call call = call_with(data);
    require(net_lookup(&call) == 0);
    const struct host *answer = &((struct lookup *)data)->answer;
    require(answer->count <= HOST_ADDRESS_LIMIT && memchr(answer->name, '\0', HOST_NAME_SIZE));
}

static void put(void *context, const void *bytes, size_t size)
{
    require(write(*(int *)context, bytes, size) == (ssize_t)size);
}

static struct wire_writer start_talk(int *fd, uint8_t kind)
{
    *fd = socket(AF_UNIX, SOCK_STREAM, 0);
    require(connect(*fd, (struct sockaddr *)&address, sizeof address) == 0);
    struct wire_writer writer = {put, fd};
    wire_put_number(&writer, kind % (COLLECTOR_KINDS + 1));
    wire_put_number(&writer, (uint64_t)getpid());
    return writer;
}

static void finish_talk(int fd)
{
    int32_t reply;
    shutdown(fd, SHUT_WR);
    collector_accept(&collector, listener);
    require(read(fd, &reply, sizeof reply) == sizeof reply);
}

static void send_raw_report(char *data, size_t size)
{
    scoped_fd int fd = -1;
    start_talk(&fd, (uint8_t)data[0]);
    put(&fd, data + 1, size);
    finish_talk(fd);
}

static const char *next_line(char **rest)
{
    const char *line = strsep(rest, "\n");
    return line && *line ? line : NULL;
}

/* Well framed, so that the fuzzer's effort goes into what the fields hold. */
static void send_framed_report(char *data, size_t size)
{
    (void)size;
    char *rest = data + 4;
    struct request request = {
        .op = (uint8_t)data[0] % OP_COUNT,
        .makes_directory = data[1] & 1,
        .makes_symlink = data[1] & 2,
        .endpoint = {.has_address = data[1] & 4, .any_port = data[1] & 8, .udp = data[1] & 16},
    };
    request.endpoint.port = (uint8_t)data[2];
    memset(request.endpoint.address, data[3], sizeof request.endpoint.address);
    request.path = next_line(&rest);
    request.invoked = next_line(&rest);
    request.endpoint.name = next_line(&rest);
    request.endpoint.unix_path = next_line(&rest);
    const char *argv[4] = {0};
    for (size_t i = 0; i + 1 < COUNT(argv); i++)
        argv[i] = next_line(&rest);
    request.argv = argv;

    scoped_fd int fd = -1;
    struct wire_writer writer = start_talk(&fd, COLLECTOR_JUDGE);
    wire_put_request(&writer, &request);
    wire_put_number(&writer, data[1] & 32);
    wire_put_string(&writer, next_line(&rest));
    wire_put_string(&writer, rest ? rest : "open");
    wire_put_number(&writer, (uintptr_t)put);
    finish_talk(fd);
}

static void check_messages(void)
{
    FILE *file = fopen(MESSAGES, "re");
    for (int byte; file && (byte = getc(file)) != EOF;)
        require(byte >= ' ' || byte == '\n');
    if (file)
        fclose(file);
    unlink(MESSAGES);
}

static void start_run(void)
{
    static char *const none[] = {NULL};
    static struct report *report;
    if (report) {
        observer.finished(observer.context, 1 << 8, false);
        observer.closed(observer.context);
        report_free(report);
        check_messages();
    }
    struct problem problem;
    struct report_settings settings = {.options = &options,
                                       .project = &project,
                                       .argv = options.operands,
                                       .removed_variables = none};
    require(report_new(&settings, &report, &problem) == 0);
    observer = report_observer(report);
    observer.started(observer.context, getpid(), getppid());
}

/* The current directory becomes the home directory, and is written to. */
int LLVMFuzzerInitialize(void)
{
    static const char *words[] = {("--messages=" MESSAGES),
                                  "--allow=connect=allowed.test",
                                  "--deny=exec=git push*",
                                  "--preset=dotenv",
                                  "true",
                                  NULL};
    struct problem problem;
    scoped_free char *home = getcwd(NULL, 0);
    require(home && clearenv() == 0 && setenv("HOME", home, 1) == 0);
    require(options_parse(&command_run, COUNT(words) - 1, (char **)words, &options, &problem) == 0);
    require(project_load(&options, &project, &problem) == 0);
    sandbox.policy = project.policy;
    endpoints_start(".");
    static const struct runtime_dir runtime_dir = {.policy = "/dev/null"};
    collector_start(&collector, &sandbox, &runtime_dir);
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    require(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    return listen(listener, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const senders[])(char *data, size_t size) = {send_note, send_query, send_lookup,
                                                               send_raw_report, send_framed_report};
    static unsigned inputs;
    if (size == 0 || size > INPUT_LIMIT)
        return 0;
    if (inputs++ % INPUTS_PER_RUN == 0)
        start_run();
    scoped_free char *copy = calloc(1, size + sizeof(struct lookup));
    memcpy(copy, data + 1, size - 1);
    senders[data[0] % COUNT(senders)](copy, size - 1);
    return 0;
}
