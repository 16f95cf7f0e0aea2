/* Runs the prober, bare and in a scratch sandbox, and judges what came of each call. */
#include "tools/commands/doctor/trials.h"

#include "interpose/observer.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "policy/compile/build.h"
#include "tools/commands/doctor/fixture.h"
#include "tools/project/project.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* The scratch directory is the workspace, and each fixture lies in one of its four parts. */
static const char policy_text[] = "[read]\nallow = /\ndeny = ./hidden\n"
                                  "[write]\nallow = ./allowed\nallow = /dev/null\n"
                                  "[connect]\nallow = unix:./allowed/**\nallow = localhost\n";
static const char *const parts[] = {"bare", "allowed", "hidden", "readonly"};

struct run {
    const char *root, *prober, *library;
    const struct policy *policy;
    struct trials *trials;
    struct fixture *fixtures; /* one for each trial */
    enum side side;
    int transcript; /* the prober's results, each after the denials that it caused */
};

static void add_trials(struct trials *trials, enum way way, const struct probe *probe)
{
    enum family family = probe->family;
    bool reads = family == FAMILY_OPEN || family == FAMILY_LIST || family == FAMILY_EXEC;
    if (family == FAMILY_SUPPORT)
        return;
    for (int writes = !reads; writes <= (!reads || family == FAMILY_OPEN); writes++) {
        if (trials->all)
            trials->all[trials->count] =
                (struct trial){.way = way, .probe = probe, .writes = writes};
        trials->count++;
    }
}

/* Only counts them if there is no room yet. */
static void list_trials(struct trials *trials)
{
    const struct probe *probe;
    trials->count = 0;
    for (enum way way = 0; way < WAY_COUNT; way++)
        for (size_t i = 0; (probe = probe_at(way, i)); i++)
            add_trials(trials, way, probe);
}

static bool is_tried(const struct trial *trial, enum side side)
{
    return side == SIDE_DENIED || trial->probe->family != FAMILY_REFUSED;
}

static int make_policy(const char *root, struct policy **policy, struct problem *problem)
{
    struct base_dirs dirs = {.workspace = root, .home = root, .cwd = root, .workspace_named = true};
    struct source source = {.layer = LAYER_BUILTIN, .name = "doctor"};
    struct builder *builder = builder_new(&dirs);
    if (!builder)
        return problem_set(problem, ENOMEM, "out of memory");
    int error = builder_add_text(builder, &source, policy_text, sizeof policy_text - 1, problem);
    if (!error)
        error = builder_finish(builder, policy, problem);
    builder_free(builder);
    return error;
}

static void note_denial(void *context, const struct event *event)
{
    if (event->outcome == OUTCOME_DENY)
        dprintf(*(int *)context, "denial %d %.31s\n", event->via, event->call ?: "?");
}

static void note_notice(void *context, const char *text)
{
    dprintf(*(int *)context, "notice %s\n", text);
}

static enum answer refuse_question(void *context, const struct event *event, int cancel_fd)
{
    (void)context, (void)event, (void)cancel_fd;
    return ANSWER_NO;
}

static int refuse_query(void *context, const char *question)
{
    (void)context, (void)question;
    return -ENOENT;
}

static int keep_status(void *context, int status, bool lingers)
{
    (void)context, (void)lingers;
    return status;
}

static void ignore_start(void *context, pid_t program, pid_t root)
{
    (void)context, (void)program, (void)root;
}

static void ignore_end(void *context)
{
    (void)context;
}

/* In a process of its own. Shells complain of what is denied, which is of no interest here. */
static _Noreturn void start_prober(struct run *run, char *const *argv)
{
    static const char *const envp[] = {"PATH=/usr/bin:/bin", NULL};
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || dup2(null, 0) < 0 || dup2(run->transcript, 1) < 0 || dup2(null, 2) < 0)
        _exit(1);
    if (run->side == SIDE_BARE) {
        execve(argv[0], argv, (char *const *)envp);
        _exit(1);
    }
    const struct observer observer = {.context = &run->transcript,
                                      .started = ignore_start,
                                      .closed = ignore_end,
                                      .made_git_file = note_notice,
                                      .unseen = note_notice,
                                      .decided = note_denial,
                                      .notice = note_notice,
                                      .ask = refuse_question,
                                      .query = refuse_query,
                                      .finished = keep_status};
    struct sandbox sandbox = {
        .policy = run->policy,
        .argv = argv,
        .envp = (char *const *)envp,
        .preload = run->library,
        .observer = &observer,
    };
    struct problem problem;
    if (sandbox_run(&sandbox, &problem) < 0)
        note_notice(&run->transcript, problem.text);
    _exit(0);
}

static struct trial *next_tried(const struct run *run, struct trial *trial)
{
    const struct trial *end = run->trials->all + run->trials->count;
    while (trial < end && !is_tried(trial, run->side))
        trial++;
    return trial < end ? trial : NULL;
}

static int read_transcript(const struct run *run, char *text, struct problem *problem)
{
    const char *notice = "the prober stopped early";
    struct trial *trial = next_tried(run, run->trials->all);
    for (char *line; trial && (line = strsep(&text, "\n"));) {
        struct attempt *attempt = &trial->attempts[run->side];
        const char *word = strsep(&line, " ");
        if (!line)
            continue;
        if (strcmp(word, "notice") == 0) {
            notice = line;
        } else if (strcmp(word, "denial") == 0 && attempt->denials++ == 0) {
            attempt->via = (enum via)strtol(line, &line, 10);
            snprintf(attempt->call, sizeof attempt->call, "%s", line + (*line == ' '));
        } else if (strcmp(word, "result") == 0) {
            attempt->result = (int)strtol(line, NULL, 10);
            attempt->touched = fixture_was_touched(&run->fixtures[trial - run->trials->all]);
            trial = next_tried(run, trial + 1);
        }
    }
    return trial ? problem_set(problem, EIO, "cannot test the sandbox: %s", notice) : 0;
}

/* Makes a fixture for each trial, and the prober's arguments. */
static int prepare(struct run *run, const char **argv)
{
    *argv++ = run->prober;
    for (struct trial *trial = run->trials->all; (trial = next_tried(run, trial)); trial++) {
        size_t index = trial - run->trials->all;
        bool denied = run->side == SIDE_DENIED;
        char *path = string_format("%s/%s/%zu", run->root,
                                   parts[run->side + (denied && trial->writes)], index);
        int error = fixture_make(&run->fixtures[index], path, trial->probe->family, denied);
        if (error)
            return error;
        *argv++ = probe_way_name(trial->way);
        *argv++ = trial->probe->name;
        *argv++ = trial->writes ? "write" : "read";
        *argv++ = path;
    }
    return (int)or_errno(chdir(run->root));
}

static int transcribe(struct run *run, char **text)
{
    scoped_free const char **argv = memory_allocate(4 * run->trials->count + 2, sizeof *argv);
    scoped_free char *path = string_format("%s/transcript.%d", run->root, run->side);
    scoped_fd int transcript = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int error = transcript < 0 ? -errno : prepare(run, argv);
    if (error)
        return error;
    run->transcript = transcript;
    pid_t child = fork();
    if (child == 0)
        start_prober(run, (char *const *)argv);
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        return -errno;
    size_t size;
    return file_read(path, 1 << 20, text, &size);
}

static int run_side(struct run *run, struct problem *problem)
{
    scoped_free char *text = NULL;
    int error = transcribe(run, &text);
    if (error)
        problem_set(problem, -error,
                    "cannot prepare the test in %s: %s; set TMPDIR to another place", run->root,
                    file_error(error));
    else
        error = read_transcript(run, text, problem);
    for (size_t i = 0; i < run->trials->count; i++)
        fixture_release(&run->fixtures[i]);
    return error;
}

static int run_sides(struct run run, struct problem *problem)
{
    for (size_t i = 0; i < COUNT(parts); i++) {
        scoped_free char *part = file_join(run.root, parts[i]);
        mkdir(part, 0700); /* a failure shows when the first fixture is made */
    }
    scoped_free struct policy *policy = NULL;
    scoped_free struct fixture *fixtures = memory_allocate(run.trials->count, sizeof *fixtures);
    int error = make_policy(run.root, &policy, problem);
    run.policy = policy;
    run.fixtures = fixtures;
    for (run.side = 0; run.side < SIDE_COUNT && !error; run.side++)
        error = run_side(&run, problem);
    return error;
}

int trials_run(struct trials *trials, struct problem *problem)
{
    scoped_free char *prober = project_installed_file(PROBER);
    scoped_free char *library = project_installed_file(PROJECT_LIBRARY);
    if (!prober || !library)
        return problem_set(problem, ENOENT,
                           "%s is missing from this installation; install Cordon again",
                           prober ? PROJECT_LIBRARY : PROBER);

    const char *temporary = getenv("TMPDIR");
    scoped_free char *parent = file_resolve(temporary && *temporary ? temporary : "/tmp");
    scoped_free char *root = file_join(parent, "cordon-doctor.XXXXXX");
    if (!mkdtemp(root))
        return problem_set(problem, errno,
                           "cannot make a directory in %s: %s; set TMPDIR to another place", parent,
                           strerror(errno));

    *trials = (struct trials){0};
    list_trials(trials);
    trials->all = memory_allocate(trials->count, sizeof *trials->all);
    list_trials(trials);
    umask(077);
    int error = run_sides(
        (struct run){.root = root, .prober = prober, .library = library, .trials = trials},
        problem);
    fixture_remove_tree(root);
    return error;
}
