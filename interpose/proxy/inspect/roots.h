/* The certificates that servers and clients trust. Add them all before there is any thread. */
#pragma once

#include "interpose/proxy/keeper_protocol.h"
#include "policy/base/buffer.h"

#include <openssl/x509.h>

/* Takes the certificates from PEM text, and nothing else: a user's file may hold a key too. */
void roots_add(enum roots_kind kind, const char *text, size_t size);
void roots_add_authority(X509 *certificate);

void roots_write(enum trust_file file, struct buffer *contents);

/* Makes a store trust ROOTS_UPSTREAM. */
void roots_attach(X509_STORE *store);
