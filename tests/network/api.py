"""The remote host, for tests of secrets and [http] rules: services that want a dummy token.

Each request is noted in DIRECTORY/seen as "METHOD HOST PATH CREDENTIAL", and then its headers.
The certificate leads to DIRECTORY/authority.pem. It does not name wrong.test, and
untrusted.test signs its own.

Usage: api.py DIRECTORY
"""

import base64
import gzip
import hashlib
import json
import os
import socketserver
import ssl
import subprocess
import threading
import time

import servers
from servers import DIRECTORY, note

TOKEN = "ghp_dummy0value0for0tests0only0123456789"
servers.ADDRESSES.update(
    {"api.test": "192.0.2.10", "alias.test": "192.0.2.10"}
    | {f"{name}.test": "192.0.2.20" for name in ("other", "wrong", "untrusted")}
    | {"six.test": "2001:db8::10"}
)


class Api(servers.Web):
    previous = b""

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def credential(self):
        given = self.headers["Authorization"] or self.headers["X-Api-Key"] or "-"
        scheme, _, encoded = given.partition(" ")
        return base64.b64decode(encoded).decode() if scheme == "Basic" else given

    def answer(self, body, status=200, fields=(), reason=None):
        self.send_response(status, reason)
        for field in (*fields, ("Content-Length", len(body))):
            self.send_header(*field)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def answer_in_chunks(self, chunks):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def events(self):
        yield b"data: first\n\n"
        while not os.path.exists(f"{DIRECTORY}/hurry"):
            time.sleep(0.02)
        yield b"data: second\n\n"

    def git(self, body):
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": DIRECTORY,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
        }
        note("framing", self.headers["Transfer-Encoding"], len(body))
        done = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True)
        head, _, reply = done.stdout.partition(b"\r\n\r\n")
        self.answer(reply, fields=[line.split(": ") for line in head.decode().split("\r\n")])

    def serve(self):
        body = self.read_body()
        note(self.command, self.headers["Host"], self.path, self.credential())
        note("with", self.headers.items(), body[:100])
        path = self.path.partition("?")[0]
        echo = f"{self.headers}{self.credential()}\n".encode() + body
        if path == "/echo":
            Api.previous = echo
            self.answer(echo, fields=[("X-Echo", self.credential())], reason=self.credential())
        elif path == "/echo/chunks":
            self.answer_in_chunks(echo[at : at + 3] for at in range(0, len(echo), 3))
        elif path == "/echo/unframed":
            self.close_connection = True
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + self.credential().encode())
        elif path == "/echo/later":
            self.answer(TOKEN.encode())
        elif path == "/echo/compressed" and "gzip" in self.headers.get("Accept-Encoding", "gzip"):
            self.answer(gzip.compress(echo), fields=[("Content-Encoding", "gzip")])
        elif path == "/echo/compressed":
            self.answer(echo)
        elif path == "/echo/previous":
            self.answer(Api.previous)
        elif path == "/open":
            self.answer(b"hello\n")
        elif path == "/last":
            self.close_connection = True
            self.answer(b"hello\n")
        elif path == "/redirect":
            self.answer(b"", 302, [("Location", "https://other.test/open")])
        elif path == "/upgrade" and self.headers["Upgrade"]:
            self.close_connection = True
            self.answer(b"", 101, [("Upgrade", self.headers["Upgrade"]), ("Connection", "Upgrade")])
            self.wfile.write(self.rfile.readline())
        elif TOKEN not in self.credential():
            self.answer(b"who?\n", 401, [("WWW-Authenticate", 'Basic realm="test"')])
        elif path.startswith("/repo.git/"):
            self.git(body)
        elif path == "/events":
            self.answer_in_chunks(self.events())
        elif path == "/digest":
            self.answer(hashlib.sha256(body).hexdigest().encode())
        elif path.startswith("/files/"):
            with open(DIRECTORY + path, "rb") as file:
                self.answer(file.read())
        elif path == "/@acme%2fthing":
            self.answer(json.dumps({"name": "@acme/thing", "dist-tags": {"latest": "1.2.3"},
                                    "versions": {"1.2.3": {"version": "1.2.3"}}}).encode())
        elif path == "/simple/thing/":
            link = b'<!DOCTYPE html><a href="/files/thing-1.2.3-py3-none-any.whl">thing</a>'
            self.answer(link, fields=[("Content-Type", "text/html")])
        else:
            self.answer(b"welcome\n")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_TRACE = serve


class Greeter(socketserver.StreamRequestHandler):
    def handle(self):
        ssh = self.request.getsockname()[1] == 22
        self.wfile.write(b"SSH-2.0-test\r\n" if ssh else b"220 test\r\n")
        self.wfile.write(self.rfile.readline())


def certify(file, names, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{file}.key"]
    leaf = ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"] if names else []
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={file}", "-out", f"{file}.pem"]
    subprocess.run([*command, *leaf, *options], check=True, capture_output=True)


def serving(file, *chain):
    with open(f"{file}.pem", "a") as certificates:
        certificates.writelines(open(f"{issuer}.pem").read() for issuer in chain)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{file}.pem", f"{file}.key")
    return context


def main():
    os.chdir(DIRECTORY)
    signs = ["-addext", "keyUsage=keyCertSign"]
    names = "DNS:api.test,DNS:alias.test,DNS:other.test,DNS:six.test,IP:192.0.2.10"
    certify("authority", None, *signs)
    certify("intermediate", None, *signs, "-CA", "authority.pem", "-CAkey", "authority.key")
    certify("good", names, "-CA", "intermediate.pem", "-CAkey", "intermediate.key")
    certify("untrusted", "DNS:untrusted.test")
    tls, untrusted = serving("good", "intermediate"), serving("untrusted")

    def choose_certificate(connection, name, _):
        if name == "untrusted.test":
            connection.context = untrusted

    tls.sni_callback = choose_certificate
    secure = servers.Streams(("::", 443), Api)
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    handlers = {80: Api, 22: Greeter, 25: Greeter, 3128: servers.CompanyProxy}
    running = [secure] + [servers.Streams(("::", port), handler) for port, handler in handlers.items()]
    running.append(socketserver.ThreadingUDPServer(("192.0.2.53", 53), servers.Names))
    for server in running:
        threading.Thread(target=server.serve_forever).start()
    open("ready", "w").close()


if __name__ == "__main__":
    main()
