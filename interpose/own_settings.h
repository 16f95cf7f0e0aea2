/* The files in /proc/PID that a sandboxed process may write without a rule, if PID is inside too:
 * naming a thread writes there, and so does a debugger. */
#pragma once

#define OWN_PROC_SETTINGS "comm", "mem", "oom_score_adj", "coredump_filter", "clear_refs"
