/* Asks the user about a lookup that meets an `ask` rule. */
#include "interpose/supervisor/net/lookup_ask.h"

#include "interpose/supervisor/net/names.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;

/* The latest lookup in one family. While it is being asked about, lookups of other names get no
 * such record, and so a question for each family. */
static struct {
    enum { FIRST_NONE, FIRST_ASKING, FIRST_APPROVED } state;
    char name[HOST_NAME_SIZE];
    uint16_t port;
    int family;
} first;

static bool is_second(const struct endpoint *endpoint, int family)
{
    return first.family != family && first.port == endpoint->port &&
           strcmp(first.name, endpoint->name) == 0;
}

static int ask(const struct call *call, const struct request *request, struct decision decision)
{
    int error = call_enforce(call, request, decision, NULL);
    if (!error)
        names_approve(&request->endpoint);
    return error;
}

/* Called with the lock, which it releases meanwhile. */
static int ask_first(const struct call *call, const struct request *request,
                     struct decision decision, int family)
{
    first.state = FIRST_ASKING;
    snprintf(first.name, sizeof first.name, "%s", request->endpoint.name);
    first.port = request->endpoint.port;
    first.family = family;
    pthread_mutex_unlock(&lock);
    int error = ask(call, request, decision);
    pthread_mutex_lock(&lock);
    first.state = error ? FIRST_NONE : FIRST_APPROVED;
    pthread_cond_broadcast(&answered);
    return error;
}

int lookup_ask(const struct call *call, const struct request *request, struct decision decision,
               int family)
{
    if (family != AF_INET && family != AF_INET6)
        return ask(call, request, decision);
    call_begin_blocking(call);
    pthread_mutex_lock(&lock);
    while (first.state == FIRST_ASKING && is_second(&request->endpoint, family))
        pthread_cond_wait(&answered, &lock);
    int error = 0;
    bool taken = first.state == FIRST_ASKING;
    if (first.state == FIRST_APPROVED && is_second(&request->endpoint, family))
        first.state = FIRST_NONE;
    else if (!taken)
        error = ask_first(call, request, decision, family);
    pthread_mutex_unlock(&lock);
    call_end_blocking(call);
    return taken ? ask(call, request, decision) : error;
}
