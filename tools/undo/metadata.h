/* What restoring a file needs of each platform. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Opens a directory for the *at calls, without following a symlink. Fails as openat does. */
int open_for_lookup(int directory, const char *name);

/* Makes a FIFO or a socket. The rest return 0 or -errno too. */
int make_special_file(int directory, const char *name, mode_t mode);

/* Makes these, in the form of format.h, the file's only extended attributes. Those that only the
 * system may set are left to it. */
int restore_attributes(int fd, const char *attributes, size_t size);

/* Sets those of the inode flags that an owner may. */
int restore_inode_flags(int fd, uint32_t flags);
