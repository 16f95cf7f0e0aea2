/*
 * Asks a package manager for its registry. It runs unconfined, so it runs in the root directory
 * and never from the workspace: a project's own settings (.npmrc, .yarnrc.yml) can run code.
 */
#include "tools/commands/init/registry.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/project/untrusted_path.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

extern char **environ;

enum { MAX_ANSWER = 256 << 10, PATIENCE_MS = 20000 };

/* Keeps lines whole, forbids downloads, and lets a stable cargo show its configuration. */
static const char *const settings[][2] = {
    {"COLUMNS", "1000"},      {"COREPACK_ENABLE_NETWORK", "0"},
    {"GOTOOLCHAIN", "local"}, {"RUSTUP_AUTO_INSTALL", "0"},
    {"RUSTC_BOOTSTRAP", "1"}, {"npm_config_update_notifier", "false"},
};

static bool names_planted(const struct policy *policy, const char *value)
{
    scoped_free char *words = string_format("%s", value);
    for (char *rest = words, *word; (word = strsep(&rest, ":= \"'"));)
        if (word[0] == '/' && untrusted_path_is_writable(policy, word))
            return true;
    return false;
}

/* An active virtual environment, or a PYTHONPATH or NODE_OPTIONS, can name the project's code. */
static void clean_environment(const struct policy *policy)
{
    scoped_free char *path = untrusted_path_filter(policy);
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (!names_planted(policy, *entry))
            *kept++ = *entry;
    *kept = NULL;
    setenv("PATH", path, 1);
}

static _Noreturn void become(const char *const *argv, const struct policy *policy, int output)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    clean_environment(policy);
    for (size_t i = 0; i < COUNT(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
    if (setsid() >= 0 && chdir("/") == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(output, STDOUT_FILENO) >= 0 && dup2(nothing, STDERR_FILENO) >= 0)
        execvp(argv[0], (char *const *)argv);
    _exit(EXIT_FAILURE);
}

static char *capture(const char *const *argv, const struct policy *policy)
{
    int ends[2];
    if (pipe(ends) < 0)
        return NULL;
    scoped_fd int input = ends[0];
    pid_t child = fork();
    if (child == 0)
        become(argv, policy, ends[1]);
    close(ends[1]);
    if (child < 0)
        return NULL;

    char *answer = memory_allocate(MAX_ANSWER + 1, 1);
    struct pollfd readable = {.fd = input, .events = POLLIN};
    ssize_t got = 1;
    for (size_t used = 0; got > 0 && poll(&readable, 1, PATIENCE_MS) > 0; used += got)
        got = read(input, answer + used, MAX_ANSWER - used);
    kill(-child, SIGKILL);
    waitpid(child, NULL, 0);
    return answer;
}

/* HOST:PORT for the URL whose "://" is at `mark`, without any user name and password; or NULL. */
static char *server_of(const char *text, const char *mark)
{
    bool secure = mark - text >= 5 && strncmp(mark - 5, "https", 5) == 0;
    if (!secure && (mark - text < 4 || strncmp(mark - 4, "http", 4) != 0))
        return NULL;
    scoped_free char *authority =
        string_format("%.*s", (int)strcspn(mark + 3, "/ \t\r\n\"'<>),|"), mark + 3);
    const char *host = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
    if (!*host || host[strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                    "0123456789.-_:[]")])
        return NULL;
    const char *colon = strrchr(host, ':');
    if (colon && !strchr(colon, ']'))
        return colon[1 + strspn(colon + 1, "0123456789")] ? NULL : string_format("%s", host);
    return string_format("%s:%d", host, secure ? 443 : 80);
}

void registry_ask(const struct project *project, const struct registry_question *question,
                  void (*visit)(const char *server, void *context), void *context)
{
    scoped_free char *answer = NULL;
    if (question->argv) {
        answer = capture(question->argv, project->policy);
    } else {
        scoped_free char *path = file_join(project->dirs.home, question->file);
        size_t size;
        file_read(path, MAX_ANSWER, &answer, &size);
    }
    char *text = answer && question->after ? strstr(answer, question->after) : answer;
    for (char *mark = text; mark && (mark = strstr(mark, "://")); mark++) {
        if (question->after)
            mark[strcspn(mark, "\n")] = '\0';
        scoped_free char *server = server_of(text, mark);
        if (server)
            visit(server, context);
    }
}
