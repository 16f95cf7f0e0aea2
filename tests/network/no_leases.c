/* A library to preload, under which leases fail as they do on NFS. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    if (command != F_SETLEASE)
        return (int)syscall(SYS_fcntl, fd, command, argument);
    errno = EINVAL;
    return -1;
}
