/* Turns bytes from a process that may be hostile back into requests and their parts. */
#include "interpose/wire/wire.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const void *take(struct wire_reader *reader, uint64_t size)
{
    if (reader->failed || size > reader->left) {
        reader->failed = true;
        return NULL;
    }
    const char *bytes = reader->at;
    reader->at += size;
    reader->left -= size;
    return bytes;
}

uint64_t wire_number(struct wire_reader *reader)
{
    uint64_t number = 0;
    const void *bytes = take(reader, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

const void *wire_bytes(struct wire_reader *reader, size_t *size)
{
    uint64_t length = wire_number(reader);
    const void *bytes = take(reader, length);
    *size = bytes ? length : 0;
    return *size > 0 ? bytes : NULL;
}

const char *wire_optional_string(struct wire_reader *reader)
{
    size_t size;
    const char *string = wire_bytes(reader, &size);
    if (!string || memchr(string, '\0', size) == string + size - 1)
        return string;
    reader->failed = true;
    return NULL;
}

const char *wire_string(struct wire_reader *reader)
{
    const char *string = wire_optional_string(reader);
    reader->failed |= !string;
    return string ? string : "";
}

const char **wire_list(struct wire_reader *reader)
{
    uint64_t count = wire_number(reader);
    const char **list = NULL;
    if (count <= reader->left / sizeof count)
        list = calloc(count + 1, sizeof *list);
    reader->failed |= !list;
    for (size_t i = 0; list && i < count; i++)
        list[i] = wire_string(reader);
    return list;
}

static void read_endpoint(struct wire_reader *reader, struct endpoint *endpoint)
{
    endpoint->unix_path = wire_optional_string(reader);
    endpoint->name = wire_optional_string(reader);
    size_t size;
    const void *address = wire_bytes(reader, &size);
    endpoint->has_address = address && size == sizeof endpoint->address;
    if (endpoint->has_address)
        memcpy(endpoint->address, address, size);
    endpoint->own_address = wire_number(reader);
    endpoint->port = wire_number(reader);
    endpoint->any_port = wire_number(reader);
    endpoint->udp = wire_number(reader);
}

static bool is_path(const char *path)
{
    return path && path[0] == '/' && strlen(path) < PATH_MAX;
}

bool wire_request_is_complete(const struct request *request)
{
    const struct endpoint *endpoint = &request->endpoint;
    switch (request->op) {
    case OP_READ:
    case OP_WRITE:
    case OP_DELETE:
        return is_path(request->path);
    case OP_EXEC:
        return request->argv && (is_path(request->path) || (!request->path && request->argv[0]));
    case OP_CONNECT:
    case OP_LISTEN:
        if (endpoint->unix_path)
            return endpoint->unix_path[0] == '@' || is_path(endpoint->unix_path);
        return endpoint->name || endpoint->has_address;
    default:
        return false;
    }
}

void *wire_request_fields(struct wire_reader *reader, struct request *request)
{
    uint64_t op = wire_number(reader);
    *request = (struct request){.op = op < OP_UNDO ? (enum op)op : OP_COUNT};
    request->path = wire_optional_string(reader);
    request->makes_directory = wire_number(reader);
    request->makes_symlink = wire_number(reader);
    request->invoked = wire_optional_string(reader);
    const char **argv = wire_list(reader);
    request->argv = request->op == OP_EXEC ? argv : NULL;
    read_endpoint(reader, &request->endpoint);
    reader->failed |= request->op == OP_COUNT;
    return argv;
}

void *wire_request(struct wire_reader *reader, struct request *request)
{
    void *storage = wire_request_fields(reader, request);
    reader->failed |= !wire_request_is_complete(request);
    return storage;
}
