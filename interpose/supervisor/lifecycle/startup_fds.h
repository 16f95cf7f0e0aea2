/* The descriptors that Cordon was started with, which are the program's and not Cordon's. */
#pragma once

/* Finds them, before there is any thread: they are the ones that are not close-on-exec. */
void startup_fds_find(void);
void startup_fds_each(void (*visit)(int fd));

/* Once the program has them, closes all but standard error, so that the process at the other end
 * of a pipe sees it close when the program closes it. */
void startup_fds_release(void);

/* Points a standard descriptor at /dev/null, so that its number is never another file's. */
void startup_fds_silence(int fd);
