/* Puts TLS on the proxy's streams. */
#include "interpose/proxy/inspect/tls.h"

#include "interpose/gateway/tcp.h"
#include "interpose/proxy/inspect/authority.h"
#include "interpose/proxy/inspect/roots.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

#define HANDSHAKE_MILLISECONDS 120000

const char tls_other_protocol[] = "no protocol in common";

static const unsigned char protocols[] = "\x08http/1.1\x08http/1.0";
static SSL_CTX *accepting, *connecting;

/* Records are read ahead, and gathered for sending, so that one system call moves several. That
 * saves about a fifth of the processor time of a download. */
struct session {
    SSL *ssl;
    int fd;
    bool pending;   /* the last read stopped before the socket was found empty */
    bool encrypted; /* the bytes of a send that is to be repeated are records already */
    size_t flushed; /* how much of those records has been sent */
};

/* Turns OpenSSL's result into that of a system call. */
static ssize_t result_of(SSL *ssl, int result)
{
    if (result > 0)
        return result;
    int error = SSL_get_error(ssl, result);
    ERR_clear_error();
    errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return error == SSL_ERROR_ZERO_RETURN ? 0 : -1;
}

static ssize_t tls_recv(void *context, char *bytes, size_t size)
{
    struct session *session = context;
    size_t done = 0;
    ssize_t got = 0;
    while (done < size && (got = result_of(session->ssl, SSL_read(session->ssl, bytes + done,
                                                                  (int)(size - done)))) > 0)
        done += got;
    session->pending = done > 0 && (got >= 0 || errno != EAGAIN);
    return done > 0 ? (ssize_t)done : got;
}

static bool tls_pending(const void *context)
{
    return ((const struct session *)context)->pending;
}

static bool flush(struct session *session)
{
    char *records;
    size_t size = BIO_get_mem_data(SSL_get_wbio(session->ssl), &records);
    for (ssize_t sent; session->flushed < size; session->flushed += sent)
        if ((sent = send(session->fd, records + session->flushed, size - session->flushed,
                         MSG_NOSIGNAL)) < 0)
            return false;
    session->flushed = 0;
    return BIO_reset(SSL_get_wbio(session->ssl)) > 0;
}

static ssize_t tls_send(void *context, const char *bytes, size_t size)
{
    struct session *session = context;
    if (!session->encrypted &&
        result_of(session->ssl, SSL_write(session->ssl, bytes, (int)size)) <= 0) {
        errno = EPIPE;
        return -1;
    }
    session->encrypted = !flush(session);
    return session->encrypted ? -1 : (ssize_t)size;
}

static void tls_shutdown(void *context)
{
    struct session *session = context;
    if (!(SSL_get_shutdown(session->ssl) & SSL_SENT_SHUTDOWN))
        SSL_shutdown(session->ssl);
    ERR_clear_error();
    flush(session);
}

static void tls_close(void *context)
{
    struct session *session = context;
    SSL_free(session->ssl);
    free(session);
}

static const struct transport transport = {tls_recv, tls_pending, tls_send, tls_shutdown,
                                           tls_close};

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned size, void *context)
{
    (void)ssl, (void)context;
    int result = SSL_select_next_proto((unsigned char **)chosen, length, protocols,
                                       sizeof protocols - 1, offered, size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        return NULL;
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* Many servers close without saying so, and HTTP's framing shows whether a message is whole. */
    SSL_CTX_set_options(context,
                        SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_default_read_buffer_len(context, 2L * STREAM_BUFFER_SIZE);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    return context;
}

bool tls_prepare(void)
{
    accepting = new_context(TLS_server_method());
    connecting = new_context(TLS_client_method());
    if (!accepting || !connecting)
        return false;
    /* This side never leaves the machine, so it takes the cheapest cipher that the client has. */
    SSL_CTX_set_ciphersuites(
        accepting, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_options(accepting, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_num_tickets(accepting, 0);
    SSL_CTX_set_alpn_select_cb(accepting, choose_protocol, NULL);
    SSL_CTX_set_verify(connecting, SSL_VERIFY_PEER, NULL);
    roots_attach(SSL_CTX_get_cert_store(connecting));
    return SSL_CTX_set_alpn_protos(connecting, protocols, 1 + protocols[0]) == 0;
}

static const char *cause_of_failure(SSL *ssl)
{
    unsigned long error = ERR_peek_error();
    const char *reason = ERR_reason_error_string(error);
    ERR_clear_error();
    if (ssl && SSL_get_verify_result(ssl) != X509_V_OK)
        return X509_verify_cert_error_string(SSL_get_verify_result(ssl));
    if (ERR_GET_REASON(error) == SSL_R_NO_APPLICATION_PROTOCOL)
        return tls_other_protocol;
    return reason ? reason : "the connection was closed";
}

static bool attach(SSL *ssl, struct stream *stream)
{
    struct session *session = SSL_set_rfd(ssl, stream->fd) ? malloc(sizeof *session) : NULL;
    BIO *records = session ? BIO_new(BIO_s_mem()) : NULL;
    if (!records) {
        free(session);
        return false;
    }
    SSL_set0_wbio(ssl, records);
    SSL_set_read_ahead(ssl, 1);
    *session = (struct session){.ssl = ssl, .fd = stream->fd};
    stream->start = stream->cleared = stream->end = 0;
    stream->transport = &transport;
    stream->session = session;
    return true;
}

/* On success the stream owns `ssl`. Input is first taken from what the stream has read already. */
static const char *shake_hands(SSL *ssl, struct stream *stream, int client)
{
    BIO *early = BIO_new_mem_buf(stream->data + stream->start, (int)(stream->end - stream->start));
    if (!early || !SSL_set_wfd(ssl, stream->fd)) {
        BIO_free(early);
        return "out of memory";
    }
    BIO_set_mem_eof_return(early, -1);
    SSL_set0_rbio(ssl, early);
    for (int result; (result = SSL_do_handshake(ssl)) != 1;) {
        int error = SSL_get_error(ssl, result);
        if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
            return cause_of_failure(ssl);
        if (error == SSL_ERROR_WANT_READ && !SSL_set_rfd(ssl, stream->fd))
            return "out of memory";
        if (tcp_await(stream->fd, error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT,
                      HANDSHAKE_MILLISECONDS, client) < 0)
            return "no answer";
    }
    return attach(ssl, stream) ? NULL : "out of memory";
}

static const char *finish(SSL *ssl, bool ready, struct stream *stream, int client)
{
    const char *cause = ready ? shake_hands(ssl, stream, client) : cause_of_failure(NULL);
    if (cause)
        SSL_free(ssl);
    return cause;
}

const char *tls_accept(struct stream *client, const char *host)
{
    SSL *ssl = SSL_new(accepting);
    X509 *certificate = authority_issue(host);
    bool ready = ssl && certificate &&
                 SSL_use_cert_and_key(ssl, certificate, authority_server_key(), NULL, 1);
    X509_free(certificate);
    if (ready)
        SSL_set_accept_state(ssl);
    return finish(ssl, ready, client, -1);
}

const char *tls_connect(struct stream *server, const char *host, int client)
{
    SSL *ssl = SSL_new(connecting);
    bool numeric = address_from_text(host, &(union inet_address){0});
    bool ready = ssl && (numeric ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host)
                                 : SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host));
    if (ready) {
        SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        SSL_set_connect_state(ssl);
    }
    return finish(ssl, ready, server, client);
}
