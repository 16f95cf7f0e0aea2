/* The run's certificate authority. */
#include "interpose/proxy/inspect/authority.h"

#include "interpose/system/address.h"
#include "policy/base/hash.h"
#include "policy/base/scoped.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <string.h>

#define DAY (24L * 60 * 60)
#define VALID_DAYS                                                                \
    30 /* a session's servers may run for weeks; the key ends with the run anyway \
        */

static EVP_PKEY *authority_key, *server_key;
static X509 *authority;

static pthread_mutex_t issued_lock = PTHREAD_MUTEX_INITIALIZER;
static struct issued {
    char host[HOST_NAME_SIZE];
    X509 *certificate;
} issued[64];

static bool extend(X509 *certificate, int kind, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, authority ? authority : certificate, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, kind, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

/* What both kinds have. Strict clients, such as Python 3.13, want the key identifiers. */
static bool describe(X509 *certificate, EVP_PKEY *key, const char *title)
{
    uint64_t serial;
    char name[64];
    X509_NAME *subject = X509_get_subject_name(certificate);
    if (RAND_bytes((unsigned char *)&serial, sizeof serial) != 1)
        return false;
    snprintf(name, sizeof name, "%s %08x", title, (unsigned)serial);
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1 | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_DAYS * DAY) &&
           X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (unsigned char *)name, -1, -1,
                                      0) &&
           X509_set_issuer_name(certificate,
                                authority ? X509_get_subject_name(authority) : subject) &&
           X509_set_pubkey(certificate, key) &&
           extend(certificate, NID_subject_key_identifier, "hash") &&
           extend(certificate, NID_authority_key_identifier, "keyid:always");
}

X509 *authority_create(void)
{
    X509 *certificate = X509_new();
    authority_key = EVP_EC_gen("P-256");
    server_key = EVP_EC_gen("P-256");
    if (certificate && authority_key && server_key &&
        describe(certificate, authority_key, "Cordon sandbox authority") &&
        extend(certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
        extend(certificate, NID_key_usage, "critical,keyCertSign,cRLSign") &&
        X509_sign(certificate, authority_key, EVP_sha256()))
        authority = certificate;
    else
        X509_free(certificate);
    return authority;
}

EVP_PKEY *authority_server_key(void)
{
    return server_key;
}

/* The gateway has accepted the host, so it holds nothing that OpenSSL would read as syntax. */
static X509 *issue(const char *host)
{
    char names[HOST_NAME_SIZE + 8];
    bool numeric = address_from_text(host, &(union inet_address){0});
    snprintf(names, sizeof names, "%s:%s", numeric ? "IP" : "DNS", host);
    X509 *certificate = X509_new();
    if (certificate && describe(certificate, server_key, "Cordon sandbox proxy") &&
        extend(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
        extend(certificate, NID_key_usage, "critical,digitalSignature") &&
        extend(certificate, NID_ext_key_usage, "serverAuth") &&
        extend(certificate, NID_subject_alt_name, names) &&
        X509_sign(certificate, authority_key, EVP_sha256()))
        return certificate;
    X509_free(certificate);
    return NULL;
}

X509 *authority_issue(const char *host)
{
    struct issued *slot = &issued[hash_string(host) % COUNT(issued)];
    pthread_mutex_lock(&issued_lock);
    if (!slot->certificate || strcmp(slot->host, host) != 0) {
        X509_free(slot->certificate);
        slot->certificate = issue(host);
        snprintf(slot->host, sizeof slot->host, "%s", host);
    }
    X509 *certificate =
        slot->certificate && X509_up_ref(slot->certificate) ? slot->certificate : NULL;
    pthread_mutex_unlock(&issued_lock);
    return certificate;
}
