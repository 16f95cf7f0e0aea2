/* Answers the proxy that opens TLS. That parses hostile input, so its word counts for little. */
#include "tools/inspector/keeper.h"

#include "interpose/proxy/keeper_protocol.h"
#include "interpose/wire/frame.h"
#include "policy/base/hash.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "tools/secrets/secrets.h"

#include <poll.h>
#include <string.h>

#define SETTLE_MILLISECONDS 200

void keeper_init(struct keeper *keeper, const struct report_settings *settings,
                 struct report *report)
{
    *keeper = (struct keeper){
        .settings = settings, .report = report, .observer = report_observer(report)};
    pthread_mutex_init(&keeper->lock, NULL);
}

static size_t count_secrets(const struct keeper *keeper)
{
    return keeper->settings->secrets ? secrets_count(keeper->settings->secrets) : 0;
}

void keeper_put_stand_ins(const struct keeper *keeper, const struct wire_writer *writer)
{
    scoped_free const char **list = memory_allocate(count_secrets(keeper) + 1, sizeof *list);
    for (size_t i = 0; i < count_secrets(keeper); i++)
        list[i] = secrets_stand_in(keeper->settings->secrets, i);
    wire_put_list(writer, list);
}

/* Clients retry, so each line is said once. */
static void notice(struct keeper *keeper, const char *text)
{
    report_tell_step(keeper->report, 0, text);
    uint64_t hash = hash_string(text);
    for (size_t i = 0; i < keeper->notice_count; i++)
        if (keeper->noticed[i] == hash)
            return;
    if (keeper->notice_count == KEEPER_NOTICE_LIMIT)
        return;
    keeper->noticed[keeper->notice_count++] = hash;
    keeper->observer.notice(keeper->observer.context, text);
}

static const char *why_withheld(const struct keeper *keeper, const char *name,
                                const struct endpoint *endpoint, enum sighting sighting)
{
    static const char *const reasons[SIGHTING_KINDS] = {
        [SIGHTING_MISPLACED] = "it is replaced only as the whole credential of an authentication "
                               "header, such as Authorization",
        [SIGHTING_PLAIN] = "plain HTTP would expose it; use https://, or, if a preset has the "
                           "rule, let commands see the value with --allow env=NAME",
        [SIGHTING_INSIDE] =
            "the sandbox itself has listened on that port; start the server outside",
    };
    return policy_injects(keeper->settings->project->policy, name, endpoint)
               ? reasons[sighting]
               : "that is not one of its hosts; add it to the inject rule if it should be";
}

/* Returns 0 or -errno, and sets `*value` if it is to be sent. */
static int give_secret(struct keeper *keeper, struct wire_reader *request, const char **value)
{
    struct secrets *secrets = keeper->settings->secrets;
    uint64_t index = wire_number(request), sighting = wire_number(request);
    struct endpoint endpoint = {.name = wire_string(request)};
    endpoint.port = (uint16_t)wire_number(request);
    if (request->failed || index >= count_secrets(keeper) || sighting >= SIGHTING_KINDS)
        return -EINVAL;
    const char *name = secrets_name(secrets, index);
    const char *withheld = why_withheld(keeper, name, &endpoint, sighting);
    struct problem problem;
    int error = withheld ? 0 : secrets_value(secrets, index, 0, value, &problem);
    if (error) {
        notice(keeper, problem.text);
        return error;
    }
    if (!withheld && strlen(*value) < ECHO_SHORTEST) {
        scoped_free char *text =
            string_format("the value of %s is shorter than %d bytes, so a reply that repeats it "
                          "reaches the command; use a longer one",
                          name, ECHO_SHORTEST);
        notice(keeper, text);
    }
    report_secret(keeper->report, name, endpoint.name, endpoint.port, withheld);
    return 0;
}

static void answer(struct keeper *keeper, struct received_frame *request, int proxy)
{
    const char *value = NULL;
    int error = 0;
    pthread_mutex_lock(&keeper->lock);
    if (request->kind == FRAME_SECRET)
        error = give_secret(keeper, &request->reader, &value);
    else
        notice(keeper, wire_string(&request->reader));
    pthread_mutex_unlock(&keeper->lock);
    struct frame frame;
    frame_start(&frame, FRAME_ANSWER);
    wire_put_number(&frame.writer, (uint64_t)error);
    wire_put_string(&frame.writer, error ? NULL : value);
    frame_send(&frame, proxy, -1);
}

void keeper_serve(struct keeper *keeper, int proxy)
{
    scoped_frame struct received_frame request = RECEIVED_FRAME_INIT;
    while (frame_receive(proxy, &request) == 0) {
        if (request.kind == FRAME_HANDSHAKE)
            keeper->handshakes += (int)wire_number(&request.reader);
        else
            answer(keeper, &request, proxy);
    }
    keeper->handshakes = 0;
}

void keeper_settle(const struct keeper *keeper)
{
    for (int waited = 0; waited < SETTLE_MILLISECONDS && keeper->handshakes > 0; waited++)
        poll(NULL, 0, 1);
}
