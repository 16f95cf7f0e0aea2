/* Starts the proxy that opens TLS when it is first needed: by a connection, or by a client that
 * reads what to trust. */
#include "tools/inspector/inspector.h"

#include "interpose/proxy/proxy.h"
#include "interpose/system/thread.h"
#include "interpose/wire/frame.h"
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/inspector/keeper.h"
#include "tools/inspector/roots.h"
#include "tools/inspector/trust_files.h"
#include "tools/secrets/secrets.h"

#include <string.h>

struct tls_proxy {
    struct inspector inspector;
    struct keeper keeper;
    struct trust_files files;
    char *program;
    char *const *envp;
    pthread_mutex_t lock; /* for what follows */
    bool started;
    int early;   /* the keeper's socket to a proxy that started before the sandbox, or -1 */
    int gateway; /* of a proxy that has started, until the supervisor asks for it; or -1 */
};

struct service {
    struct keeper *keeper;
    int proxy;
};

static void *serve(void *argument)
{
    scoped_free struct service *service = argument;
    keeper_serve(service->keeper, service->proxy);
    close(service->proxy);
    return NULL;
}

static int set_up(struct tls_proxy *self, int proxy)
{
    struct buffer texts[ROOTS_KINDS] = {0};
    struct frame setup;
    frame_start(&setup, FRAME_SETUP);
    roots_read(self->keeper.settings->project->policy, self->envp, &self->keeper.observer, texts);
    for (int kind = 0; kind < ROOTS_KINDS; kind++) {
        wire_put_bytes(&setup.writer, texts[kind].data, texts[kind].size);
        free(texts[kind].data);
    }
    keeper_put_stand_ins(&self->keeper, &setup.writer);
    scoped_frame struct received_frame answer = RECEIVED_FRAME_INIT;
    return frame_send(&setup, proxy, -1) ?: frame_receive(proxy, &answer) ?: trust_files_fill(&self->files, &answer.reader);
}

/* Returns a socket for the gateway, and sets `*proxy` to the keeper's; or returns -errno. */
static int spawn(struct tls_proxy *self, int *proxy)
{
    int ends[2];
    int error = frame_socket_pair(ends);
    if (error)
        return error;
    scoped_fd int ours = ends[0], gateway = proxy_start_program(self->program, ends[1]);
    close(ends[1]);
    if ((error = gateway < 0 ? gateway : set_up(self, ours)))
        return error;
    *proxy = scoped_take(&ours);
    return scoped_take(&gateway);
}

static int describe_failure(const struct tls_proxy *self, int error, struct problem *problem)
{
    if (error == -EPIPE || error == -ECONNRESET)
        return problem_set(problem, -error,
                           "%s ended as it started; see with ldd whether the OpenSSL that it was "
                           "built with is installed",
                           self->program);
    return problem_set(problem, -error, "cannot start %s, or write its certificate: %s",
                       self->program, strerror(-error));
}

static void start_service(struct tls_proxy *self, int proxy)
{
    struct service *service = memory_allocate(1, sizeof *service);
    *service = (struct service){&self->keeper, proxy};
    if (thread_start(serve, service) < 0) {
        close(proxy);
        free(service);
    }
}

/* With the lock held. Readers are let go even after a failure, and then fail at once. */
static void start(struct tls_proxy *self)
{
    struct problem problem;
    int proxy = -1;
    self->started = true;
    self->gateway = spawn(self, &proxy);
    if (self->gateway >= 0) {
        start_service(self, proxy);
    } else {
        describe_failure(self, self->gateway, &problem);
        self->keeper.observer.notice(self->keeper.observer.context, problem.text);
    }
    trust_files_end_leases(&self->files);
}

static int start_proxy(void *context)
{
    struct tls_proxy *self = context;
    pthread_mutex_lock(&self->lock);
    if (self->gateway < 0)
        start(self);
    int gateway = scoped_take(&self->gateway);
    pthread_mutex_unlock(&self->lock);
    return gateway;
}

static void *await_reader(void *context)
{
    struct tls_proxy *self = context;
    trust_files_await_reader(&self->files);
    pthread_mutex_lock(&self->lock);
    if (!self->started)
        start(self);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void watch(void *context)
{
    struct tls_proxy *self = context;
    if (self->early >= 0)
        start_service(self, self->early);
    else if (thread_start(await_reader, self) < 0)
        trust_files_end_leases(&self->files);
}

static void settle(void *context)
{
    keeper_settle(&((struct tls_proxy *)context)->keeper);
}

static int refuse_without_program(const struct secrets *secrets, struct problem *problem)
{
    char buffer[1024];
    struct text remedy = text_start(buffer, sizeof buffer);
    for (size_t i = 0; i < secrets_count(secrets); i++) {
        text_add(&remedy,
                 i ? "" : ". If a preset has the rule, let commands see the value instead:");
        text_add(&remedy, " --allow env=");
        text_add(&remedy, secrets_name(secrets, i));
    }
    return problem_set(
        problem, ENOTSUP,
        "[secret] and [http] rules need " TLS_PROXY_PROGRAM
        ", which this Cordon lacks, as a build without OpenSSL does; install OpenSSL 3's "
        "development files (libssl-dev) and build again, or remove those rules%s",
        buffer);
}

int inspector_new(const struct report_settings *settings, struct report *report, char *const *envp,
                  struct inspector **inspector, struct problem *problem)
{
    const struct project *project = settings->project;
    *inspector = NULL;
    if (!policy_has(project->policy, TRAIT_INJECTS) &&
        !policy_has(project->policy, TRAIT_LIMITS_HTTP))
        return 0;
    char *program = project_installed_file(TLS_PROXY_PROGRAM);
    if (!program)
        return refuse_without_program(settings->secrets, problem);
    struct tls_proxy *self = memory_allocate(1, sizeof *self);
    *self = (struct tls_proxy){
        .inspector = {self, (const char *const *)self->files.variables, watch, start_proxy, settle},
        .program = program,
        .envp = envp,
        .early = -1,
        .gateway = -1,
    };
    pthread_mutex_init(&self->lock, NULL);
    keeper_init(&self->keeper, settings, report);
    int error =
        trust_files_create(&self->files, project->spare_dir ? project->spare_dir : "", envp);
    if (error) {
        inspector_free(&self->inspector);
        return problem_set(problem, -error,
                           "cannot make the certificate files that [secret] and [http] rules need, "
                           "under %s; see that it can be written and has free space",
                           project->state_dir);
    }
    /* Where nothing can make a reader wait, the files must be filled before the program starts. */
    if (!self->files.leased && (self->gateway = spawn(self, &self->early)) < 0) {
        error = describe_failure(self, self->gateway, problem);
        inspector_free(&self->inspector);
        return error;
    }
    if (!self->files.leased)
        trust_files_end_leases(&self->files);
    *inspector = &self->inspector;
    return 0;
}

void inspector_free(struct inspector *inspector)
{
    scoped_free struct tls_proxy *self = inspector ? inspector->context : NULL;
    if (!self)
        return;
    scoped_close(&self->gateway);
    scoped_close(&self->early);
    trust_files_close(&self->files);
    free(self->program);
}
