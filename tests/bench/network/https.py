"""An HTTPS server on loopback, for the benchmark. It prints its port. /large is 512 MiB.

Usage: https.py CERTIFICATE KEY
"""

import http.server
import ssl
import sys

BLOCK = bytes(range(256)) * 4096


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        blocks = 512 if self.path == "/large" else 0
        self.send_response(200)
        self.send_header("Content-Length", blocks * len(BLOCK))
        self.end_headers()
        for _ in range(blocks):
            self.wfile.write(BLOCK)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(*sys.argv[1:])
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
