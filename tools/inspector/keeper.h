/* Answers the proxy that opens TLS: gives it secrets, logs their use, and prints its notices. */
#pragma once

#include "interpose/wire/wire.h"
#include "tools/report/report.h"

#include <pthread.h>

#define KEEPER_NOTICE_LIMIT 64

struct keeper {
    const struct report_settings *settings;
    struct report *report;
    struct observer observer;
    pthread_mutex_t lock; /* held while a frame is answered */
    _Atomic int handshakes;
    uint64_t noticed[KEEPER_NOTICE_LIMIT]; /* hashes of what has been said */
    size_t notice_count;
};

void keeper_init(struct keeper *keeper, const struct report_settings *settings,
                 struct report *report);

/* Writes the list of stand-ins. */
void keeper_put_stand_ins(const struct keeper *keeper, const struct wire_writer *writer);

/* Answers frames until the proxy has gone. */
void keeper_serve(struct keeper *keeper, int proxy);

/* Waits a moment for handshakes that the proxy may be about to explain. */
void keeper_settle(const struct keeper *keeper);
