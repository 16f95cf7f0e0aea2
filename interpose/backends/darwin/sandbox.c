/* Answers sandbox.h on macOS: the hooks report by themselves, and Seatbelt is the backstop. */
#include "interpose/sandbox.h"

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/backends/darwin/carry.h"
#include "interpose/backends/darwin/system_log.h"
#include "policy/base/scoped.h"
#include "policy/compile/build.h"
#include "policy/seatbelt/seatbelt.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/wait.h>

#define SANDBOX_EXEC "/usr/bin/sandbox-exec"
#define JAVA_OPTIONS "JAVA_TOOL_OPTIONS"
#define JAVA_IPV4 "-Djava.net.preferIPv4Stack=true"

/* One run to a process. The observer's context is the report's, so this cannot go there. */
static struct {
    struct sandbox watched;
    struct observer observer;
    void (*unseen)(void *context, const char *program);
    const char *tag;
    char profile[PATH_MAX];
} run;

static bool accepts(const char *option, const char *profile)
{
    pid_t pid = fork();
    if (pid == 0) {
        execl(SANDBOX_EXEC, SANDBOX_EXEC, option, profile, "/usr/bin/true", (char *)NULL);
        _exit(127);
    }
    int status = -1;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static int write_profile(void *context, const struct runtime_info *runtime_dir,
                         struct problem *problem)
{
    (void)context;
    struct seatbelt seatbelt = {.run_dir = runtime_dir->directory,
                                .tag = run.tag = runtime_dir->tag,
                                .proxy_port = runtime_dir->proxy_port,
                                .audit = run.watched.audit};
    for (int fd = 0; fd <= STDERR_FILENO && !seatbelt.terminal; fd++)
        seatbelt.terminal = ttyname(fd);
    snprintf(run.profile, sizeof run.profile, "%s/profile.sb", runtime_dir->directory);
    scoped_file FILE *file = fopen(run.profile, "wx");
    int error = file ? seatbelt_write(run.watched.policy, &seatbelt, file) : -errno;
    if (error)
        return problem_set(problem, -error, "cannot write %s: %s", run.profile, strerror(-error));
    /* Later, sandbox-exec's failure could not be told from the command's. */
    if (!accepts("-f", run.profile))
        return problem_set(
            problem, ENOTSUP,
            SANDBOX_EXEC
            " does not run a program under the profile; it cannot from "
            "inside another sandbox, and 'cordon check --seatbelt' prints the profile");
    return 0;
}

/* Java reaches loopback as ::ffff:127.0.0.1, which is not Seatbelt's localhost. The user's own
 * options come last, and so win. */
static int steer_java(void)
{
    const char *given = getenv(JAVA_OPTIONS);
    scoped_free char *options = NULL;
    if (asprintf(&options, JAVA_IPV4 "%s%s", given ? " " : "", given ? given : "") < 0)
        return -ENOMEM;
    return or_errno(setenv(JAVA_OPTIONS, options, 1));
}

/* sandbox-exec is a system program and so loses the preload, which env then puts back. */
static int execute(void *context, const char *path, char *const *argv)
{
    (void)context;
    if (steer_java() < 0)
        return -ENOMEM;
    const char *list = getenv(CARRIED_VARIABLE);
    struct launch launch = {path, argv};
    size_t size = carry_room(argv, list), count = 0;
    scoped_free void *room = size ? malloc(size) : NULL;
    if (room)
        carry_past_system(&launch, list, room);
    while (launch.argv[count])
        count++;
    scoped_free const char **words = calloc(count + 8, sizeof *words);
    scoped_free char *entry = NULL;
    if (!words || (list && asprintf(&entry, CARRIED_VARIABLE "=%s", list) < 0))
        return -ENOMEM;
    const char **end = words;
    *end++ = SANDBOX_EXEC;
    *end++ = "-f";
    *end++ = run.profile;
    *end++ = "--";
    if (entry && !strchr(launch.argv[0], '=')) {
        *end++ = SYSTEM_ENV;
        *end++ = entry;
    }
    memcpy(end, launch.argv, count * sizeof *end);
    execv(SANDBOX_EXEC, (char *const *)words);
    return -errno;
}

static void on_unseen(void *context, const char *program)
{
    run.unseen(context, program);
    system_log_start(&run.watched, run.tag);
}

static void finish(void *context)
{
    (void)context;
    system_log_stop();
}

int sandbox_run(const struct sandbox *sandbox, struct problem *problem)
{
    run.watched = *sandbox;
    run.observer = *sandbox->observer;
    run.unseen = run.observer.unseen;
    run.observer.unseen = on_unseen;
    run.watched.observer = &run.observer;
    const struct best_effort_backstop backstop = {
        .prepare = write_profile, .execute = execute, .finish = finish};
    return best_effort_run(&run.watched, &backstop, problem);
}

bool sandbox_is_inside(void)
{
    return best_effort_is_inside();
}

bool sandbox_is_auditing(void)
{
    return best_effort_is_auditing();
}

int sandbox_query(const char *question)
{
    return best_effort_query(question);
}

enum enforcer sandbox_enforcer(const struct policy *policy, const struct request *request)
{
    (void)policy;
    if (request->op == OP_HTTP)
        return ENFORCED_BY_NOTHING;
    if (request->op == OP_ENV)
        return ENFORCED_BY_LAUNCHER;
    return request->op == OP_EXEC ? ENFORCED_BY_GUARD_RAIL : ENFORCED_BY_KERNEL;
}

bool sandbox_closes_gate(const struct policy *policy, char *directory, size_t size)
{
    (void)policy, (void)directory, (void)size;
    return false;
}

/* The built-in policy's profile, with all that a run adds: a release of macOS may lack any word. */
static bool accepts_real_profile(void)
{
    const struct base_dirs dirs = {
        .workspace = "/Users/a/b", .home = "/Users/a", .cwd = "/Users/a/b"};
    const struct seatbelt seatbelt = {.run_dir = SEATBELT_RUN_PREFIX "doctor",
                                      .terminal = "/dev/ttys000",
                                      .tag = "cordon-doctor",
                                      .proxy_port = 1};
    struct problem problem;
    scoped_free struct policy *policy = NULL;
    struct builder *builder = builder_new(&dirs);
    if (!builder)
        return false;
    int error = builder_add_defaults(builder, &problem);
    if (!error)
        error = builder_finish(builder, &policy, &problem);
    builder_free(builder);

    scoped_free char *profile = NULL;
    size_t size;
    FILE *out = error ? NULL : open_memstream(&profile, &size);
    if (!out)
        return false;
    error = seatbelt_write(policy, &seatbelt, out);
    return fclose(out) == 0 && !error && accepts("-p", profile);
}

size_t sandbox_facilities(struct facility *facilities, size_t room)
{
    const struct facility all[] = {
        {"Seatbelt", accepts_real_profile(), true,
         "holds the rules on files, and keeps connections to loopback and the proxy"},
        {"system log", system_log_is_available(), false,
         "tells what was denied to system programs, which cannot take the hooks; "
         "only an administrator may read it"},
    };
    size_t count = room < COUNT(all) ? room : COUNT(all);
    memcpy(facilities, all, count * sizeof *all);
    return count;
}
