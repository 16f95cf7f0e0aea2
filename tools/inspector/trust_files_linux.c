/* Makes the files through which clients trust the proxy's authority, and the variables for them. */
#include "tools/inspector/trust_files.h"

#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "tools/inspector/roots.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>

static const char *const names[TRUST_FILES] = {[TRUST_BUNDLE] = "ca-bundle.pem",
                                               [TRUST_EXTRA] = "ca-extra.pem",
                                               [TRUST_JAVA] = "ca-bundle.jks"};

static void name_files(struct trust_files *files, const char *directory, char *const *envp)
{
    char **next = files->variables;
    for (const char *const *name = roots_bundle_variables; *name; name++)
        *next++ = string_format("%s=%s/%s", *name, directory, names[TRUST_BUNDLE]);
    *next++ = string_format(ROOTS_NODE_VARIABLE "=%s/%s", directory, names[TRUST_EXTRA]);
    /* The user's options come last, so that a key store of their own still counts. */
    const char *options = roots_variable(envp, "JAVA_TOOL_OPTIONS");
    const char *quote = strchr(directory, '"') ? "'" : strpbrk(directory, " \t\n'") ? "\"" : "";
    *next = string_format("JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=%s%s/%s%s%s%s", quote,
                          directory, names[TRUST_JAVA], quote, options ? " " : "",
                          options ? options : "");
}

int trust_files_create(struct trust_files *files, const char *directory, char *const *envp)
{
    *files = (struct trust_files){.fds = {-1, -1, -1}, .leased = true};
    if ((files->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return -errno;
    flock(files->directory, LOCK_SH);
    for (int i = 0; i < TRUST_FILES; i++) {
        files->fds[i] =
            openat(files->directory, names[i], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
        if (files->fds[i] < 0)
            return -errno;
        files->leased &= fcntl(files->fds[i], F_SETLEASE, F_WRLCK) == 0;
        fcntl(files->fds[i], F_SETOWN, 0);
    }
    name_files(files, directory, envp);
    return 0;
}

void trust_files_close(struct trust_files *files)
{
    scoped_close(&files->directory);
    for (int i = 0; i < TRUST_FILES; i++)
        scoped_close(&files->fds[i]);
    for (char **variable = files->variables; *variable; variable++)
        free(*variable);
}

void trust_files_await_reader(const struct trust_files *files)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGIO);
    for (int i = 0; i < TRUST_FILES; i++)
        fcntl(files->fds[i], F_SETOWN, getpid());
    for (;; sigwaitinfo(&wanted, NULL))
        for (int i = 0; i < TRUST_FILES; i++)
            if (fcntl(files->fds[i], F_GETLEASE) != F_WRLCK)
                return;
}

int trust_files_fill(const struct trust_files *files, struct wire_reader *contents)
{
    int error = 0;
    for (int i = 0; i < TRUST_FILES && !error; i++) {
        size_t size = 0;
        const void *bytes = wire_bytes(contents, &size);
        if (contents->failed)
            return -EBADMSG;
        error = (int)or_errno(lseek(files->fds[i], 0, SEEK_SET)) ?: file_write_fd(files->fds[i], bytes, size)
                ?: (int)or_errno(ftruncate(files->fds[i], (off_t)size));
    }
    return error;
}

void trust_files_end_leases(const struct trust_files *files)
{
    for (int i = 0; i < TRUST_FILES; i++)
        fcntl(files->fds[i], F_SETLEASE, F_UNLCK);
}
