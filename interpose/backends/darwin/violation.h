/* Reads the kernel's message about a call that Seatbelt denied, and tells the observer of it. */
#pragma once

#include "interpose/observer.h"
#include "interpose/sandbox.h"

/* The message is "Sandbox: NAME(PID) deny(1) OPERATION TARGET", a newline and the run's tag. It is
 * cut up in place. Its names are the program's choice, so it only explains and never decides. */
void violation_report(const struct sandbox *sandbox, const char *tag, char *message);
