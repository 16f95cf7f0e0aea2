/* The host's side of a run in a container: sets the guest up, and hands its frames to the observer.
 */
#include "interpose/backends/container/container.h"

#include "interpose/backends/best_effort/forward.h"
#include "interpose/backends/container/channel.h"
#include "interpose/backends/container/engine.h"
#include "interpose/backends/container/unenforced.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define ANSWER_LIMIT (32 << 20)

enum stage { STAGE_STARTING, STAGE_GREETED, STAGE_RUNNING, STAGE_FINISHED, STAGE_FAILED };

struct container_host {
    const struct sandbox *sandbox;
    const struct observer *observer;
    struct problem *problem;
    struct engine engine;
    struct plan plan;
    enum stage stage;
    bool supervised;
    bool interrupted; /* by a signal, before the program started */
    bool damaged;     /* something else than the guest wrote to the channel */
    int status;
    off_t offset;
};

static void answer(struct container_host *host, uint64_t id, int result, const void *bytes,
                   size_t size)
{
    struct frame frame;
    frame_start(&frame, FRAME_ANSWER);
    wire_put_number(&frame.writer, id);
    wire_put_number(&frame.writer, result);
    wire_put_bytes(&frame.writer, bytes, size);
    frame_append(&frame, host->engine.to_guest);
}

/*
 * Undo acts on the host as the journal says, so the program must have no way to write one. Only a
 * supervisor that enforces the policy ensures that.
 */
static int offer_journal(struct container_host *host, const struct container *container)
{
    const struct journal_settings *journal = &host->sandbox->journal;
    if (!journal->directory || host->sandbox->audit || !runtime_shares_kernel(container->runtime))
        return journal->required
                   ? problem_set(
                         host->problem, ENOTSUP,
                         "--dry-run and --undo-on-failure need a journal, which a container keeps "
                         "only on the host's kernel, and in an audit only with --keep-denials")
                   : 0;
    int error = file_make_directories(journal->directory, 0700);
    if (error)
        return problem_set(host->problem, -error,
                           "cannot make the journal %s: %s; free some space, or add --no-undo",
                           journal->directory, strerror(-error));
    host->plan.journal = journal->directory;
    return 0;
}

/* Nothing can be made in a removed directory, even through its mount. */
static int withdraw_journal(struct container_host *host)
{
    if (host->sandbox->journal.required)
        return problem_set(host->problem, ENOTSUP, SANDBOX_NO_JOURNAL);
    if (host->plan.journal && rmdir(host->plan.journal) != 0)
        return problem_set(host->problem, errno,
                           "cannot close %s to the program: %s; add --no-undo", host->plan.journal,
                           strerror(errno));
    host->plan.journal = NULL;
    return 0;
}

static int check_start(struct container_host *host)
{
    int error = engine_seal_channel(&host->engine);
    if (error)
        return problem_set(host->problem, -error,
                           "the container's channel cannot be closed to the program: %s; put "
                           "XDG_STATE_HOME on a local file system",
                           strerror(-error));
    if (host->interrupted)
        return problem_set(host->problem, EINTR, "interrupted while the container was starting");
    if (host->supervised)
        return 0;
    return unenforced_check(&host->plan, host->sandbox, host->problem) ?: withdraw_journal(host);
}

static void on_hello(struct container_host *host, struct wire_reader *reader)
{
    uint64_t id = wire_number(reader);
    host->supervised = wire_number(reader);
    host->stage = check_start(host) == 0 ? STAGE_GREETED : STAGE_FAILED;
    answer(host, id, host->stage == STAGE_GREETED, NULL, 0);
}

static void on_failed(struct container_host *host, struct wire_reader *reader)
{
    problem_set(host->problem, EIO, "in the container: %s", wire_string(reader));
    host->stage = STAGE_FAILED;
}

static void on_started(struct container_host *host, struct wire_reader *reader)
{
    (void)reader;
    host->stage = STAGE_RUNNING;
    host->observer->started(host->observer->context, host->engine.client, getpid());
    if (!host->plan.journal)
        host->observer->journal_off(host->observer->context);
    if (!host->supervised)
        unenforced_report(&host->plan, host->observer);
}

/*
 * With no supervisor, only the kernel keeps the program from the guest's descriptors, and gVisor's
 * does not. So a frame is then worth no more than a hook's word: it names a request, and the
 * verdict is derived here.
 */
static bool read_event(struct container_host *host, struct wire_reader *reader,
                       struct received_event *received)
{
    const struct sandbox *sandbox = host->sandbox;
    struct event *event = &received->event;
    wire_event(reader, sandbox->policy, received);
    event->pid = 0; /* it is the container's */
    event->caller = 0;
    if (reader->failed || host->supervised)
        return !reader->failed;
    const struct request *request = event->request;
    if (!request || !wire_request_is_complete(request))
        return false;
    event->decision = policy_decide(sandbox->policy, request);
    if (event->decision.verdict == VERDICT_ALLOW && event->outcome != OUTCOME_ALLOW &&
        request->op <= OP_DELETE)
        event->decision = policy_decide_link(sandbox->policy, request->op, request->path);
    enum verdict verdict = event->decision.verdict;
    return verdict == VERDICT_ASK ||
           (verdict == VERDICT_ALLOW) == (event->outcome == OUTCOME_ALLOW);
}

static void on_decided(struct container_host *host, struct wire_reader *reader)
{
    struct received_event received;
    if (read_event(host, reader, &received))
        host->observer->decided(host->observer->context, &received.event);
    else
        host->damaged = true;
    free(received.storage);
}

static void on_ask(struct container_host *host, struct wire_reader *reader)
{
    uint64_t id = wire_number(reader);
    struct received_event received;
    bool sound =
        read_event(host, reader, &received) && received.event.decision.verdict == VERDICT_ASK;
    answer(host, id,
           sound ? host->observer->ask(host->observer->context, &received.event, -1) : ANSWER_NO,
           NULL, 0);
    free(received.storage);
}

static void on_query(struct container_host *host, struct wire_reader *reader)
{
    uint64_t id = wire_number(reader);
    scoped_fd int fd = host->observer->query(host->observer->context, wire_string(reader));
    scoped_free char *data = NULL;
    size_t size = 0;
    int error = fd < 0 ? fd : file_read_fd(fd, ANSWER_LIMIT, &data, &size);
    answer(host, id, error, data, error ? 0 : size);
}

static void on_git_file(struct container_host *host, struct wire_reader *reader)
{
    host->observer->made_git_file(host->observer->context, wire_string(reader));
}

static void on_notice(struct container_host *host, struct wire_reader *reader)
{
    host->observer->notice(host->observer->context, wire_string(reader));
}

static void on_unseen(struct container_host *host, struct wire_reader *reader)
{
    host->observer->unseen(host->observer->context, wire_string(reader));
}

static void on_unsaved(struct container_host *host, struct wire_reader *reader)
{
    const char *path = wire_string(reader);
    host->observer->unsaved(host->observer->context, path, (int)wire_number(reader));
}

static void on_journal_grew(struct container_host *host, struct wire_reader *reader)
{
    (void)reader;
    if (host->plan.journal)
        host->observer->journal_grew(host->observer->context);
}

/* Cordon ends as the status says, so it must be one with which a program can end. */
static bool is_ending(uint64_t number)
{
    int status = number & UINT16_MAX, cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    bool stops = cause == SIGSTOP || cause == SIGTSTP || cause == SIGTTIN || cause == SIGTTOU;
    return number <= UINT16_MAX && (WIFEXITED(status) || (cause && !stops));
}

static void on_finished(struct container_host *host, struct wire_reader *reader)
{
    uint64_t status = wire_number(reader);
    host->damaged |= !is_ending(status);
    host->status = is_ending(status) ? (int)status : W_EXITCODE(1, 0);
    host->stage = STAGE_FINISHED;
}

#define IN(stage) (1u << (stage))

static const struct {
    unsigned stages; /* in which the frame is heeded */
    void (*handle)(struct container_host *host, struct wire_reader *reader);
} handlers[FRAME_KINDS] = {
    [FRAME_HELLO] = {IN(STAGE_STARTING), on_hello},
    [FRAME_FAILED] = {IN(STAGE_STARTING) | IN(STAGE_GREETED), on_failed},
    [FRAME_STARTED] = {IN(STAGE_GREETED), on_started},
    [FRAME_DECIDED] = {IN(STAGE_RUNNING) | IN(STAGE_FINISHED), on_decided},
    [FRAME_ASK] = {IN(STAGE_RUNNING), on_ask},
    [FRAME_QUERY] = {IN(STAGE_RUNNING), on_query},
    [FRAME_GIT_FILE] = {IN(STAGE_RUNNING), on_git_file},
    [FRAME_NOTICE] = {IN(STAGE_GREETED) | IN(STAGE_RUNNING), on_notice},
    [FRAME_UNSEEN] = {IN(STAGE_RUNNING), on_unseen},
    [FRAME_UNSAVED] = {IN(STAGE_RUNNING), on_unsaved},
    [FRAME_JOURNAL_GREW] = {IN(STAGE_RUNNING), on_journal_grew},
    [FRAME_FINISHED] = {IN(STAGE_RUNNING), on_finished},
};

static void take_frames(struct container_host *host)
{
    scoped_frame struct received_frame frame = RECEIVED_FRAME_INIT;
    while (frame_read(host->engine.to_host, &host->offset, &frame) == 0) {
        if (handlers[frame.kind].stages & IN(host->stage))
            handlers[frame.kind].handle(host, &frame.reader);
        else
            host->damaged |= frame.kind == FRAME_FINISHED;
    }
}

static void pass_signals(struct container_host *host)
{
    for (int number; (number = forward_take());) {
        if (host->stage == STAGE_STARTING) {
            host->interrupted = true;
            kill(host->engine.client, SIGTERM);
        } else {
            engine_signal(&host->engine, number);
        }
    }
}

/* Returns the wait status of the engine's client. */
static int relay(struct container_host *host)
{
    int status = 0;
    for (pid_t ended = 0; ended == 0;) {
        poll(NULL, 0, CHANNEL_POLL_MS);
        pass_signals(host);
        ended = waitpid(host->engine.client, &status, WNOHANG);
        take_frames(host);
    }
    host->damaged |= lseek(host->engine.to_host, 0, SEEK_END) != host->offset;
    return status;
}

/* Only the writable mounts are the host's files: any other path is another file in the guest. */
static void put_journal(const struct wire_writer *writer, const struct plan *plan,
                        const struct journal_settings *journal)
{
    const char *roots[MOUNT_LIMIT + 1] = {NULL};
    for (size_t i = 0, count = 0; i < plan->count; i++)
        if (plan->mounts[i].kind == MOUNT_WRITE)
            roots[count++] = plan->mounts[i].path;
    wire_put_string(writer, plan->journal);
    wire_put_string(writer, journal->label);
    wire_put_number(writer, journal->file_limit);
    wire_put_number(writer, journal->size_limit);
    wire_put_number(writer, journal->strict);
    wire_put_list(writer, roots);
}

static int send_setup(struct container_host *host, const char *cwd)
{
    const struct sandbox *sandbox = host->sandbox;
    struct frame frame;
    frame_start(&frame, FRAME_SETUP);
    wire_put_bytes(&frame.writer, sandbox->policy, policy_size(sandbox->policy));
    wire_put_list(&frame.writer, (const char *const *)sandbox->argv);
    wire_put_list(&frame.writer, (const char *const *)sandbox->envp);
    bool present = plan_kind_at(&host->plan, cwd) >= MOUNT_READ;
    wire_put_string(&frame.writer, present ? cwd : policy_workspace(sandbox->policy));
    wire_put_number(&frame.writer, sandbox->preload != NULL);
    wire_put_number(&frame.writer, sandbox->audit);
    wire_put_number(&frame.writer, sandbox->trace);
    wire_put_number(&frame.writer, sandbox->best_effort);
    put_journal(&frame.writer, &host->plan, &sandbox->journal);
    int error = frame_append(&frame, host->engine.to_guest);
    if (error)
        return problem_set(host->problem, -error, "cannot write to %s: %s", host->engine.directory,
                           strerror(-error));
    return 0;
}

static int make_plan(struct container_host *host, const struct container *container)
{
    const char *tmpdir = getenv("TMPDIR");
    scoped_free char *resolved = tmpdir ? realpath(tmpdir, NULL) : NULL;
    host->plan.policy = host->sandbox->policy;
    host->plan.tmpdir = resolved;
    host->plan.audit = host->sandbox->audit;
    host->plan.guarded = !runtime_shares_kernel(container->runtime) && !host->sandbox->audit;
    int error = plan_make(&host->plan);
    host->plan.tmpdir = NULL;
    if (error == -E2BIG)
        return problem_set(host->problem, E2BIG,
                           "the policy needs more than %d mounts in a container; allow a "
                           "directory in place of the files in it",
                           MOUNT_LIMIT);
    return error ? problem_set(host->problem, -error, "%s", strerror(-error)) : 0;
}

static int conclude(struct container_host *host, int client_status)
{
    const struct observer *observer = host->observer;
    if (host->stage == STAGE_FAILED)
        return -EIO;
    if (host->stage < STAGE_RUNNING && host->interrupted)
        return problem_set(host->problem, EINTR, "interrupted while the container was starting");
    if (host->stage < STAGE_RUNNING)
        return engine_diagnose(&host->engine, client_status, host->problem);
    if (host->stage == STAGE_RUNNING) {
        observer->notice(observer->context, "the container ended before the command did");
        observer->unseen(observer->context, host->sandbox->argv[0]);
        host->status = client_status ? client_status : W_EXITCODE(1, 0);
    }
    if (host->damaged) {
        observer->notice(observer->context, "the container's reports were tampered with");
        observer->unseen(observer->context, host->sandbox->argv[0]);
    }
    int status = observer->finished(observer->context, host->status, false);
    observer->closed(observer->context);
    return status;
}

static int run(struct container_host *host, const struct container *container)
{
    const struct sandbox *sandbox = host->sandbox;
    if (policy_has(sandbox->policy, TRAIT_MASKS))
        host->observer->notice(host->observer->context, SANDBOX_NO_MASKS);
    int error = engine_prepare(&host->engine, container, host->problem);
    if (!error)
        error = make_plan(host, container);
    if (!error)
        error = offer_journal(host, container);
    if (!error)
        error = send_setup(host, container->cwd);
    if (!error)
        error = engine_start(&host->engine, &host->plan, sandbox->preload, host->problem);
    int client_status = error ? 0 : relay(host);
    engine_finish(&host->engine,
                  error || (host->stage >= STAGE_FINISHED && WIFEXITED(client_status)));
    if (host->plan.journal)
        rmdir(host->plan.journal); /* if it is still empty */
    return error ? error : conclude(host, client_status);
}

int container_run(const struct sandbox *sandbox, const struct container *container,
                  struct problem *problem)
{
    struct container_host host = {
        .sandbox = sandbox, .observer = sandbox->observer, .problem = problem};
    int status = run(&host, container);
    plan_release(&host.plan);
    return status;
}
