/* Appends records to a run's logs, one write each, so that a crash loses at most one. */
#include "tools/formats/log/log_writer.h"

#include "policy/base/scoped.h"
#include "tools/file.h"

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

int journal_open_output(const char *option, const char *path, struct problem *problem)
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

int journal_open(struct journal *journal, const struct project *project, const char *copy_name,
                 struct problem *problem)
{
    journal->project = project;
    journal->run.fd = -1;
    journal->copy_name = copy_name;
    journal->copy = copy_name ? journal_open_output("--log", copy_name, problem) : -1;
    return copy_name && journal->copy < 0 ? journal->copy : 0;
}

static void store_failed(struct journal *journal, int error)
{
    journal->store_failed = true;
    problem_set(&journal->trouble, -error,
                "cannot keep this run's log in %s: %s; the command goes on, but `cordon why` and "
                "`cordon learn` will miss it",
                journal->project->state_dir, strerror(-error));
}

void journal_begin(struct journal *journal)
{
    int error = store_create(journal->project, &journal->run);
    /* Spares jansson opening /dev/urandom. */
    json_object_seed(strtoul(journal->run.id, NULL, 16));
    if (error < 0)
        store_failed(journal, error);
}

bool journal_has_room(const struct journal *journal, enum worth worth)
{
    static const size_t limits[] = {
        [WORTH_LITTLE] = STORE_RUN_LIMIT / 2,
        [WORTH_MORE] = STORE_RUN_LIMIT / 4 * 3,
        [WORTH_MOST] = STORE_RUN_LIMIT - RECORD_LINE_LIMIT,
        [WORTH_ALL] = STORE_RUN_LIMIT,
    };
    return journal->run.fd >= 0 && !journal->store_failed && journal->stored_size < limits[worth];
}

static void close_copy(struct journal *journal)
{
    scoped_close(&journal->copy);
    journal->copy = -1;
}

void journal_write(struct journal *journal, const struct record *record, enum worth worth,
                   bool also_copy)
{
    bool store = journal_has_room(journal, worth), copy = also_copy && journal->copy >= 0;
    if (!store && !copy)
        return;
    struct timestamp now = record_now();
    struct record stamped = *record;
    stamped.run = journal->run.id;
    stamped.time = now.text;
    scoped_free char *line = record_encode(&stamped);
    if (!line)
        return;

    size_t length = strlen(line);
    int error = store ? file_write_fd(journal->run.fd, line, length) : 0;
    if (error < 0) {
        /* Leaves whole records only. Should this fail too, readers skip the broken one. */
        __attribute__((unused)) int cut = ftruncate(journal->run.fd, journal->stored_size);
        store_failed(journal, error);
    } else if (store) {
        journal->stored_size += length;
    }
    error = copy ? file_write_fd(journal->copy, line, length) : 0;
    if (error < 0) {
        close_copy(journal);
        problem_set(&journal->trouble, -error, "--log %s: %s; the command goes on without it",
                    journal->copy_name, strerror(-error));
    }
}

void journal_release_pipe(struct journal *journal)
{
    struct stat status;
    if (journal->copy >= 0 && fstat(journal->copy, &status) == 0 && !S_ISREG(status.st_mode))
        close_copy(journal);
}

void journal_close(struct journal *journal)
{
    if (journal->run.fd >= 0)
        store_close(journal->project, &journal->run, journal->stored_size);
    close_copy(journal);
}
