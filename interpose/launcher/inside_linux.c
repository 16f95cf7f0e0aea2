/* Lets a cordon command that runs inside a sandbox find that out, and ask its supervisor. */
#include "interpose/launcher/inside.h"

#include "interpose/backends/best_effort/best_effort.h"
#include "interpose/protocol.h"
#include "interpose/sandbox.h"
#include "policy/base/scoped.h"

#include <sys/ioctl.h>

int inside_hello(void)
{
    return ioctl(-1, MESSAGE_HELLO, 0) < 0 && errno & HELLO_BASE ? errno & ~HELLO_BASE : -1;
}

bool sandbox_is_inside(void)
{
    return inside_hello() >= 0 || best_effort_is_inside();
}

bool sandbox_is_auditing(void)
{
    int hello = inside_hello();
    /* Without a backstop nothing is enforced for certain, which is no better than an audit. */
    return hello < 0 ? best_effort_is_inside() : hello & HELLO_AUDIT;
}

int sandbox_query(const char *question)
{
    if (inside_hello() < 0)
        return best_effort_query(question);
    return (int)or_errno(TEMP_FAILURE_RETRY(ioctl(-1, MESSAGE_QUERY, question)));
}
