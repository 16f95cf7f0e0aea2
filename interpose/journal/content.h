/* What saving and restoring a file's content and attributes need of each platform. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Shares the blocks, on a file system that can. Returns 0 or -errno. */
int content_clone(int from, int to);

/* Copies all of a file into an empty one, keeping holes. Returns 0 or -errno. */
int content_copy(int from, int to);

/* False only if it is certain that no process has the file open for writing. */
bool content_may_have_writer(int fd);

uint32_t content_inode_flags(int fd);

/* Writes the extended attributes of an open file as format.h describes them. */
void content_put_attributes(int fd, void (*put)(void *context, const void *bytes, size_t size),
                            void *context);
