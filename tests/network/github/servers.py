"""Stands in for GitHub and a model's provider, in place of the test network's usual servers.

It notes each request with its credential in DIRECTORY/seen, and serves DIRECTORY/acme.git.

Usage: servers.py DIRECTORY
"""

import base64
import http.server
import os
import ssl
import subprocess
import sys

NAMES = ["github.com", "api.github.com", "api.anthropic.com"]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def credential(self):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            return base64.b64decode(value).decode().partition(":")[2]
        return value or self.headers.get("X-Api-Key", "")

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def run_git(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": os.getcwd(),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=body, env=variables)
        head, _, content = output.partition(b"\r\n\r\n")
        self.reply(200, [line.split(": ", 1) for line in head.decode().splitlines()], content)

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with open("seen", "a") as seen:
            print(self.command, self.headers["Host"] + self.path, self.credential(), file=seen)
        if "dummy" not in self.credential():
            self.reply(401, [("WWW-Authenticate", "Basic")], b"")
        elif self.path.startswith("/acme.git/"):
            self.run_git(body)
        else:
            self.reply(200, [("Content-Type", "application/json")], b'{"login":"test"}')

    do_GET = do_POST = do_DELETE = serve


def main():
    os.chdir(sys.argv[1])
    with open("hosts", "a") as hosts:
        for name, number in zip(NAMES, (10, 20, 53)):
            print(f"192.0.2.{number}", name, file=hosts)
    make_certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "subjectAltName=" + ",".join("DNS:" + name for name in NAMES)
    files = ["-addext", names, "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(make_certificate.split() + files, stderr=subprocess.DEVNULL, check=True)
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", "acme.git"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate.pem", "key.pem")
    server = http.server.ThreadingHTTPServer(("0.0.0.0", 443), Handler, bind_and_activate=False)
    server.socket.bind(server.server_address)
    server.server_activate()
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    open("ready", "w").close()
    server.serve_forever()


main()
