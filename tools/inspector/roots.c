/* Finds the certificates that the user's own tools trust. */
#include "tools/inspector/roots.h"

#include "policy/base/file.h"
#include "policy/base/memory.h"
#include "policy/base/scoped.h"
#include "tools/project/untrusted_path.h"

#include <fnmatch.h>
#include <string.h>

#define FILE_LIMIT (4 << 20)

extern char **environ;

const char *const roots_bundle_variables[] = {
    "SSL_CERT_FILE", "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
    "PIP_CERT",      "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",  NULL,
};

/* Of Debian and Arch, Fedora, openSUSE, and Alpine. */
static const char *const system_files[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
};

struct search {
    const struct policy *policy;
    const struct observer *observer;
    struct buffer *texts;
    struct buffer seen; /* paths, each between NULs */
};

const char *roots_variable(char *const *envp, const char *name)
{
    size_t length = strlen(name);
    for (; *envp; envp++)
        if (strncmp(*envp, name, length) == 0 && (*envp)[length] == '=')
            return (*envp)[length + 1] ? *envp + length + 1 : NULL;
    return NULL;
}

/* Whoever can add a root can pose as a secret's host. */
static struct buffer *text_for(const struct search *search, const char *path)
{
    bool planted = untrusted_path_may_be_planted(search->policy, path);
    return &search->texts[planted ? ROOTS_CLIENT : ROOTS_UPSTREAM];
}

static int add_text(struct buffer *text, const char *path)
{
    scoped_free char *data = NULL;
    size_t size = 0;
    int error = file_read(path, FILE_LIMIT, &data, &size);
    if (!error) {
        buffer_add(text, data, size);
        buffer_add(text, "\n", 1);
    }
    return error;
}

static bool is_new(struct search *search, const char *path)
{
    size_t offset = buffer_add(&search->seen, "", 1), length = strlen(path) + 2;
    buffer_add(&search->seen, path, length - 1);
    return search->seen.failed ||
           !memmem(search->seen.data, offset, search->seen.data + offset, length);
}

static void add_file(struct search *search, const char *variable, const char *path)
{
    if (!path || !is_new(search, path))
        return;
    int error = add_text(text_for(search, path), path);
    if (!error)
        return;
    scoped_free char *text = string_format(
        "cannot read %s, which $%s names: %s. Its certificates are not trusted in this run", path,
        variable, file_error(error));
    search->observer->notice(search->observer->context, text);
}

/* OpenSSL looks only at the names that `openssl rehash` makes. */
static void add_directories(struct search *search, const char *list)
{
    scoped_free char *copy = string_format("%s", list ? list : "");
    for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));) {
        scoped_dir DIR *dir = is_new(search, directory) ? opendir(directory) : NULL;
        for (const struct dirent *entry; dir && (entry = readdir(dir));) {
            scoped_free char *path = file_join(directory, entry->d_name);
            if (fnmatch("????????.[0-9]", entry->d_name, 0) == 0)
                add_text(text_for(search, path), path);
        }
    }
}

static void add_named(struct search *search, char *const *envp)
{
    for (const char *const *name = roots_bundle_variables; *name; name++)
        add_file(search, *name, roots_variable(envp, *name));
    add_file(search, ROOTS_NODE_VARIABLE, roots_variable(envp, ROOTS_NODE_VARIABLE));
    add_directories(search, roots_variable(envp, "SSL_CERT_DIR"));
}

void roots_read(const struct policy *policy, char *const *envp, const struct observer *observer,
                struct buffer texts[ROOTS_KINDS])
{
    struct search search = {.policy = policy, .observer = observer, .texts = texts};
    for (size_t i = 0; i < COUNT(system_files); i++)
        if (add_text(&texts[ROOTS_UPSTREAM], system_files[i]) == 0 &&
            is_new(&search, system_files[i]))
            break;
    add_named(&search, environ);
    add_named(&search, envp);
    const char *extra = roots_variable(envp, ROOTS_NODE_VARIABLE);
    if (extra)
        add_text(&texts[ROOTS_NODE], extra);
    free(search.seen.data);
}
