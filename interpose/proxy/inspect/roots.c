/* The certificates that servers and clients trust, kept as DER. */
#include "interpose/proxy/inspect/roots.h"

#include "policy/base/scoped.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <string.h>

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"
#define TEXT_LIMIT 65536 /* of one certificate */
#define ALL_KINDS ((1U << ROOTS_KINDS) - 1)

struct root {
    struct root *next;
    unsigned kinds; /* bits */
    bool in_store;
    size_t size;
    unsigned char der[];
};

static struct root *roots;
static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;

/* Several variables often name one file. */
static void add(unsigned kinds, const void *der, size_t size)
{
    struct root **link = &roots;
    while (*link && ((*link)->size != size || memcmp((*link)->der, der, size) != 0))
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link + size))) {
        (*link)->size = size;
        memcpy((*link)->der, der, size);
    }
    if (*link)
        (*link)->kinds |= kinds;
}

/* One malformed certificate would make some clients reject the whole bundle. */
static bool is_one_sequence(const unsigned char *der, long size)
{
    const unsigned char *contents = der;
    long length;
    int tag, class;
    return ASN1_get_object(&contents, &length, &tag, &class, size) == V_ASN1_CONSTRUCTED &&
           tag == V_ASN1_SEQUENCE && contents + length == der + size;
}

static void add_encoded(enum roots_kind kind, const char *text, size_t length)
{
    static unsigned char der[TEXT_LIMIT];
    EVP_ENCODE_CTX *decoder = length <= TEXT_LIMIT ? EVP_ENCODE_CTX_new() : NULL;
    int size = 0, rest = 0;
    if (!decoder)
        return;
    EVP_DecodeInit(decoder);
    if (EVP_DecodeUpdate(decoder, der, &size, (const unsigned char *)text, (int)length) >= 0 &&
        EVP_DecodeFinal(decoder, der + size, &rest) == 1 && is_one_sequence(der, size + rest))
        add(1U << kind, der, size + rest);
    EVP_ENCODE_CTX_free(decoder);
}

void roots_add(enum roots_kind kind, const char *text, size_t size)
{
    const char *limit = text + size, *end;
    while (text < limit && (text = memmem(text, limit - text, BEGIN, strlen(BEGIN)))) {
        text += strlen(BEGIN);
        end = memchr(text, '-', limit - text);
        if (end)
            add_encoded(kind, text, end - text);
    }
}

void roots_add_authority(X509 *certificate)
{
    unsigned char *der = NULL;
    int size = i2d_X509(certificate, &der);
    if (size > 0)
        add(ALL_KINDS & ~(1U << ROOTS_UPSTREAM), der, size);
    OPENSSL_free(der);
}

static void write_pem(struct buffer *contents, const struct root *root)
{
    enum { LINE_BYTES = 48 };
    buffer_add(contents, BEGIN "\n", strlen(BEGIN "\n"));
    for (size_t at = 0; at < root->size; at += LINE_BYTES) {
        unsigned char line[LINE_BYTES / 3 * 4 + 1];
        size_t left = root->size - at;
        int length =
            EVP_EncodeBlock(line, root->der + at, left < LINE_BYTES ? (int)left : LINE_BYTES);
        line[length] = '\n';
        buffer_add(contents, line, length + 1);
    }
    buffer_add(contents, END "\n", strlen(END "\n"));
}

static void write_big_endian(struct buffer *contents, uint64_t number, int width)
{
    while (width-- > 0)
        buffer_add(contents, &(unsigned char){number >> 8 * width & 0xff}, 1);
}

static void write_java_string(struct buffer *contents, const char *string)
{
    write_big_endian(contents, strlen(string), 2);
    buffer_add(contents, string, strlen(string));
}

/* JKS, which every Java reads without a password. Its digest is for the customary one. */
static void write_key_store(struct buffer *contents)
{
    enum { VERSION = 2, TRUSTED_CERTIFICATE = 2 };
    static const char salted_password[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
    size_t count = 0;
    for (const struct root *root = roots; root; root = root->next)
        count++;
    write_big_endian(contents, 0xfeedfeed, 4);
    write_big_endian(contents, VERSION, 4);
    write_big_endian(contents, count, 4);
    for (const struct root *root = roots; root; root = root->next) {
        char alias[32];
        snprintf(alias, sizeof alias, "root-%zu", count--);
        write_big_endian(contents, TRUSTED_CERTIFICATE, 4);
        write_java_string(contents, alias);
        write_big_endian(contents, 0, 8); /* when it was added */
        write_java_string(contents, "X.509");
        write_big_endian(contents, root->size, 4);
        buffer_add(contents, root->der, root->size);
    }
    unsigned char digest[SHA_DIGEST_LENGTH] = {0};
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    if (hash && EVP_DigestInit(hash, EVP_sha1()) &&
        EVP_DigestUpdate(hash, salted_password, sizeof salted_password - 1) &&
        EVP_DigestUpdate(hash, contents->data, contents->size))
        EVP_DigestFinal(hash, digest, NULL);
    EVP_MD_CTX_free(hash);
    buffer_add(contents, digest, sizeof digest);
}

void roots_write(enum trust_file file, struct buffer *contents)
{
    if (file == TRUST_JAVA) {
        write_key_store(contents);
        return;
    }
    for (const struct root *root = roots; root; root = root->next)
        if (file == TRUST_BUNDLE || root->kinds & 1U << ROOTS_NODE)
            write_pem(contents, root);
}

/* OpenSSL 3.0 takes some 50 ms to parse a system's roots, so only those that hold the issuer's name
 * are parsed. RFC 5280 (4.1.2.6) has the name encoded alike in both certificates. */
static int find_issuer(X509 **issuer, X509_STORE_CTX *context, X509 *certificate)
{
    const unsigned char *name;
    size_t length;
    if (!X509_NAME_get0_der(X509_get_issuer_name(certificate), &name, &length))
        return -1;
    pthread_mutex_lock(&store_lock);
    for (struct root *root = roots; root; root = root->next) {
        if (root->in_store || !(root->kinds & 1U << ROOTS_UPSTREAM) ||
            !memmem(root->der, root->size, name, length))
            continue;
        X509 *parsed = d2i_X509(NULL, &(const unsigned char *){root->der}, (long)root->size);
        root->in_store = !parsed || X509_STORE_add_cert(X509_STORE_CTX_get0_store(context), parsed);
        X509_free(parsed);
    }
    pthread_mutex_unlock(&store_lock);
    return X509_STORE_CTX_get1_issuer(issuer, context, certificate);
}

void roots_attach(X509_STORE *store)
{
    X509_STORE_set_get_issuer(store, find_issuer);
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN); /* as curl and Go do */
}
