/* Asks the user about a lookup that meets an `ask` rule. */
#include "interpose/supervisor/net/lookup_ask.h"

#include "interpose/supervisor/net/names.h"
#include "policy/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define GRACE_MS 3000 /* for the second lookup to come, or the first to return from a signal */
#define WAIT_STEP_MS 2

enum state { NONE, ASKING, INTERRUPTED, APPROVED };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The latest lookup in one family. While it is being asked about, lookups of other names get no
 * such record, and so a question for each family. */
static struct {
    enum state state;
    long long until; /* when any state but ASKING lapses */
    char name[HOST_NAME_SIZE];
    uint16_t port;
    int family;
} first;

/* The state of the same endpoint's lookup in the other family. */
static enum state state_of_other(const struct endpoint *endpoint, int family)
{
    bool stands = first.state == ASKING || clock_monotonic_ms() < first.until;
    bool is_other = first.family != family && first.port == endpoint->port &&
                    strcmp(first.name, endpoint->name) == 0;
    return stands && is_other ? first.state : NONE;
}

static int ask(const struct call *call, const struct request *request, struct decision decision)
{
    int error = call_enforce(call, request, decision, NULL);
    if (!error)
        names_approve(&request->endpoint);
    return error;
}

/* Called with the lock, which it releases. */
static int ask_first(const struct call *call, const struct request *request,
                     struct decision decision, int family)
{
    first.state = ASKING;
    snprintf(first.name, sizeof first.name, "%s", request->endpoint.name);
    first.port = request->endpoint.port;
    first.family = family;
    pthread_mutex_unlock(&lock);
    int error = ask(call, request, decision);
    pthread_mutex_lock(&lock);
    first.state = !error ? APPROVED : error == -EINTR ? INTERRUPTED : NONE;
    first.until = clock_monotonic_ms() + GRACE_MS;
    pthread_mutex_unlock(&lock);
    return error;
}

static int ask_or_share(const struct call *call, const struct request *request,
                        struct decision decision, int family)
{
    enum state other;
    pthread_mutex_lock(&lock);
    while ((other = state_of_other(&request->endpoint, family)) == ASKING || other == INTERRUPTED) {
        pthread_mutex_unlock(&lock);
        /* A condition variable would sit out the caller's signals. */
        if (poll(NULL, 0, WAIT_STEP_MS) < 0)
            return -EINTR;
        pthread_mutex_lock(&lock);
    }
    if (other == APPROVED)
        first.state = NONE;
    else if (first.state != ASKING)
        return ask_first(call, request, decision, family);
    pthread_mutex_unlock(&lock);
    return other == APPROVED ? 0 : ask(call, request, decision);
}

int lookup_ask(const struct call *call, const struct request *request, struct decision decision,
               int family)
{
    if (family != AF_INET && family != AF_INET6)
        return ask(call, request, decision);
    call_begin_blocking(call);
    int error = ask_or_share(call, request, decision, family);
    call_end_blocking(call);
    return error;
}
