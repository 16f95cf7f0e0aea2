/* Finds out which servers the user's package managers download from. */
#pragma once

#include "tools/project/project.h"

/* One way to ask. Its answer is the URLs in what the program prints, or in the file. */
struct registry_question {
    const char *const *argv; /* ends in NULL; or NULL to read `file` */
    const char *file;        /* in the home directory */
    const char *after;       /* only the first line with a URL after this text counts; or NULL */
};

/* Visits each server as HOST:PORT. A program that is absent, fails or hangs names none. */
void registry_ask(const struct project *project, const struct registry_question *question,
                  void (*visit)(const char *server, void *context), void *context);
