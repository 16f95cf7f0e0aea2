/* What the proxy's process can no longer do once it has confined itself. */
#include "interpose/proxy/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* A bit for each thing that worked. */
static int try_everything(void)
{
    int ends[2];
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0) |
           (socket(AF_INET, SOCK_STREAM, 0) >= 0) << 1 | (child > 0) << 2 |
           (kill(getppid(), 0) == 0) << 3 | (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0) << 4;
}

static int status_of_trial(int confined)
{
    pid_t child = fork();
    if (child == 0)
        _exit(confined && proxy_confine() < 0 ? 99 : try_everything());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void it_opens_no_file_or_socket_and_reaches_no_process(void **state)
{
    (void)state;
    assert_int_equal(status_of_trial(0), 31);
    assert_int_equal(status_of_trial(1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_opens_no_file_or_socket_and_reaches_no_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
