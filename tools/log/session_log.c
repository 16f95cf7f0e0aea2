/* Joins the logs of a session's runs. */
#include "tools/log/session_log.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/log/store.h"

#include <string.h>

static int append_run(const struct project *project, const char *run, int joined)
{
    scoped_reader struct reader reader = {0};
    struct problem ignored;
    scoped_free char *data = NULL;
    size_t size;
    int error = run[0] ? reader_open(&reader, project, run, &ignored) : -ENOENT;
    if (error == 0)
        error = file_read_fd(reader.fd, 2 * (size_t)STORE_RUN_LIMIT, &data, &size);
    if (error)
        return error == -ENOENT ? 0 : error;
    /* The last line of a run that is going on may be half written. */
    while (size > 0 && data[size - 1] != '\n')
        size--;
    return file_write_fd(joined, data, size);
}

int session_log_open(struct reader *reader, const struct project *project, struct problem *problem)
{
    scoped_reader struct reader list = {0};
    int error = reader_open_list(&list, project, problem);
    if (error < 0)
        return error;
    scoped_fd int joined = store_nameless_file();
    char pending[17] = ""; /* a run that is taken unless its end says that it had no denial */
    error = joined < 0 ? joined : 0;
    for (struct record record; error == 0 && reader_next(&list, &record);) {
        if (record.type == RECORD_END && record.denied == 0 && record.would_deny == 0)
            pending[0] = '\0';
        if (record.type != RECORD_START)
            continue;
        error = append_run(project, pending, joined);
        bool ours = record.run && record.session && strcmp(record.session, project->session) == 0;
        snprintf(pending, sizeof pending, "%s", ours ? record.run : "");
    }
    if (error == 0)
        error = append_run(project, pending, joined);
    if (error == 0 && lseek(joined, 0, SEEK_CUR) == 0)
        return problem_set(problem, ENOENT, "no recorded run of session '%.200s' had a denial",
                           project->session);
    if (error == 0) {
        lseek(joined, 0, SEEK_SET);
        error = reader_open_fd(reader, scoped_take(&joined), "the session's runs");
    }
    return error < 0 ? problem_set(problem, -error, "cannot read the session's runs: %s",
                                   strerror(-error))
                     : 0;
}
