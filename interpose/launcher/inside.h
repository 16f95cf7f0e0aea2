/* Queries the seccomp filter from inside a sandbox. */
#pragma once

/* The bits of enum sandbox_flags, or -1 outside a sandbox. */
int inside_hello(void);
