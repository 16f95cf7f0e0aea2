/* Reads a project's policy file, and remembers which content of it the user has accepted. */
#pragma once

#include "tools/project/project.h"

/* A file's bytes. `data` is NULL if there is no such file; free() it. */
struct content {
    char *data;
    size_t size;
};

#define scoped_content __attribute__((cleanup(content_release)))
void content_release(struct content *content);

/* Reads a policy file that Cordon found by itself, and never waits. Its absence is no error. */
int content_read(const char *path, struct content *content, struct problem *problem);

/* Compiles a policy file with no other layer. The caller frees the result. */
int content_compile(const struct project *project, const char *path, const struct content *content,
                    struct policy **policy, struct problem *problem);

/* What was last accepted for this workspace. A missing or unreadable record accepts nothing. */
void trust_recall(const struct project *project, struct content *accepted);

/* Whether these very bytes were accepted for this workspace. */
bool trust_is_exact(const struct project *project, const struct content *content);

/* Whether `content` is no wider than what was accepted in some work tree of the repository. */
bool trust_holds(const struct project *project, const struct content *content);
int trust_accept(const struct project *project, const struct content *content,
                 struct problem *problem);

/* In every work tree of the repository. */
int trust_withdraw(const struct project *project, struct problem *problem);

/* Waits for others that edit this user's policies or trust. Returns a descriptor to close. */
int trust_lock(const struct project *project, struct problem *problem);

/* The same for a reader, which makes nothing: -1 if there has never been an edit. */
int trust_lock_shared(const struct project *project);
