/*
 * Asks on the terminal that the sandbox shares. A program there cannot type, but it can make the
 * emulator send replies of its choosing. So a yes is a random code, shown only on the screen, and
 * there is one try.
 */
#include "interpose/system/process.h"
#include "policy/base/clock.h"
#include "policy/base/scoped.h"
#include "tools/formats/formatter.h"
#include "tools/report/ask/question.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <termios.h>

#define CODE_LENGTH 4
#define STEP_MS 100
#define READER_TRIES 20
#define ANCESTOR_LIMIT 256

struct prompt {
    const struct question *question;
    int fd;
    pid_t foreground; /* the group that had the terminal */
    struct termios modes;
    char once[CODE_LENGTH + 1], session[CODE_LENGTH + 1];
};

static void say(const struct prompt *prompt, const char *text)
{
    size_t length = strlen(text);
    while (length > 0) {
        struct pollfd waiter = {.fd = prompt->fd, .events = POLLOUT};
        ssize_t written = or_errno(write(prompt->fd, text, length));
        if (written == -EAGAIN && question_stands(prompt->question))
            written = poll(&waiter, 1, STEP_MS) < 0 ? -errno : 0;
        if (written < 0)
            return;
        text += written;
        length -= written;
    }
}

/* An interactive shell in the sandbox gives its jobs groups of their own. */
static bool is_ours(pid_t group, struct job job)
{
    struct process process = {.parent = group};
    for (int i = 0; i < ANCESTOR_LIMIT && group != job.group && process.parent != job.root; i++)
        if (process.parent <= 1 || process_find(process.parent, &process) < 0)
            return false;
    return group == job.group || process.parent == job.root;
}

/* kill(-1) means every process, so group 1, as in a container, can be signalled only from within.
 */
static void signal_group(pid_t group, int number)
{
    if (group > 1) {
        kill(-group, number);
        return;
    }
    pid_t member = fork();
    if (member == 0) {
        signal(number, SIG_IGN);
        if (setpgid(0, group) == 0)
            kill(0, number);
        setpgid(0, 0); /* or this exit might orphan the group, which hangs it up */
        _exit(0);
    }
    if (member > 0)
        waitpid(member, NULL, 0);
}

/* A read that began in the foreground would take the first key. It makes another one fail with
 * EAGAIN, where otherwise these modes give 0; and SIGTTIN is what its next read would get. */
static void stop_reader(const struct prompt *prompt)
{
    char byte;
    for (int tries = 0; tries < READER_TRIES && read(prompt->fd, &byte, 1) < 0 && errno == EAGAIN;
         tries++) {
        signal_group(prompt->foreground, SIGTTIN);
        poll(NULL, 0, STEP_MS);
    }
}

static bool take_terminal(struct prompt *prompt, struct job job)
{
    prompt->foreground = tcgetpgrp(prompt->fd);
    if (prompt->foreground <= 0 || !is_ours(prompt->foreground, job) ||
        tcgetattr(prompt->fd, &prompt->modes) < 0 || tcsetpgrp(prompt->fd, getpgrp()) < 0)
        return false;
    struct termios modes = prompt->modes;
    modes.c_lflag &= ~(ICANON | ECHO | ISIG | IEXTEN | TOSTOP);
    modes.c_iflag &= ~(IGNCR | IXON);
    modes.c_oflag |= OPOST | ONLCR;
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    tcflush(prompt->fd, TCIFLUSH);
    tcsetattr(prompt->fd, TCSANOW, &modes);
    stop_reader(prompt);
    modes.c_cc[VMIN] = 1;
    tcsetattr(prompt->fd, TCSANOW, &modes);
    tcflush(prompt->fd, TCIFLUSH);
    return true;
}

static void return_terminal(const struct prompt *prompt, struct job job)
{
    pid_t holder = tcgetpgrp(prompt->fd);
    if (holder != getpgrp() && !is_ours(holder, job))
        return;
    tcsetattr(prompt->fd, TCSANOW, &prompt->modes);
    if (holder != getpgrp())
        return;
    /* Whatever used the terminal meanwhile was stopped for it. A group that cannot take the
     * terminal back has ended, and its id may be another's. */
    if (tcsetpgrp(prompt->fd, prompt->foreground) == 0)
        signal_group(prompt->foreground, SIGCONT);
    else
        tcsetpgrp(prompt->fd, job.group);
}

static bool make_codes(struct prompt *prompt)
{
    uint32_t random[2];
    do {
        if (getentropy(random, sizeof random) < 0)
            return false;
        snprintf(prompt->once, sizeof prompt->once, "%04u", (unsigned)(random[0] % 10000));
        snprintf(prompt->session, sizeof prompt->session, "%04u", (unsigned)(random[1] % 10000));
    } while (strcmp(prompt->once, prompt->session) == 0);
    return true;
}

static void show(const struct prompt *prompt)
{
    struct formatter output;
    if (!format_in_memory(&output, NULL, format_wants_colour(prompt->fd)))
        return;
    /* Ends an unfinished sequence and concealed text, with which a program could hide this. */
    fprintf(output.out, "\030\033[m\n%s", prompt->question->facts);
    format_add(&output, STYLE_BOLD, "  %s", prompt->once);
    format_line(&output, "   allow it once");
    format_add(&output, STYLE_BOLD, "  %s", prompt->session);
    fprintf(output.out, "   %s\n", prompt->question->scope);
    format_add(&output, STYLE_PLAIN, "Type a code and Enter, or Enter alone for no (%lld s): ",
               (prompt->question->deadline - clock_monotonic_ms() + 999) / 1000);
    scoped_free char *text = format_take(&output);
    say(prompt, text ? text : "");
}

/* Returns a byte, or -1 when the question or the terminal is lost. */
static int read_byte(const struct prompt *prompt)
{
    while (question_stands(prompt->question) && tcgetpgrp(prompt->fd) == getpgrp()) {
        struct pollfd waiter = {.fd = prompt->fd, .events = POLLIN};
        unsigned char byte;
        if (poll(&waiter, 1, STEP_MS) <= 0)
            continue;
        ssize_t length = or_errno(read(prompt->fd, &byte, 1));
        if (length != -EAGAIN)
            return length == 1 ? byte : -1;
    }
    return -1;
}

/* As read_byte, but passes over reports of focus, the mouse and the like. */
static int read_key(const struct prompt *prompt)
{
    int byte = read_byte(prompt);
    while (byte == '\033') {
        byte = read_byte(prompt);
        if (byte != '[')
            break;
        do {
            byte = read_byte(prompt);
        } while (byte >= ' ' && byte < '@');
        if (byte >= '@')
            byte = read_byte(prompt);
    }
    return byte;
}

static enum answer judge(const struct prompt *prompt, const char *line)
{
    if (strcmp(line, prompt->once) == 0)
        return ANSWER_ONCE;
    if (strcmp(line, prompt->session) == 0)
        return ANSWER_SESSION;
    return strpbrk(line, "0123456789") ? ANSWER_GARBLED : ANSWER_NO;
}

static enum answer read_answer(const struct prompt *prompt)
{
    enum { CONTROL_C = 3, CONTROL_D = 4, DELETE = 127 };
    char line[32] = "";
    size_t length = 0;
    for (int key; (key = read_key(prompt)) >= 0;) {
        if (key == '\r' || key == '\n')
            return judge(prompt, line);
        if (key == CONTROL_C || key == CONTROL_D)
            return ANSWER_NO;
        if ((key == DELETE || key == '\b') && length > 0) {
            line[--length] = '\0';
            say(prompt, "\b \b");
        } else if (key < DELETE && isprint(key) && length + 1 < sizeof line) {
            line[length++] = key;
            say(prompt, line + length - 1);
        }
    }
    return question_stands(prompt->question) ? ANSWER_BACKGROUND : ANSWER_LATE;
}

enum answer terminal_ask(const struct question *question, struct job job)
{
    scoped_fd int fd = open("/dev/tty", O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct prompt prompt = {.question = question, .fd = fd};
    if (fd < 0)
        return ANSWER_NOBODY;
    if (!make_codes(&prompt))
        return ANSWER_FAILED;
    if (!take_terminal(&prompt, job))
        return ANSWER_BACKGROUND;
    show(&prompt);
    enum answer answer = read_answer(&prompt);
    say(&prompt, "\n");
    return_terminal(&prompt, job);
    return answer;
}
