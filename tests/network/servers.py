"""The servers of the test network's remote host. Each notes what reaches it in DIRECTORY/seen.

Usage: servers.py DIRECTORY
"""

import http.server
import os
import select
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
import time
import urllib.parse

DIRECTORY = sys.argv[1]
ADDRESSES = {
    "allowed.test": "192.0.2.10",
    "www.allowed.test": "192.0.2.10",
    "slow.allowed.test": "192.0.2.10",
    "six.allowed.test": "2001:db8::10",
    "loopback.allowed.test": "127.0.0.1",
    "own.allowed.test": "192.0.2.1",
    "link.allowed.test": "169.254.7.7",
    "denied.test": "192.0.2.20",
}


def note(*words):
    with open(f"{DIRECTORY}/seen", "a") as seen:
        seen.write(" ".join(map(str, words)) + "\n")


def unmapped(address):
    return address.removeprefix("::ffff:")


class Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, server = self.request
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, kind = ".".join(labels).lower(), query[at + 2]
        note("dns", name)
        while name.startswith("slow.") and not os.path.exists(f"{DIRECTORY}/hurry"):
            time.sleep(0.02)
        address, answer = ADDRESSES.get(name, ""), b""
        if address and kind == (28 if ":" in address else 1):
            data = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
            answer = struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(data)) + data
        flags = 0x8180 if address else 0x8183
        header = query[:2] + struct.pack("!HHHHH", flags, 1, bool(answer), 0, 0)
        server.sendto(header + query[12 : at + 5] + answer, self.client_address)


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        data, server = self.request
        note("udp", server.getsockname()[0], data.decode())
        server.sendto(data, self.client_address)


class Web(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        note("tcp", unmapped(self.request.getsockname()[0]))
        super().setup()

    def log_message(self, *_):
        pass

    def reply(self, body):
        note("http", self.headers["Host"], self.path)
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if self.path.startswith("/repo.git/"):
            super().do_GET()
        else:
            self.reply(str(self.headers).encode() if self.path == "/headers" else b"hello\n")

    def do_POST(self):
        self.reply(self.rfile.read(int(self.headers["Content-Length"])))


class CompanyProxy(Web):
    def do_GET(self):
        note("proxy", self.path, self.headers["Proxy-Authorization"])
        self.reply(b"hello from the company\n")

    def do_CONNECT(self):
        note("proxy", self.path, self.headers["Proxy-Authorization"])
        self.close_connection = True
        if not self.headers["Proxy-Authorization"]:
            return self.send_error(407)
        target = urllib.parse.urlsplit("//" + self.path)
        with socket.create_connection((ADDRESSES[target.hostname], target.port)) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {server: self.request, self.request: server}
            while True:
                ready = select.select(other, [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return None
                other[ready].sendall(data)


class Shell(socketserver.BaseRequestHandler):
    def handle(self):
        # As an ordinary user, sshd needs no privilege that a user namespace lacks.
        user = ["unshare", "--map-user=1000", "--map-group=1000"]
        sshd = ["/usr/sbin/sshd", "-i", "-f", f"{DIRECTORY}/sshd_config", "-E", f"{DIRECTORY}/sshd.log"]
        subprocess.run(user + sshd, stdin=self.request, stdout=self.request, check=False)


class Streams(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6
    request_queue_size = 1024

    def handle_error(self, *_):
        pass


def main():
    os.chdir(DIRECTORY)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate.pem", "key.pem")
    secure = Streams(("::", 443), Web)
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    handlers = {80: Web, 8080: Web, 22: Shell, 3128: CompanyProxy}
    servers = [secure] + [Streams(("::", port), handler) for port, handler in handlers.items()]
    servers.append(socketserver.ThreadingUDPServer(("192.0.2.53", 53), Names))
    servers += [socketserver.UDPServer((f"192.0.2.{n}", 7), Echo) for n in (10, 20)]
    for server in servers:
        threading.Thread(target=server.serve_forever).start()
    open("ready", "w").close()


if __name__ == "__main__":
    main()
