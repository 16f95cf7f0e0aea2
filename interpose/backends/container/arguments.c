/* Spells a plan as the command line of `ENGINE run`. The program and its environment are not on
 * it, where other users could read them: they go through the channel. */
#include "interpose/backends/container/arguments.h"

#include "interpose/backends/container/channel.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"

#include <stdarg.h>
#include <string.h>

#define SPARE_MEMORY (256 << 20)
#define SPARE_PROCESSES 256

static const char *const always[] = {
    "run",
    "--rm",
    "--interactive",
    "--sig-proxy=false",
    "--pull=never",
    "--log-driver=none",
    "--no-healthcheck",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable", /* or SELinux would have the user's files relabelled */
    "--workdir=/",
};

/* What root keeps in a sandbox with no container, too. */
static const char *const root_capabilities[] = {"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID",
                                                "SETUID"};

__attribute__((format(printf, 2, 3))) static void add(struct arguments *arguments,
                                                      const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *word;
    if (vasprintf(&word, format, values) < 0)
        arguments->failed = true;
    else
        arguments->words[arguments->count++] = word;
    va_end(values);
}

/* Both engines read --mount as a line of CSV. */
static void add_field(struct text *text, const char *key, const char *value)
{
    text_add(text, ",\"");
    text_add(text, key);
    for (; *value; value++) {
        text_add_bytes(text, value, 1);
        if (*value == '"')
            text_add(text, "\"");
    }
    text_add(text, "\"");
}

static void add_bind(struct arguments *arguments, const char *source, const char *target,
                     bool writable)
{
    char buffer[4 * PATH_MAX + 64];
    struct text text = text_start(buffer, sizeof buffer);
    add_field(&text, "source=", source);
    add_field(&text, "target=", target);
    add(arguments, "--mount=type=bind%s%s", buffer, writable ? "" : ",readonly");
}

static void add_own_bind(struct arguments *arguments, const struct engine *engine, const char *name,
                         const char *target, bool writable)
{
    char source[PATH_MAX + 32];
    snprintf(source, sizeof source, "%s/%s", engine->directory, name);
    add_bind(arguments, source, target, writable);
}

static void add_mount(struct arguments *arguments, const struct engine *engine,
                      const struct mount *mount)
{
    if (mount->kind == MOUNT_SCRATCH)
        add(arguments, "--tmpfs=%s:exec,mode=1777", mount->path);
    else if (mount->kind == MOUNT_HIDDEN)
        add_own_bind(arguments, engine, mount->directory ? RUN_EMPTY_DIRECTORY : RUN_EMPTY_FILE,
                     mount->path, false);
    else
        add_bind(arguments, mount->path, mount->path, mount->kind == MOUNT_WRITE);
}

static int add_cordon(struct arguments *arguments, const struct container *container, bool preload,
                      struct problem *problem)
{
    const char *guest = container->guest, *library = container->library;
    if (!guest || (preload && !library))
        return problem_set(
            problem, ENOENT,
            "lib/cordon/%s, which runs inside containers, is not installed; install "
            "the static libraries that INSTALL lists, and build Cordon again on Linux",
            guest ? "libcordon.so" : CONTAINER_GUEST_NAME);
    add_bind(arguments, guest, GUEST_LIB "/" CONTAINER_GUEST_NAME, false);
    add_bind(arguments, guest, GUEST_BIN "/cordon", false);
    if (preload)
        add_bind(arguments, library, GUEST_LIB "/libcordon.so", false);
    add(arguments, "--entrypoint=" GUEST_LIB "/" CONTAINER_GUEST_NAME);
    return 0;
}

static void add_isolation(struct arguments *arguments, const char *runtime, const struct plan *plan)
{
    add(arguments, "--user=%u:%u", (unsigned)geteuid(), (unsigned)getegid());
    for (size_t i = 0; geteuid() == 0 && i < COUNT(root_capabilities); i++)
        add(arguments, "--cap-add=%s", root_capabilities[i]);
    if (runtime)
        add(arguments, "--runtime=%s", runtime);
    if (plan->guarded)
        add(arguments, "--read-only");
    /* On the host's network a rule for localhost means what it means with no container. */
    if (!plan->network)
        add(arguments, "--network=none");
    else if (runtime_shares_kernel(runtime))
        add(arguments, "--network=host");
}

/* The watchdog inside ends the command and says why. The engine's limits are a backstop, so they
 * leave room for the watchdog's overshoot and for Cordon's own processes. */
static void add_limits(struct arguments *arguments, const struct policy *policy)
{
    unsigned long long memory = policy_limit(policy, LIMIT_MEMORY),
                       processes = policy_limit(policy, LIMIT_PROCESSES);
    if (memory) {
        add(arguments, "--memory=%llu", memory + SPARE_MEMORY);
        add(arguments, "--memory-swap=%llu", memory + SPARE_MEMORY);
    }
    if (processes)
        add(arguments, "--pids-limit=%llu", processes + SPARE_PROCESSES);
}

/* An empty sequence turns detaching off in Podman, but means Ctrl-P Ctrl-Q to Docker, which would
 * hold back each Ctrl-P. Docker cannot turn it off, so it gets keys that nobody types. */
static const char *detach_keys(const struct engine *engine)
{
    bool podman = strstr(path_last_name(engine->program), "podman");
    return podman ? "" : "ctrl-^,ctrl-],ctrl-_,ctrl-^,ctrl-_,ctrl-],ctrl-^,ctrl-]";
}

int arguments_make(struct arguments *arguments, const struct engine *engine,
                   const struct plan *plan, bool preload, struct problem *problem)
{
    add(arguments, "%s", engine->program);
    for (size_t i = 0; i < COUNT(always); i++)
        add(arguments, "%s", always[i]);
    add(arguments, "--detach-keys=%s", detach_keys(engine));
    add(arguments, "--name=%s", engine->name);
    if (engine->terminal)
        add(arguments, "--tty");
    add_isolation(arguments, engine->container->runtime, plan);
    add_limits(arguments, plan->policy);
    for (size_t i = 0; i < plan->count; i++)
        add_mount(arguments, engine, &plan->mounts[i]);
    if (plan->journal) /* at its own path, which the policy denies to the program */
        add_bind(arguments, plan->journal, plan->journal, true);
    add_own_bind(arguments, engine, RUN_CHANNEL, GUEST_CHANNEL, true);
    int error = add_cordon(arguments, engine->container, preload, problem);
    add(arguments, "%s", engine->container->image);
    if (!error && arguments->failed)
        return problem_set(problem, ENOMEM, "out of memory");
    return error;
}

void arguments_release(struct arguments *arguments)
{
    while (arguments->count > 0)
        free(arguments->words[--arguments->count]);
}
