/* Appends records to a run's logs, one write each, so that a crash loses at most one. */
#include "tools/log/log_writer.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool names_a_descriptor(const char *path)
{
    static const char *const prefixes[] = {"/dev/std", "/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* A socket, or another user's pipe, can be written as inherited but not opened again by name. */
static int copy_standard_stream(const char *path, int error)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return or_errno(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (strcmp(path, "/dev/stderr") == 0)
        return or_errno(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    return error;
}

int log_writer_open_output(const char *option, const char *path, struct problem *problem)
{
    if (strcmp(path, "-") == 0)
        return problem_set(problem, EINVAL, "%s -: name a file, or write /dev/stderr", option);
    /* An earlier command may have left a link here, to have its words written elsewhere. */
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC;
    int fd = or_errno(open(path, flags | (names_a_descriptor(path) ? 0 : O_NOFOLLOW), 0600));
    if (fd < 0)
        fd = copy_standard_stream(path, fd);
    if (fd == -ELOOP)
        return problem_set(problem, ELOOP,
                           "%s %s: is a symbolic link, which a sandboxed command could have made; "
                           "name the file itself",
                           option, path);
    if (fd < 0)
        return problem_set(problem, -fd, "%s %s: %s; name a file that can be written", option, path,
                           strerror(-fd));
    return fd;
}

int log_writer_open(struct log_writer *log, const struct project *project, const char *copy_name,
                    struct problem *problem)
{
    log->project = project;
    log->run.fd = -1;
    store_choose_id(log->run.id);
    /* Spares jansson opening /dev/urandom. */
    json_object_seed(strtoul(log->run.id, NULL, 16));
    log->copy_name = copy_name;
    log->copy = copy_name ? log_writer_open_output("--log", copy_name, problem) : -1;
    return copy_name && log->copy < 0 ? log->copy : 0;
}

static void store_failed(struct log_writer *log, int error)
{
    log->store_failed = true;
    problem_set(&log->warning, -error,
                "cannot keep this run's log in %s: %s; the command goes on, but `cordon why` and "
                "`cordon learn` will miss it",
                log->project->state_dir, strerror(-error));
}

void log_writer_begin(struct log_writer *log)
{
    int error = store_create(log->project, &log->run);
    if (error < 0)
        store_failed(log, error);
}

bool log_writer_has_room(const struct log_writer *log, enum priority priority)
{
    static const size_t limits[] = {
        [PRIORITY_LOW] = STORE_RUN_LIMIT / 2,
        [PRIORITY_MEDIUM] = STORE_RUN_LIMIT / 4 * 3,
        [PRIORITY_HIGH] = STORE_RUN_LIMIT - RECORD_LINE_LIMIT,
        [PRIORITY_ALWAYS] = STORE_RUN_LIMIT,
    };
    size_t share = log->run.step && priority != PRIORITY_ALWAYS ? STORE_STEP_SHARE : 1;
    return log->run.fd >= 0 && !log->store_failed && log->stored_size < limits[priority] / share;
}

static void close_copy(struct log_writer *log)
{
    scoped_close(&log->copy);
    log->copy = -1;
}

void log_writer_write(struct log_writer *log, const struct record *record, enum priority priority,
                      bool also_copy)
{
    bool store = log_writer_has_room(log, priority), copy = also_copy && log->copy >= 0;
    if (!store && !copy)
        return;
    struct timestamp now = record_now();
    struct record stamped = *record;
    stamped.run = log->run.id;
    stamped.time = now.text;
    scoped_free char *line = record_encode(&stamped);
    if (!line)
        return;

    size_t length = strlen(line);
    int error = store ? file_write_fd(log->run.fd, line, length) : 0;
    if (error < 0) {
        /* Leaves whole records only. Should this fail too, readers skip the broken one. */
        __attribute__((unused)) int cut = ftruncate(log->run.fd, log->stored_size);
        store_failed(log, error);
    } else if (store) {
        log->stored_size += length;
    }
    error = copy ? file_write_fd(log->copy, line, length) : 0;
    if (error < 0) {
        close_copy(log);
        problem_set(&log->warning, -error, "--log %s: %s; the command goes on without it",
                    log->copy_name, strerror(-error));
    }
}

void log_writer_release_pipe(struct log_writer *log)
{
    struct stat status;
    if (log->copy >= 0 && fstat(log->copy, &status) == 0 && !S_ISREG(status.st_mode))
        close_copy(log);
}

void log_writer_close(struct log_writer *log)
{
    if (log->run.fd >= 0)
        store_close(log->project, &log->run, log->stored_size);
    close_copy(log);
}
