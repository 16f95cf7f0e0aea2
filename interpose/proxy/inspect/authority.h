/* The run's certificate authority. Its key exists only in this process's memory. */
#pragma once

#include <openssl/x509.h>
#include <stdbool.h>

/* Before there is any thread. Returns its certificate, or NULL. */
X509 *authority_create(void);

/* The key that all of its servers' certificates are for. */
EVP_PKEY *authority_server_key(void);

/* A certificate for a name or an address, which the caller frees, or NULL. Thread-safe. */
X509 *authority_issue(const char *host);
