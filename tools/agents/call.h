/* What an agent sends to a hook, and the hook's reply, each in that agent's own form. */
#pragma once

#include "tools/agents/settings/agent.h"
#include "tools/project/project.h"

#include <jansson.h>

#define scoped_call __attribute__((cleanup(call_release)))

/* What the agent did not send is NULL. */
struct hook_call {
    const struct agent *agent;
    json_t *json, *input; /* all of it, and the tool's arguments; owned */
    const char *tool, *id, *cwd;
    char *session;
    bool own_session; /* the agent named the session, and the user did not */
};

/* Reads standard input. The call is to be released even after a failure. */
int call_read(const struct agent *agent, enum hook_event event, struct hook_call *call,
              struct problem *problem);
void call_release(struct hook_call *call);

/* As project_find, and begins the session if it is new. */
int call_join_session(const struct hook_call *call, struct project *project,
                      struct problem *problem);

/* Each prints the whole reply, and returns 0 or -errno. */
int call_reply_input(const struct hook_call *call, struct problem *problem); /* as now changed */
int call_reply_verdict(const struct hook_call *call, enum verdict verdict, const char *reason,
                       struct problem *problem);
/* Leaves the call to the agent's own rules. `warning`, for the user, may be NULL. */
int call_reply_pass(const struct hook_call *call, const char *warning, struct problem *problem);
