/* Asks --ask-command, which runs outside the sandbox. */
#include "interpose/sandbox.h"
#include "policy/base/clock.h"
#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"
#include "tools/project/untrusted_path.h"
#include "tools/report/ask/question.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#define NOT_RUNNABLE 126
#define NOT_FOUND 127

static int record_as_input(const struct record *record)
{
    scoped_free char *line = record_encode(record);
    scoped_fd int fd = line ? store_nameless_file() : -ENOMEM;
    int error = fd < 0 ? fd : file_write_fd(fd, line, strlen(line));
    if (error < 0)
        return error;
    lseek(fd, 0, SEEK_SET);
    return scoped_take(&fd);
}

static bool says_session(int output)
{
    char reply[16] = "";
    if (output < 0 || pread(output, reply, sizeof reply - 1, 0) < 0)
        return false;
    reply[strcspn(reply, "\r\n")] = '\0';
    return strcmp(reply, "session") == 0;
}

enum answer program_ask(const struct question *question, const char *command, pid_t group,
                        const struct project *project)
{
    scoped_fd int input = record_as_input(question->record);
    if (input < 0)
        return ANSWER_FAILED;
    /* Its output must not mix with the program's. With no room for a reply, it is discarded. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/reply.XXXXXX", project->state_dir);
    scoped_fd int output = mkostemp(path, O_CLOEXEC);
    static const char script[] = "export PATH=\"$3\"; exec /bin/sh -c \"$1\" >\"$2\"";
    const char *reply = output >= 0 ? path : "/dev/null";
    scoped_free char *search = untrusted_path_filter(project->policy);
    const char *argv[] = {"/bin/sh", "-c", script, "sh", command, reply, search, NULL};
    int status = sandbox_run_outside((char *const *)argv, group, input, ASK_SECONDS);
    if (output >= 0)
        unlink(path);

    if (status == -ETIMEDOUT || clock_monotonic_ms() >= question->deadline)
        return ANSWER_LATE;
    if (status == 0)
        return says_session(output) ? ANSWER_SESSION : ANSWER_ONCE;
    int code = status > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return status < 0 || code == NOT_RUNNABLE || code == NOT_FOUND ? ANSWER_FAILED : ANSWER_NO;
}
