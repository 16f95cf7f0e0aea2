/* Remembers which questions of `ask` rules were answered "for this session". */
#pragma once

#include "tools/formats/log/record.h"
#include "tools/project/project.h"

/* Without a session they last for the run. Start it zeroed but for the project. Thread-safe. */
struct answers {
    const struct project *project;
    struct record **records;
    size_t count;
};

bool answers_cover(struct answers *answers, const struct record *record);
void answers_add(struct answers *answers, const struct record *record);

/* The directory that an answer would cover, or NULL for the target alone. The caller frees it. */
char *answers_directory(const struct answers *answers, const struct record *record);
