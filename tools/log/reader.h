/* Reads a run's log, from the store, the supervisor or a file, past any damage. */
#pragma once

#include "tools/formats/log/record.h"
#include "tools/project/project.h"

#define scoped_reader __attribute__((cleanup(reader_close)))

/* What the lines read so far tell of the runs themselves; a file may hold several. */
struct run_facts {
    struct record *start, *end; /* the latest of each, or NULL */
    long long starts, ends, untraced, dropped;
    bool partial;
};

struct reader {
    int fd;
    const char *name;
    struct reader_buffer *buffer; /* NULL while closed */
    size_t start, end;
    long long line, records, damaged;
    bool silent; /* do not warn of damage */
    struct run_facts facts;
};

/* `run` is an id, "last" or a file; NULL means the latest run that had a denial. Returns -ENOENT
 * if there is no such run. */
int reader_open(struct reader *reader, const struct project *project, const char *run,
                struct problem *problem);

/* The first and last line of each of this workspace's runs, oldest first. */
int reader_open_list(struct reader *reader, const struct project *project, struct problem *problem);

/* Takes the descriptor. */
int reader_open_fd(struct reader *reader, int fd, const char *name);

/* The record is valid until the next call. Damaged lines are passed over with a warning. */
bool reader_next(struct reader *reader, struct record *record);

/* Starts again, without repeating warnings. */
void reader_rewind(struct reader *reader);

/* After the last line: fails if none could be read, and warns if the log is not the whole story. */
int reader_check(const struct reader *reader, struct problem *problem);

void reader_close(struct reader *reader);
