/* Puts a call of one of an agent's own tools to the policy. A guard rail: the agent, outside any
 * sandbox, makes the call itself afterwards. */
#pragma once

#include "tools/agents/call.h"

/* Logs what is denied, saves what an edit will change, and prints the reply. Returns 0, or -errno
 * if the call could not be judged. */
int judge_call(const struct hook_call *call, struct problem *problem);
