/* Reads the start of a TLS connection, to learn for which server it is meant. */
#pragma once

#include "interpose/lookup.h"

#include <stdbool.h>
#include <stddef.h>

bool hello_is_tls(const char *bytes, size_t size);

/* The name in a ClientHello, in lower case. False if these bytes hold none. */
bool hello_server_name(const char *bytes, size_t size, char name[HOST_NAME_SIZE]);
