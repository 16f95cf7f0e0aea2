/* Keeps the terminal without echo or line editing for as long as the watcher has it. */
#include "tools/commands/watch/keyboard.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

static struct termios saved;
static bool taken;

static bool is_foreground(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

bool keyboard_take(void)
{
    struct termios modes;
    if (!is_foreground() || tcgetattr(STDIN_FILENO, &modes) < 0)
        return taken = false;
    if (taken && !(modes.c_lflag & ICANON))
        return true;
    saved = modes;
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    return taken = tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes) == 0;
}

void keyboard_leave(void)
{
    if (taken && is_foreground())
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
    taken = false;
}

void keyboard_discard(void)
{
    tcflush(STDIN_FILENO, TCIFLUSH);
}

int keyboard_read(int milliseconds)
{
    unsigned char bytes[4096];
    if (poll(&(struct pollfd){taken ? STDIN_FILENO : -1, POLLIN, 0}, 1, milliseconds) <= 0)
        return KEY_NONE;
    ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);
    if (length <= 0)
        poll(NULL, 0, milliseconds);
    return length <= 0 ? KEY_NONE : length == 1 ? bytes[0] : KEY_OTHER;
}
