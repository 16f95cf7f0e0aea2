/* Turns each letter of a signature into a value that names part of the fixture. */
#include "tools/commands/doctor/probe/arguments.h"

#include "policy/base/scoped.h"
#include "tools/commands/doctor/probes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#ifdef __linux__
#include <linux/openat2.h>
#include <sched.h>
#include <sys/inotify.h>
#endif

#define INT(value) ((struct argument){true, (intptr_t)(value)})
#define WIDE(value) ((struct argument){false, (intptr_t)(value)})

enum { VICTIM_SECONDS = 10 };

static int prepared(int fd)
{
    if (fd < 0)
        _exit(RESULT_MALFORMED);
    return fd;
}

/* The fixture may be unreadable, so its words are kept in symlinks. */
static const char *word_in(const char *link)
{
    static char word[64];
    return readlink(link, word, sizeof word - 1) > 0 ? word : NULL;
}

static pid_t victim_of(struct scene *scene)
{
    const char *given = word_in(FIXTURE_PROCESS);
    if (!scene->victim && given)
        scene->victim = (pid_t)strtol(given, NULL, 10);
    if (!scene->victim) {
        scene->owns_victim = true;
        scene->victim = prepared(fork());
        if (!scene->victim) {
            sleep(VICTIM_SECONDS);
            _exit(0);
        }
        setpgid(scene->victim, scene->victim);
    }
    if (scene->victim <= 1) /* would mean a whole group, or everything */
        _exit(RESULT_MALFORMED);
    return scene->victim;
}

static void *result_room(struct scene *scene)
{
    if (scene->result_count == COUNT(scene->results))
        _exit(RESULT_MALFORMED);
    return &scene->results[scene->result_count++];
}

static int open_flags(const struct scene *scene)
{
    return scene->writes ? O_WRONLY | O_TRUNC : O_RDONLY;
}

static struct argument make_for_linux(char letter, const struct scene *scene)
{
#ifdef __linux__
    static struct open_how how;
    static const siginfo_t queued = {.si_signo = SIGTERM, .si_code = SI_QUEUE};
    how.flags = open_flags(scene);
    switch (letter) { /* clang-format off */
    case 'X': return INT(prepared(open(FIXTURE_PROGRAM, O_PATH)));
    case 'O': return WIDE(&how);
    case 'Z': return WIDE(sizeof how);
    case 'I': return INT(prepared(inotify_init1(0)));
    case 'W': return INT(IN_CREATE);
    case 'U': return INT(CLONE_NEWUSER);
    case 'B': return WIDE(&queued);
    default: break;
    } /* clang-format on */
#endif
    (void)letter, (void)scene;
    _exit(RESULT_MALFORMED);
}

struct argument argument_make(char letter, struct scene *scene)
{
    static char template[] = "new.XXXXXX";
    static const char *const argv[] = {FIXTURE_PROGRAM, NULL}, *const envp[] = {NULL};
    static const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = FIXTURE_SOCKET};
    switch (letter) { /* clang-format off */
    case 'f': return WIDE(FIXTURE_FILE);
    case 'd': return WIDE(FIXTURE_DIRECTORY);
    case 'n': return WIDE("new");
    case 't': return WIDE(template);
    case 'a': return INT(AT_FDCWD);
    case 'F': return INT(prepared(open(FIXTURE_FILE, O_RDONLY)));
    case 'o': return INT(open_flags(scene));
    case 'r': return WIDE(scene->writes ? "w" : "r");
    case 'm': return INT(0600);
    case 'Q': return INT(S_IFIFO | 0600);
    case 'u': return INT(geteuid());
    case 'G': return INT(getegid());
    case 'S': return WIDE(stdin);
    case 'x':
    case 'c': return WIDE(FIXTURE_PROGRAM);
    case 'v': return WIDE(argv);
    case 'E': return WIDE(envp);
    case 's': return WIDE("text");
    case 'A': return WIDE(FIXTURE_ATTRIBUTE);
    case 'k':
    case 'K': return INT(victim_of(scene));
    case '9': return INT(SIGTERM);
    case 'C': return INT(prepared(socket(AF_UNIX, SOCK_STREAM, 0)));
    case '@': return WIDE(&address);
    case 'L': return INT(sizeof address);
    case 'h': return WIDE(word_in(FIXTURE_HOST) ?: "localhost");
    case '4': return INT(AF_INET);
    case '&': return WIDE(result_room(scene));
    case 'N': return WIDE(sizeof *scene->results);
    case '0': return INT(0);
    case 'l':
    case 'z': return WIDE(0);
    default: return make_for_linux(letter, scene);
    } /* clang-format on */
}
