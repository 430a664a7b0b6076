"""A real Chroma server on loopback, and a proxy that puts TLS and a token in front of it."""

import http.client
import socket
import ssl
import subprocess
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.conftest import BIN

HOST = "127.0.0.1"


class ChromaServer:
    def __init__(self, folder):
        with socket.create_server((HOST, 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.url = folder, f"http://{HOST}:{self.port}"

    def start(self):
        where = ["--path", self.folder, "--host", HOST, "--port", str(self.port)]
        self._process = subprocess.Popen([BIN / "chroma", "run", *where], stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(ConnectionError):
                self.request("GET", "/api/v2/heartbeat")
                return
            time.sleep(0.05)
        raise AssertionError("The Chroma server did not start.")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def request(self, method, path, body=None):
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read()


def self_signed(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    command = ["openssl", *request.split(), f"subjectAltName=IP:{HOST}", *files]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Gate(ThreadingHTTPServer):
    def __init__(self, chroma, token, folder):
        super().__init__((HOST, 0), _Forward)
        self.chroma, self.token, self.bodies = chroma, token, []
        self.url = f"https://{HOST}:{self.server_port}"
        self.certificate, key = self_signed(folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Forward(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.bodies.append(body)
        if self.headers.get("Authorization") == f"Bearer {self.server.token}":
            status, reply = self.server.chroma.request(self.command, self.path, body)
        else:
            status, reply = 401, b"Unauthorized"
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_DELETE = forward

    def log_message(self, *arguments):
        pass
