/* Attributes that release a variable when it goes out of scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define scoped_fd __attribute__((cleanup(scoped_close)))
#define scoped_free __attribute__((cleanup(scoped_release)))
#define scoped_dir __attribute__((cleanup(scoped_closedir)))
#define scoped_file __attribute__((cleanup(scoped_fclose)))

static inline void scoped_close(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

static inline void scoped_release(void *pointer)
{
    free(*(void **)pointer);
}

static inline void scoped_closedir(DIR **dir)
{
    if (*dir)
        closedir(*dir);
}

static inline void scoped_fclose(FILE **file)
{
    if (*file)
        fclose(*file);
}

/* Hands a scoped descriptor on to a new owner. */
static inline int scoped_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* A libc result in the form that Cordon returns: the value, or -errno. */
static inline long or_errno(long result)
{
    return result < 0 ? -errno : result;
}
