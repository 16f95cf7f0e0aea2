/* Finds the words of a shell command that Cordon will run unconfined, to see which files it names.
 */
#pragma once

#include <stdbool.h>

/* Moves `*command` past its next word, and copies that without its quotes. Nothing is expanded.
 * `word` has room for the whole command. False at the end. */
bool shell_words_take(const char **command, char *word);
