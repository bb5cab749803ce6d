"""Serves the dashboard: read-only, on loopback, to this machine's own names and its own user."""

import json
import os
import re
import secrets
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from itertools import product
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from hidratador.api.arguments import whole
from hidratador.api.reports import feed_query
from hidratador.core.errors import Conflict, LedgerError, NotFound, Refusal, ValidationError
from hidratador.dashboard.page import Pages

# Any port, since a tunnel may change it. It is the name that gives away a rebinding attack.
_OUR_HOST = r"(?i)(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?"
_HEADERS = {
    "Allow": "GET, HEAD",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_TRIES = 3  # the socket table is read in parts, and a row can slip between two of them
_MAPPED = bytes(10) + b"\xff\xff"  # what an IPv6 socket puts before an IPv4 address


class HttpAnswer(NamedTuple):
    status: int
    text: str
    type: str = "application/json"
    policy: str = "default-src 'none'"


class Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            hint = "Choose another with --port; --port 0 picks a free one."
            raise Conflict(f"cannot listen on port {port}: {error.strerror}", hint) from None
        self.knows_peers = sys.platform == "linux"
        self.root = "/" if self.knows_peers else _secret_root()
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self.root}"
        self._lock, self._key = threading.Lock(), secrets.token_urlsafe(16)
        self.url_with_key = f"{self.url}#key={self._key}"  # a browser sends no fragment anywhere

    @contextmanager
    def serving(self, pages: Pages) -> Iterator[None]:
        self._pages = pages
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()

    def answer(self, path: str, query: dict[str, str], authorization: str) -> HttpAnswer:
        task = query.get("task", "")
        if path == "/api/transcript":  # agents reach loopback as this very user
            if not secrets.compare_digest(authorization.encode(), f"Bearer {self._key}".encode()):
                return _error(403, "transcripts need the address that the dashboard printed")
            attempt = whole("attempt", _number(query.get("attempt")), 1)
            log = self._pages.transcript(task, attempt, query.get("known", ""))
            return HttpAnswer(200, json.dumps(log))
        with self._lock:
            if path == "/":
                page = self._pages.page()
                return HttpAnswer(200, page.html, "text/html", page.policy)
            if path == "/api/board":
                return HttpAnswer(200, json.dumps(self._pages.board(query.get("known", ""))))
            if path == "/api/task":
                return HttpAnswer(200, json.dumps(self._pages.detail(task)))
            if path == "/api/tasks":
                numbers = (_number(query.get(name)) for name in ("offset", "limit"))
                checked = feed_query(query.get("status"), *numbers)
                return HttpAnswer(200, json.dumps(self._pages.tasks(checked)))
        return _error(404, "there are only / and /api/tasks")

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a browser may leave at any moment
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        reply = self._reply()
        body = reply.text.encode()
        self.send_response(reply.status)
        own = {
            "Content-Type": f"{reply.type}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Security-Policy": f"{reply.policy}; frame-ancestors 'none'",
        }
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The page asks every few seconds, which is not news."""

    def _reply(self) -> HttpAnswer:
        if not re.fullmatch(_OUR_HOST, ",".join(self.headers.get_all("Host", [])).strip()):
            return _error(403, "the Host header must be localhost, 127.0.0.1 or [::1]")
        if self.server.knows_peers and peer_user(self.connection) != os.geteuid():
            return _error(403, "the dashboard answers only the user who started it")
        if self.command not in ("GET", "HEAD"):
            return _error(405, "the dashboard is read-only")
        root = self.server.root
        if not secrets.compare_digest(self.path[: len(root)].encode(), root.encode()):
            return _error(403, "open the address that the dashboard printed")
        path, _, query = self.path[len(root) - 1 :].partition("?")
        try:
            return self.server.answer(
                path, dict(parse_qsl(query)), self.headers.get("Authorization", "")
            )
        except NotFound as refusal:
            return _error(404, refusal.message)
        except Refusal as refusal:
            bad_request = isinstance(refusal, ValidationError) and not isinstance(
                refusal, LedgerError
            )
            return _error(400 if bad_request else 503, refusal.message)


def peer_user(connection: socket.socket) -> int | None:
    """Who is at the other end, by Linux's socket table. None if that end is not in it."""
    ends = connection.getpeername(), connection.getsockname()
    for _, (table, prefix) in product(range(_TRIES), [("tcp", b""), ("tcp6", _MAPPED)]):
        wanted = [_table_address(prefix + socket.inet_aton(host), port) for host, port in ends]
        with suppress(OSError), open(f"/proc/net/{table}") as rows:
            for row in map(str.split, rows):
                if row[1:3] == wanted and row[9] != "0":  # with no inode, it is shown as root's
                    return int(row[7])
    return None


def _secret_root() -> str:
    """Keeps other users out where the system does not tell who connected."""
    return f"/{secrets.token_urlsafe(16)}/"


def _table_address(address: bytes, port: int) -> str:
    words = (address[start : start + 4] for start in range(0, len(address), 4))
    return "".join(f"{int.from_bytes(word, sys.byteorder):08X}" for word in words) + f":{port:04X}"


def _number(text: str | None) -> int | str | None:
    return int(text) if text and text.isdecimal() and len(text) < 16 else text


def _error(status: int, message: str) -> HttpAnswer:
    return HttpAnswer(status, json.dumps({"error": message}))
