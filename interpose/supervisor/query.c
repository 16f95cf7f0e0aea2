/* Answers questions from inside the sandbox with a descriptor. */
#include "interpose/protocol.h"
#include "interpose/steps.h"
#include "interpose/supervisor/events.h"
#include "interpose/supervisor/files/journalling.h"
#include "interpose/supervisor/handlers.h"
#include "interpose/supervisor/resolved_path.h"
#include "interpose/supervisor/steps.h"
#include "policy/base/scoped.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

static int seal_policy(const struct policy *policy)
{
    scoped_fd int fd = memfd_create("cordon-policy", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    size_t size = policy_size(policy);
    if (fd < 0 || pwrite(fd, policy, size, 0) != (ssize_t)size ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
        return -ENOMEM;
    return scoped_take(&fd);
}

/* All callers share the pages, but each gets a file position of its own. */
static int open_policy(const struct policy *policy)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int sealed = -1;
    pthread_mutex_lock(&lock);
    if (sealed < 0)
        sealed = seal_policy(policy);
    int fd = sealed;
    pthread_mutex_unlock(&lock);
    return fd < 0 ? fd : (int)or_errno(open(fd_proc_path(fd).text, O_RDONLY | O_CLOEXEC));
}

static int answer_question(const struct call *call, const char *question)
{
    if (strcmp(question, "policy") == 0)
        return open_policy(call->sandbox->policy);
    if (strncmp(question, QUERY_STEP, strlen(QUERY_STEP)) == 0)
        return steps_answer(call, question + strlen(QUERY_STEP));
    int answer = events_query(question);
    journalling_mark(); /* it may have been an undo, which changes files from outside */
    return answer;
}

long message_query(struct call *call)
{
    char question[QUERY_LIMIT];
    int error = caller_read_string(call, call->args[2], question, sizeof question);
    if (error || question[0] == QUERY_PRIVATE)
        return error ? error : -EINVAL;
    scoped_fd int answer = answer_question(call, question);
    return answer < 0 ? answer : call_return_fd(call, answer, true);
}
