/*
 * The command runs unconfined and with the user's credentials, so it takes nothing from where a
 * sandboxed command can write: it starts in the root directory, without the variables and the parts
 * of PATH that lead to such places. Its standard error is discarded, since it may hold the value.
 */
#include "tools/secrets/command.h"

#include "policy/base/clock.h"
#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "policy/base/text.h"
#include "tools/project/shell_words.h"
#include "tools/project/untrusted_path.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define VALUE_LIMIT 8192
#define SECONDS 60
#define CHECK_MS 20
#define NOT_FOUND 127

extern char **environ;

char *secret_value_trim(const char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r\n", text[length - 1]))
        length--;
    return string_format("%.*s", (int)length, text);
}

const char *secret_value_fault(const char *value)
{
    if (strlen(value) > VALUE_LIMIT)
        return "is longer than 8,192 bytes; give the token alone";
    for (; *value; value++)
        if ((unsigned char)*value < ' ' || *value == 0x7f)
            return "has several lines or a control character; give the token alone, as with "
                   "`| head -n 1`";
    return NULL;
}

/* Devices and sockets, such as /dev/null and an agent's, hold no code. */
static bool may_be_planted(const struct policy *policy, const char *path)
{
    struct stat info;
    if (stat(path, &info) == 0 && (S_ISCHR(info.st_mode) || S_ISSOCK(info.st_mode)))
        return false;
    return untrusted_path_may_be_planted(policy, path);
}

static char *expand_home(const struct policy *policy, const char *word)
{
    static const char *const forms[] = {"~/", "$HOME/", "${HOME}/"};
    for (size_t i = 0; i < COUNT(forms); i++)
        if (strncmp(word, forms[i], strlen(forms[i])) == 0)
            return file_join(policy_home(policy), word + strlen(forms[i]));
    return string_format("%s", word);
}

/* The absolute path in /PATH, -I/PATH or the ///PATH of a file URL; or NULL. */
static const char *path_in(const char *word)
{
    const char *path = word[0] == '-' ? strchr(word, '/') : word;
    return path && path[0] == '/' && (path[1] != '/' || path[2] == '/') ? path : NULL;
}

static int check_word(const struct policy *policy, const char *word, const char *search,
                      struct problem *problem)
{
    scoped_free char *path = expand_home(policy, strchr(word, '=') ? strchr(word, '=') + 1 : word);
    if (strncmp(path, "./", 2) == 0 || strncmp(path, "../", 3) == 0)
        return problem_set(problem, EPERM,
                           "names %.200s, but takes nothing from the workspace; move the file out "
                           "of it, and give its full path",
                           path);
    scoped_free char *program =
        *path && !strchr(path, '/') ? file_search_program(path, search) : NULL;
    const char *file = program ? program : path[0] == '/' ? path : path_in(path);
    if (file && may_be_planted(policy, file))
        return problem_set(problem, EPERM,
                           "names %.200s, which a sandboxed command could have changed; move it to "
                           "where none can write",
                           file);
    return 0;
}

int secret_command_check(const struct policy *policy, const char *command, struct problem *problem)
{
    scoped_free char *search = untrusted_path_filter(policy);
    scoped_free char *word = memory_allocate(strlen(command) + 1, 1);
    int error = 0;
    for (size_t whole = strlen(command); !error && shell_words_take(&command, word);) {
        error = check_word(policy, word, search, problem);
        /* A quoted word may be a command too, as after `sh -c`. */
        if (!error && strlen(word) < whole && strpbrk(word, " \t"))
            error = secret_command_check(policy, word, problem);
    }
    return error;
}

static bool leads_to_planted(const struct policy *policy, const char *entry)
{
    scoped_free char *copy = string_format("%s", entry);
    char *rest = copy;
    const char *name = strsep(&rest, "=");
    if (strcmp(name, "HOME") == 0 || strcmp(name, "TMPDIR") == 0)
        return false;
    for (const char *part; (part = strsep(&rest, ":=, \t\"'"));)
        if ((part = path_in(part)) && may_be_planted(policy, part))
            return true;
    return strcmp(name, "PATH") == 0;
}

/* Only the list is to be freed. */
static char **make_environment(const struct policy *policy, char *path_entry)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = memory_allocate(count + 2, sizeof *kept), **end = kept;
    *end++ = path_entry;
    for (char **entry = environ; *entry; entry++)
        if (!leads_to_planted(policy, *entry))
            *end++ = *entry;
    return kept;
}

static void become_command(const char *command, char **envp, pid_t job, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    setpgid(0, job);
    int null = open("/dev/null", O_RDWR);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(null, STDIN_FILENO) >= 0 &&
        dup2(null, STDERR_FILENO) >= 0 && chdir("/") == 0)
        execle("/bin/sh", "sh", "-c", command, (char *)NULL, envp);
    _exit(NOT_FOUND - 1);
}

/* Returns the wait status, or -errno with the child still there. It does not wait for the end of
 * the pipe, which an agent that the command started may keep open. */
static int collect(pid_t pid, int pipe, struct text *output)
{
    struct pollfd ready = {pipe, POLLIN, 0};
    int status;
    bool ended = false;
    for (long long deadline = clock_monotonic_ms() + SECONDS * 1000LL;
         clock_monotonic_ms() < deadline;) {
        if (poll(&ready, 1, ended ? 0 : ready.fd < 0 ? 1 : CHECK_MS) > 0) {
            char chunk[1024];
            ssize_t count = read(pipe, chunk, sizeof chunk);
            text_add_bytes(output, chunk, count > 0 ? (size_t)count : 0);
            ready.fd = count > 0 ? pipe : -1;
        } else if (ended) {
            return status;
        }
        if (output->overflowed)
            return ended ? status : -EFBIG;
        ended = ended || waitpid(pid, &status, WNOHANG) == pid;
    }
    return ended ? status : -ETIMEDOUT;
}

static int run(const struct policy *policy, const char *command, pid_t job, struct text *output)
{
    scoped_free char *search = untrusted_path_filter(policy);
    scoped_free char *path_entry = string_format("PATH=%s", search);
    scoped_free char **envp = make_environment(policy, path_entry);
    int ends[2];
    if (pipe(ends) < 0)
        return -errno;
    scoped_fd int reading = ends[0];
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    pid_t pid = (pid_t)or_errno(fork());
    if (pid == 0)
        become_command(command, envp, job, ends[1]);
    close(ends[1]);
    int status = pid < 0 ? pid : collect(pid, reading, output);
    if (pid > 0 && status < 0) {
        kill(job ? pid : -pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    return status;
}

int secret_command_run(const struct policy *policy, const char *command, pid_t job, char **output,
                       struct problem *problem)
{
    int error = secret_command_check(policy, command, problem);
    if (error)
        return error;
    char buffer[VALUE_LIMIT + sizeof "\r\n"];
    struct text text = text_start(buffer, sizeof buffer);
    int status = run(policy, command, job, &text);
    if (status == -ETIMEDOUT)
        return problem_set(problem, ETIMEDOUT,
                           "was ended after %d seconds; if it asks a question, answer that outside "
                           "the sandbox first",
                           SECONDS);
    if (text.overflowed || strlen(buffer) != text.length)
        return problem_set(problem, EFBIG,
                           "printed more than %d bytes, or no text; have it print the token alone",
                           VALUE_LIMIT);
    if (status < 0)
        return problem_set(problem, -status, "could not be started: %s", strerror(-status));
    if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND)
        return problem_set(problem, ENOENT,
                           "was not found; install it in a directory of PATH that no sandboxed "
                           "command can write, or export the variable");
    if (status != 0)
        return problem_set(problem, EIO, "%s %d; run it outside the sandbox to see why",
                           WIFEXITED(status) ? "exited with status" : "died of signal",
                           WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    if (!buffer[strspn(buffer, " \t\r\n")])
        return problem_set(problem, ENOENT,
                           "printed nothing; run it outside the sandbox to see why");
    *output = secret_value_trim(buffer);
    return 0;
}
