/* Reads single keys from standard input. */
#pragma once

#include <stdbool.h>

enum { KEY_NONE = -1, KEY_OTHER = 0 };

/* Whether standard input is a terminal that this job has in the foreground. If so, the terminal is
 * put in the mode for single keys, again after a stop. */
bool keyboard_take(void);

/* Puts the terminal back as it was. */
void keyboard_leave(void);

/* Drops the keys that have not been read, as when output was blocked. */
void keyboard_discard(void);

/* Waits for a key. Several bytes at once, as from a paste or an arrow key, are KEY_OTHER. */
int keyboard_read(int milliseconds);
