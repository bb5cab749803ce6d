"""The user's own proxy, on loopback. It answers for every name itself, so nothing is reached.

A path gives what `files` has for it, or else its own address. `/redirect/HOST` redirects,
`/upgrade` switches protocols, a path with `.git/` is served by git from `repositories`, and a
host in `sites` is answered by that function.
"""

import base64
import http.client
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

import trustme

LOGIN = "ada:proxy-password"


class Heard(NamedTuple):
    host: str
    method: str
    path: str
    headers: dict
    body: bytes


@cache
def authority(name="The company"):
    return trustme.CA(organization_name=name)


@cache
def _context(host):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer = authority("A forger") if host == "forged.test" else authority()
    issuer.issue_cert(host).configure_cert(context)
    return context


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    tunnelled_to = None

    def do_CONNECT(self):
        host = self.path.rpartition(":")[0]
        self.close_connection = True
        if self._admits(host):
            self.wfile.write(b"HTTP/1.1 200 Go on\r\n\r\n")
            with _context(host).wrap_socket(self.connection, server_side=True) as inner:
                type("Inner", (Handler,), {"tunnelled_to": host})(inner, ("", 0), self.server)

    def do_GET(self):
        host = self.tunnelled_to or urlsplit(self.path).hostname
        path = self.path if self.tunnelled_to else "/" + self.path.split("/", 3)[3]
        heard = Heard(host, self.command, path, dict(self.headers.items()), self._body())
        if not (self.tunnelled_to or self._admits(host)):
            return
        self.server.heard.append(heard)
        if host in self.server.sites:
            self.answer(*self.server.sites[host](heard))
        elif path.startswith("/redirect/"):
            self.answer(302, b"", {"Location": "https://" + path.removeprefix("/redirect/")})
        elif path == "/upgrade":
            self.answer(101, b"", {"Upgrade": "websocket", "Connection": "upgrade"})
        elif ".git/" in path:
            self._git(heard)
        elif self.server.files:
            body = self.server.files.get(path, b"")
            kind = "text/html" if body[:1] == b"<" else "application/json"
            self.answer(200 if body else 404, body, {"Content-Type": kind})
        else:
            self.answer(200, f"{host}{path}".encode())

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _admits(self, host):
        self.server.asked_for.append(host)
        expected = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
        if self.headers["Proxy-Authorization"] != expected:
            self.answer(407, b"")
            return False
        return True

    def _body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while piece := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += piece
        return body

    def _git(self, heard):
        path, _, query = heard.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "REMOTE_USER": "anyone",
            "REQUEST_METHOD": heard.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
        }
        output = subprocess.check_output(["git", "http-backend"], input=heard.body, env=env)
        head, _, body = output.partition(b"\r\n\r\n")
        self.answer(200, body, dict(line.split(": ") for line in head.decode().splitlines()))

    def log_message(self, *_):
        pass


class Internet(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.heard, self.asked_for, self.files, self.sites = [], [], {}, {}
        self.repositories, self.certificate = folder, folder / "company.pem"
        authority().cert_pem.write_to_path(self.certificate)
        url = f"http://{LOGIN}@127.0.0.1:{self.server_port}"
        self.env = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost"}
        self.env["SSL_CERT_FILE"] = str(self.certificate)

    def handle_error(self, *_):
        """Clients hang up, and refuse certificates."""


@contextmanager
def mock_internet(folder):
    with Internet(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Inside:
    """A client that goes by the variables that a confined program gets."""

    def __init__(self, env):
        self.env, self.proxy = env, urlsplit(env["HTTPS_PROXY"])
        login = base64.b64encode(f"{self.proxy.username}:{self.proxy.password}".encode()).decode()
        self.login = {"Proxy-Authorization": f"Basic {login}"}

    def tunnel(self, host, context=None):
        context = context or _trusting(self.env["SSL_CERT_FILE"])
        line = http.client.HTTPSConnection("127.0.0.1", self.proxy.port, timeout=9, context=context)
        line.set_tunnel(host, 443, self.login)
        return line

    def direct(self):
        return http.client.HTTPConnection("127.0.0.1", self.proxy.port, timeout=9)

    def ask(self, url, method="GET", body=None, headers=None):
        """The status and the text."""
        address = urlsplit(url)
        if address.scheme == "http":
            return exchange(self.direct(), method, url, body, self.login | (headers or {}))
        path = url.removeprefix(f"https://{address.netloc}")
        return exchange(self.tunnel(address.hostname), method, path, body, headers)


def exchange(line, method, target, body=None, headers=None, keep=False):
    try:
        line.request(method, target, body, headers or {})
        answer = line.getresponse()
        return answer.status, answer.read().decode()
    except OSError as error:
        if "Tunnel connection failed" not in str(error):
            raise
        return int(str(error).split()[3]), ""
    finally:
        if not keep:
            line.close()


def _trusting(bundle):
    """Only the run's authority, which comes first, and the company's: the rest loads slowly."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with open(bundle) as file:
        first, end, _ = file.read().partition("-----END CERTIFICATE-----")
    context.load_verify_locations(cadata=first + end)
    authority().configure_trust(context)
    return context
