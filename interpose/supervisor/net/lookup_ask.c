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

enum turn { TURN_WAIT, TURN_COVERED, TURN_FIRST, TURN_UNRECORDED };

/* Uses up the other family's yes, or else records this lookup as the first if it can. */
static enum turn take_turn(const struct endpoint *endpoint, int family)
{
    pthread_mutex_lock(&lock);
    enum state other = state_of_other(endpoint, family);
    enum turn turn = TURN_UNRECORDED;
    if (other == APPROVED) {
        turn = TURN_COVERED;
        first.state = NONE;
    } else if (other != NONE) {
        turn = TURN_WAIT;
    } else if (first.state != ASKING) {
        turn = TURN_FIRST;
        first.state = ASKING;
        snprintf(first.name, sizeof first.name, "%s", endpoint->name);
        first.port = endpoint->port;
        first.family = family;
    }
    pthread_mutex_unlock(&lock);
    return turn;
}

static void end_first(int error)
{
    pthread_mutex_lock(&lock);
    first.state = !error ? APPROVED : error == -EINTR ? INTERRUPTED : NONE;
    first.until = clock_monotonic_ms() + GRACE_MS;
    pthread_mutex_unlock(&lock);
}

int lookup_ask(const struct call *call, const struct request *request, struct decision decision,
               int family)
{
    enum turn turn = TURN_UNRECORDED;
    if (family == AF_INET || family == AF_INET6) {
        call_begin_blocking(call);
        /* A condition variable would sit out the caller's signals. */
        while ((turn = take_turn(&request->endpoint, family)) == TURN_WAIT &&
               poll(NULL, 0, WAIT_STEP_MS) == 0)
            continue;
        call_end_blocking(call);
    }
    if (turn == TURN_WAIT)
        return -EINTR;
    if (turn == TURN_COVERED)
        return 0;
    int error = call_enforce(call, request, decision, NULL);
    if (!error)
        names_approve(&request->endpoint);
    if (turn == TURN_FIRST)
        end_first(error);
    return error;
}
