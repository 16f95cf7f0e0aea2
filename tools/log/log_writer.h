/* Writes a run's log to the store and to --log FILE. Not thread-safe. */
#pragma once

#include "tools/formats/log/record.h"
#include "tools/log/store.h"

/* How much of the stored log's room a record may use, so that a flood cannot crowd out news. */
enum priority {
    PRIORITY_NONE, /* for --log alone */
    PRIORITY_LOW,
    PRIORITY_MEDIUM,
    PRIORITY_HIGH,
    PRIORITY_ALWAYS, /* the start and the end */
};

struct log_writer {
    const struct project *project;
    struct stored_run run;
    size_t stored_size;
    bool store_failed;
    const char *copy_name;
    int copy;               /* --log, or -1 */
    struct problem warning; /* a failure that the user has yet to hear of, or empty */
};

/* Opens a file that the user named for Cordon's own output, to append to it. */
int log_writer_open_output(const char *option, const char *path, struct problem *problem);

/* Gives the run its id. `copy_name` may be NULL. */
int log_writer_open(struct log_writer *log, const struct project *project, const char *copy_name,
                    struct problem *problem);

/* Makes the stored log. */
void log_writer_begin(struct log_writer *log);

bool log_writer_has_room(const struct log_writer *log, enum priority priority);

/* Adds the run's id and the time. With `also_copy`, the record goes to --log whatever its worth. */
void log_writer_write(struct log_writer *log, const struct record *record, enum priority priority,
                      bool also_copy);

/* Closes --log if someone may be waiting for its end, as for a pipe. */
void log_writer_release_pipe(struct log_writer *log);
void log_writer_close(struct log_writer *log);
