/* Finds out which process made a call, and remembers it for the calls that follow. */
#pragma once

#include "interpose/event.h"
#include "tools/formats/log/record.h"

#define CALLER_WORDS 64
#define CALLER_ANCESTORS 16

struct caller {
    pid_t thread, pid;
    char arguments[2048];
    size_t arguments_length;
    const char *argv[CALLER_WORDS + 1];
    char names[CALLER_ANCESTORS][48];
    const char *chain[CALLER_ANCESTORS + 1];
    uint64_t address;
    char library[512];
};

/* Start it zeroed. Not thread-safe. */
struct callers {
    pid_t program, root; /* a chain ends at the first, or short of the second */
    struct caller recent[8];
};

/* Points the record's pid, argv, chain and library at what is valid until the next call. */
void callers_identify(struct callers *callers, const struct event *event, struct record *record);
