/*
 * The prober: makes calls by name, each in a process and a directory of its own, and prints how
 * they ended. It is apart from the cordon program so that only `cordon doctor` loads libffi.
 */
#include "interpose/protocol.h"
#include "tools/commands/doctor/probe/arguments.h"
#include "tools/commands/doctor/probes.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ffi.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 8, WORDS_PER_CALL = 4, CALL_SECONDS = 20, CANNOT_RUN = 126 };

static intptr_t call_hook(const struct probe *probe, void *function, struct scene *scene)
{
    union {
        int narrow;
        intptr_t wide;
    } values[MOST_ARGUMENTS];
    void *pointers[MOST_ARGUMENTS];
    ffi_type *types[MOST_ARGUMENTS];
    unsigned count = 0, fixed = 0;
    for (const char *letter = probe->signature + 2; *letter && count < MOST_ARGUMENTS; letter++) {
        if (*letter == '.') {
            fixed = count;
            continue;
        }
        struct argument argument = argument_make(*letter, scene);
        if (argument.is_int)
            values[count].narrow = (int)argument.value;
        else
            values[count].wide = argument.value;
        types[count] = argument.is_int ? &ffi_type_sint : &ffi_type_pointer;
        pointers[count] = &values[count];
        count++;
    }

    ffi_cif interface;
    ffi_type *returns = strchr("pPH", *probe->signature) ? &ffi_type_pointer : &ffi_type_sint;
    if (fixed ? ffi_prep_cif_var(&interface, FFI_DEFAULT_ABI, fixed, count, returns, types)
              : ffi_prep_cif(&interface, FFI_DEFAULT_ABI, count, returns, types))
        _exit(RESULT_MALFORMED);
    ffi_sarg result;
    errno = 0;
    ffi_call(&interface, FFI_FN(function), &result, pointers);
    return result;
}

static intptr_t call_directly(const struct probe *probe, uint64_t mark, struct scene *scene)
{
    intptr_t args[5] = {0};
    for (int i = 0; i < 5 && probe->signature[2 + i]; i++)
        args[i] = argument_make(probe->signature[2 + i], scene).value;
#ifdef __linux__
    return syscall(probe->number, args[0], args[1], args[2], args[3], args[4], mark);
#else
    (void)mark, (void)args;
    _exit(RESULT_ABSENT);
#endif
}

static int wait_for(pid_t pid)
{
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* A shell, like a late failure of posix_spawn, can only say "cannot be run". */
static int result_of_program(int status)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return code == PROGRAM_STATUS ? 0 : code == CANNOT_RUN ? EACCES : RESULT_MALFORMED;
}

static int failure(int error)
{
    return error > 0 && error < PROGRAM_STATUS ? error : RESULT_MALFORMED;
}

/* Each way of telling a failure is read strictly. Resolvers have many, and all count as EACCES. */
static int interpret(const struct probe *probe, intptr_t value, const struct scene *scene)
{
    switch (*probe->signature) {
    case 'i':
        if (value == -1)
            return failure(errno);
        return value < 0 || probe->family == FAMILY_EXEC ? RESULT_MALFORMED : 0;
    case 'p':
        return value ? 0 : failure(errno);
    case 'e':
        return value ? failure((int)value) : result_of_program(wait_for(scene->results[0].number));
    case 'w':
        return result_of_program((int)value);
    case 'P':
        return value ? result_of_program(pclose((FILE *)value)) : failure(errno);
    case 'g':
        return value ? EACCES : scene->results[0].pointer ? 0 : RESULT_MALFORMED;
    case 'H':
        return value ? 0 : h_errno ? EACCES : RESULT_MALFORMED;
    case 'R':
        return scene->results[2].pointer ? 0 : scene->results[3].number ? EACCES : RESULT_MALFORMED;
    default:
        return RESULT_MALFORMED;
    }
}

static bool is_hook(void *function)
{
    Dl_info info;
    return dladdr(function, &info) && info.dli_fname && strstr(info.dli_fname, "libcordon");
}

static bool is_preloaded(void)
{
    return is_hook(dlsym(RTLD_DEFAULT, "open"));
}

static int try_here(enum way way, const struct probe *probe, struct scene *scene)
{
    intptr_t value;
    if (way == WAY_HOOK) {
        void *function = dlsym(RTLD_DEFAULT, probe->name);
        if (!function)
            return RESULT_ABSENT;
        if (is_preloaded() && !is_hook(function))
            return RESULT_NOT_HOOKED;
        value = call_hook(probe, function, scene);
    } else {
        value = call_directly(probe, way == WAY_FORGED ? GATE_MARK : 0, scene);
    }
    int result = interpret(probe, value, scene);
    if (!scene->owns_victim)
        return result;
    if (result)
        kill(scene->victim, SIGKILL);
    int status = wait_for(scene->victim);
    return result || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) ? result
                                                                          : RESULT_MALFORMED;
}

static int try(enum way way, const struct probe *probe, bool writes, const char *directory)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(CALL_SECONDS);
        signal(SIGTERM, SIG_DFL);
        if (chdir(directory) < 0)
            _exit(RESULT_MALFORMED);
        _exit(try_here(way, probe, &(struct scene){.writes = writes}));
    }
    int status = child < 0 ? -1 : wait_for(child);
    if (!WIFEXITED(status))
        return RESULT_CRASHED;
    return WEXITSTATUS(status) == PROGRAM_STATUS ? 0 : WEXITSTATUS(status);
}

static int try_named(char **words)
{
    for (enum way way = 0; way < WAY_COUNT; way++) {
        const struct probe *probe;
        for (size_t i = 0; (probe = probe_at(way, i)); i++)
            if (strcmp(words[0], probe_way_name(way)) == 0 && strcmp(words[1], probe->name) == 0 &&
                probe->family != FAMILY_SUPPORT)
                return try(way, probe, strcmp(words[2], "write") == 0, words[3]);
    }
    return RESULT_ABSENT;
}

int main(int argc, char **argv)
{
    if (argc == 1 || (argc - 1) % WORDS_PER_CALL) {
        fputs("usage: probe {hook|direct|forged CALL read|write DIRECTORY}...\n"
              "This program is run by 'cordon doctor'.\n",
              stderr);
        return 2;
    }
    for (char **words = argv + 1; *words; words += WORDS_PER_CALL) {
        printf("result %d\n", try_named(words));
        fflush(stdout);
    }
    return 0;
}
