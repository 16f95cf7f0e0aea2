/* Finds which mechanism would enforce a verdict, by planning a floor without making it. */
#include "interpose/backstop/floor.h"
#include "interpose/backstop/machine.h"
#include "interpose/launcher/inside.h"
#include "interpose/protocol.h"
#include "interpose/sandbox.h"
#include "interpose/system/fd.h"
#include "policy/base/scoped.h"

#include <fcntl.h>

static void plan(struct floor *floor, const struct policy *policy)
{
    /* Inside a sandbox Landlock cannot be probed, so it is inferred from the gates. */
    int hello = inside_hello();
    int abi = hello < 0 ? machine_landlock() : (hello & GATE_WRITE) != 0;
    *floor = (struct floor){.abi = abi, .ruleset = -1, .journals = true};
    scoped_fd int home = open(policy_home(policy), O_PATH | O_CLOEXEC);
    floor->spare_mount = fd_mount_id(home); /* as a run would have */
    floor_build(floor, policy, FLOOR_EXACT);
}

enum enforcer sandbox_enforcer(const struct policy *policy, const struct request *request)
{
    if (request->op == OP_HTTP)
        return ENFORCED_BY_PROXY;
    if (request->op == OP_ENV)
        return ENFORCED_BY_LAUNCHER;
    if (request->op == OP_CONNECT || request->op == OP_LISTEN)
        return ENFORCED_BY_SUPERVISOR;
    struct decision decision = policy_decide(policy, request);
    if (request->op == OP_EXEC && (decision.section == OP_EXEC || !request->path))
        return ENFORCED_BY_GUARD_RAIL;

    struct floor floor;
    plan(&floor, policy);
    enum right right = request->op == OP_DELETE  ? RIGHT_DELETE
                       : request->op == OP_WRITE ? RIGHT_WRITE
                                                 : RIGHT_READ;
    bool granted = floor_allows(&floor, request->path, right);
    bool gate_closed = right == RIGHT_READ && floor.exceeded[0];
    bool by_kernel = decision.verdict == VERDICT_ALLOW
                         ? granted && !gate_closed
                         : !granted && decision.verdict == VERDICT_DENY;
    floor_release(&floor);
    if (floor.abi && by_kernel)
        return ENFORCED_BY_KERNEL;
    return request->op == OP_EXEC ? ENFORCED_BY_GUARD_RAIL : ENFORCED_BY_SUPERVISOR;
}

bool sandbox_closes_gate(const struct policy *policy, char *directory, size_t size)
{
    struct floor floor;
    plan(&floor, policy);
    floor_release(&floor);
    snprintf(directory, size, "%s", floor.exceeded);
    return floor.exceeded[0];
}
