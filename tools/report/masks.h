/* The observer's part in masking a file. */
#pragma once

struct report;

/* Answers QUERY_MASK with a descriptor, or with -errno. */
int masks_answer(struct report *report, const char *fields);
