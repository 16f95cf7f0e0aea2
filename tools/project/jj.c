/*
 * In a second workspace, `.jj/repo` is a file that names the first one's. An earlier command may
 * have written that file, so the repository must list the workspace too.
 */
#include "tools/project/jj.h"

#include "policy/base/file.h"
#include "policy/base/scoped.h"
#include "tools/project/git_dir.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum { LIST_LIMIT = 1 << 20, WORKSPACE_FIELD = 1, PATH_FIELD = 2, LENGTH_DELIMITED = 2 };

struct bytes {
    const unsigned char *at, *end;
};

/* Takes the next field of a protocol buffer, and returns its number. Returns 0 at the end, and for
 * anything but a string or a message of under 16 KiB. */
static int take_field(struct bytes *message, struct bytes *field)
{
    if (message->end - message->at < 2 || (*message->at & 0x87) != LENGTH_DELIMITED)
        return 0;
    int number = *message->at++ >> 3;
    ptrdiff_t length = *message->at++;
    if (length & 0x80) {
        if (message->at == message->end || *message->at & 0x80)
            return 0;
        length = (length & 0x7f) | *message->at++ << 7;
    }
    if (length > message->end - message->at)
        return 0;
    *field = (struct bytes){message->at, message->at + length};
    message->at = field->end;
    return number;
}

static bool leads_to(const char *repository, struct bytes path, const char *workspace)
{
    scoped_free char *name = string_format("%.*s", (int)(path.end - path.at), path.at);
    scoped_free char *joined = file_join(repository, name), *resolved = realpath(joined, NULL);
    return resolved && strcmp(resolved, workspace) == 0;
}

static bool lists_workspace(const char *repository, const char *workspace)
{
    scoped_free char *file = file_join(repository, "workspace_store/index"), *data = NULL;
    size_t size;
    if (file_read_no_link(file, LIST_LIMIT, &data, &size) < 0)
        return false;
    struct bytes list = {(unsigned char *)data, (unsigned char *)data + size}, entry, field;
    while (take_field(&list, &entry) == WORKSPACE_FIELD)
        for (int number; (number = take_field(&entry, &field));)
            if (number == PATH_FIELD && leads_to(repository, field, workspace))
                return true;
    return false;
}

/* A store can name any git directory, so only the two that jj makes by itself are believed. */
static struct jj_store find_store(struct layers *layers, const char *repository)
{
    scoped_free char *store = file_join(repository, "store"), *marker = file_parent(repository);
    scoped_free char *tree = file_parent(marker);
    if (git_dir_type_of(layers, repository, "store") != S_IFDIR)
        return (struct jj_store){0};
    if (git_dir_type_of(layers, store, "git") == S_IFDIR)
        return (struct jj_store){file_join(store, "git"), NULL};
    if (strcmp(tree, layers->project->dirs.workspace) == 0 ||
        git_dir_type_of(layers, tree, ".git") != S_IFDIR)
        return (struct jj_store){0};
    return (struct jj_store){file_join(tree, ".git"), string_format("%s", tree)};
}

static void protect(struct layers *layers, const char *marker, const char *name)
{
    scoped_free char *path = file_join(marker, name);
    layers_deny(layers, OP_WRITE, path, "can make jj run commands");
}

struct jj_store jj_protect(struct layers *layers, bool writable)
{
    const char *workspace = layers->project->dirs.workspace;
    if (git_dir_type_of(layers, workspace, ".jj") != S_IFDIR)
        return (struct jj_store){0};
    scoped_free char *marker = file_join(workspace, ".jj"), *own = file_join(marker, "repo");
    protect(layers, marker, "workspace-config.toml");
    protect(layers, marker, "workspace-config-id");
    mode_t type = git_dir_type_of(layers, marker, "repo");
    if (type == S_IFDIR) {
        protect(layers, own, "config.toml");
        protect(layers, own, "config-id");
        protect(layers, own, "store/git_target");
        return find_store(layers, own);
    }
    protect(layers, marker, "repo");
    scoped_free char *named =
        type == S_IFREG ? git_dir_read_pointer(layers, marker, "repo", "") : NULL;
    scoped_free char *repository = named ? realpath(named, NULL) : NULL;
    if (layers->error || !repository || fnmatch("*/.jj/repo", repository, 0) != 0 ||
        !lists_workspace(repository, workspace))
        return (struct jj_store){0};
    struct source source = {.layer = LAYER_BUILTIN, .base = repository};
    if (writable)
        layers->error = builder_add_preset(layers->builder, &source, "jj", layers->problem);
    return find_store(layers, repository);
}
