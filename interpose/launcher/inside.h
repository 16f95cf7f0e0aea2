/* Speaks to the backstop from inside a sandbox. */
#pragma once

/* The bits of enum hello, or -1 outside a sandbox. */
int inside_hello(void);
