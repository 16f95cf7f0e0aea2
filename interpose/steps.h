/*
 * With a whole agent in one sandbox, each of its shell commands is a step, which is reported and
 * undone as a run of its own. This is how the two sides say so; see also protocol.h.
 */
#pragma once

/*
 * Starts three questions from inside: "begin " and a start record; "end " and a wait status, which
 * is answered with the step's messages; and "turn". The supervisor passes these on as private
 * questions of the form "VERB OWNER NUMBER TEXT", and adds "label" and "seal" for each segment of
 * the journal, and "unseen" for a directory in which later steps' changes will not be.
 */
#define QUERY_STEP "step "
#define QUERY_LIMIT (16 << 10) /* bytes in any question from inside */

#define STEPS_AT_ONCE 64

/* A change's owner is the pid of a step, or one of these. */
enum { STEP_OPEN_FILES = -2, STEP_BACKGROUND = -1, STEP_PROGRAM = 0 };

/* If the variable is set it names `cordon`, which the hooks start by this name in place of a shell.
 */
#define STEP_VARIABLE "CORDON_STEPS"
#define STEP_PROGRAM_NAME "cordon-step"
