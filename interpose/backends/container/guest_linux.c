/* The first process of a container: confines the program, with an observer that tells the host. */
#include "interpose/backends/container/container.h"

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/backends/container/channel.h"
#include "interpose/backends/container/variables.h"
#include "interpose/system/process.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

static int to_host, to_guest;
static pid_t run_root;

static void tell(enum frame_kind kind, const char *text)
{
    struct frame frame;
    frame_start(&frame, kind);
    wire_put_string(&frame.writer, text);
    frame_append(&frame, to_host);
}

struct host_request {
    struct frame frame;
    uint64_t id;
    off_t offset; /* each asker reads the answers for itself, so none waits for another */
};

static void question_start(struct host_request *question, enum frame_kind kind)
{
    static atomic_uint last;
    question->id = (uint64_t)getpid() << 32 | ++last;
    question->offset = lseek(to_guest, 0, SEEK_END);
    frame_start(&question->frame, kind);
    wire_put_number(&question->frame.writer, question->id);
}

/* Returns the host's result, and writes any bytes that came with it to `out`. */
static int question_wait(struct host_request *question, int cancel_fd, int out)
{
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    int error = frame_append(&question->frame, to_host);
    while (!error) {
        error = frame_read(to_guest, &question->offset, &answer);
        if (error == -EAGAIN) {
            error = poll(&(struct pollfd){cancel_fd, POLLIN, 0}, 1, CHANNEL_POLL_MS) ? -EINTR : 0;
        } else if (!error && wire_number(&answer.reader) == question->id) {
            int result = wire_number(&answer.reader);
            size_t size;
            const void *bytes = wire_bytes(&answer.reader, &size);
            return bytes ? file_write_fd(out, bytes, size) : result;
        }
    }
    return error;
}

/* Adds what the system tells of the caller, whose id means nothing outside the container. */
static void put_event(const struct wire_writer *writer, struct event event)
{
    struct ancestor ancestry[ANCESTRY_LIMIT];
    char arguments[ANCESTRY_LIMIT][4096], library[PATH_MAX];
    struct process process = {.parent = event.pid};
    size_t count = 0;
    for (; count < ANCESTRY_LIMIT && process.parent > 1 && process.parent != run_root &&
           process_find(process.parent, &process) == 0;
         count++) {
        ssize_t length = process_arguments(process.pid, arguments[count], sizeof *arguments);
        ancestry[count] = (struct ancestor){process.pid, arguments[count], length > 0 ? length : 0};
    }
    if (event.caller && process_library(event.pid, event.caller, library, sizeof library) >= 0)
        event.library = library;
    event.ancestry = ancestry;
    event.ancestry_count = count;
    wire_put_event(writer, &event);
}

static void on_started(void *context, pid_t program, pid_t root)
{
    (void)context, (void)program;
    run_root = root;
    tell(FRAME_STARTED, "");
}

static void on_decided(void *context, const struct event *event)
{
    (void)context;
    struct frame frame;
    frame_start(&frame, FRAME_DECIDED);
    put_event(&frame.writer, *event);
    frame_append(&frame, to_host);
}

static enum answer on_ask(void *context, const struct event *event, int cancel_fd)
{
    (void)context;
    struct host_request question;
    question_start(&question, FRAME_ASK);
    put_event(&question.frame.writer, *event);
    int result = question_wait(&question, cancel_fd, -1);
    return result == -EINTR ? ANSWER_NONE : result < 0 ? ANSWER_FAILED : (enum answer)result;
}

static int on_query(void *context, const char *text)
{
    (void)context;
    scoped_fd int fd = or_errno(memfd_create("answer", MFD_CLOEXEC));
    if (fd < 0)
        return fd;
    struct host_request question;
    question_start(&question, FRAME_QUERY);
    wire_put_string(&question.frame.writer, text);
    int error = question_wait(&question, -1, fd);
    lseek(fd, 0, SEEK_SET);
    return error ? error : scoped_take(&fd);
}

static void on_git_file(void *context, const char *path)
{
    (void)context;
    tell(FRAME_GIT_FILE, path);
}

static void on_notice(void *context, const char *text)
{
    (void)context;
    tell(FRAME_NOTICE, text);
}

static void on_unseen(void *context, const char *program)
{
    (void)context;
    tell(FRAME_UNSEEN, program);
}

static void on_unsaved(void *context, const char *path, int error)
{
    (void)context;
    struct frame frame;
    frame_start(&frame, FRAME_UNSAVED);
    wire_put_string(&frame.writer, path);
    wire_put_number(&frame.writer, error);
    frame_append(&frame, to_host);
}

static void on_journal_grew(void *context)
{
    (void)context;
    tell(FRAME_JOURNAL_GREW, "");
}

static int on_finished(void *context, int status, bool lingers)
{
    (void)context, (void)lingers;
    struct frame frame;
    frame_start(&frame, FRAME_FINISHED);
    wire_put_number(&frame.writer, status);
    frame_append(&frame, to_host);
    return status;
}

static void on_closed(void *context)
{
    (void)context;
}

static const struct observer relay = {
    .started = on_started,
    .decided = on_decided,
    .ask = on_ask,
    .query = on_query,
    .made_git_file = on_git_file,
    .notice = on_notice,
    .unsaved = on_unsaved,
    .journal_grew = on_journal_grew,
    .unseen = on_unseen,
    .finished = on_finished,
    .closed = on_closed,
};

static int open_channel(void)
{
    to_host = open(GUEST_CHANNEL "/" TO_HOST, O_WRONLY | O_APPEND | O_CLOEXEC);
    to_guest = open(GUEST_CHANNEL "/" TO_GUEST, O_RDONLY | O_CLOEXEC);
    if (to_host < 0 || to_guest < 0 || unlink(GUEST_CHANNEL "/" TO_HOST) != 0)
        return -errno;
    return or_errno(unlink(GUEST_CHANNEL "/" TO_GUEST));
}

/* What the sandbox points to is kept for the life of the process. */
static int read_setup(struct sandbox *sandbox, struct problem *problem)
{
    static struct received_frame setup = RECEIVED_FRAME_INIT;
    bool missing = frame_read(to_guest, &(off_t){0}, &setup) < 0;
    struct wire_reader reader = setup.reader;
    reader.failed |= missing;
    size_t size;
    const void *block = wire_bytes(&reader, &size);
    sandbox->policy = block ? policy_from_block(block, size) : NULL;
    sandbox->argv = (char *const *)wire_list(&reader);
    const char **variables = wire_list(&reader);
    const char *cwd = wire_string(&reader);
    sandbox->preload = wire_number(&reader) ? GUEST_LIB "/libcordon.so" : NULL;
    sandbox->audit = wire_number(&reader);
    sandbox->trace = wire_number(&reader);
    sandbox->best_effort = wire_number(&reader);
    sandbox->journal.directory = wire_optional_string(&reader);
    sandbox->journal.label = wire_optional_string(&reader);
    sandbox->journal.file_limit = wire_number(&reader);
    sandbox->journal.size_limit = wire_number(&reader);
    sandbox->journal.strict = wire_number(&reader);
    sandbox->journal.roots = wire_list(&reader);
    if (reader.failed || !sandbox->policy)
        return problem_set(problem, EBADMSG,
                           CONTAINER_GUEST_NAME " is from another build; install Cordon again");
    if (chdir(cwd) != 0)
        return problem_set(problem, errno, "cannot enter %s: %s", cwd, strerror(errno));
    if (variables_merge(sandbox->policy, variables, cwd) != 0)
        return problem_set(problem, ENOMEM, "out of memory");
    sandbox->envp = environ;
    return 0;
}

static bool can_supervise(void)
{
    struct facility facilities[32];
    size_t count = sandbox_facilities(facilities, COUNT(facilities));
    for (size_t i = 0; i < count; i++)
        if (facilities[i].required && !facilities[i].present)
            return false;
    return true;
}

static bool may_start(bool supervised)
{
    struct host_request question;
    question_start(&question, FRAME_HELLO);
    wire_put_number(&question.frame.writer, supervised);
    return question_wait(&question, -1, -1) == 1;
}

static void leave(int number)
{
    _exit(128 + number);
}

int container_guest_main(void)
{
    /* The kernel drops a signal for a first process that has no handler. */
    static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT(ending); i++)
        signal(ending[i], leave);
    int error = open_channel();
    if (error) {
        dprintf(STDERR_FILENO,
                "cordon: " CONTAINER_GUEST_NAME
                " is for 'cordon run --container' to start: %s: %s\n",
                GUEST_CHANNEL, strerror(-error));
        return GUEST_NOT_STARTED;
    }
    struct sandbox sandbox = {.observer = &relay};
    struct problem problem;
    int status = read_setup(&sandbox, &problem);
    if (status == 0) {
        bool supervised = can_supervise();
        if (!may_start(supervised))
            return GUEST_NOT_STARTED;
        status = supervised
                     ? sandbox_run(&sandbox, &problem)
                     : best_effort_run(&sandbox, &(struct best_effort_backstop){0}, &problem);
    }
    if (status < 0) {
        tell(FRAME_FAILED, problem.text);
        return GUEST_NOT_STARTED;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
