"""Reads a dashboard's feed from this machine, and from nowhere else."""

import json
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from string import punctuation
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from hidratador.core.codec import JSON
from hidratador.core.errors import AdapterError, ValidationError

MAX_BYTES = 8 * 2**20
SECONDS = 10.0
# No name is looked up, so no hosts file can send `localhost` elsewhere.
_ADDRESSES = {"localhost": ("127.0.0.1", "::1"), "127.0.0.1": ("127.0.0.1",), "::1": ("::1",)}
_URL_HINT = "Use the address that `hidratador dashboard` prints, such as http://127.0.0.1:8765/"
_FEED_HINT = "Check that `hidratador dashboard` is running at that address."


class _Target(NamedTuple):
    host: str
    port: int
    path: str


def read_feed(url: str, query: Mapping[str, object]) -> JSON:
    target = _target(url, query)
    try:
        status, body = _get(target)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise AdapterError(f"cannot read the dashboard: {cause}", _FEED_HINT) from None
    if 300 <= status < 400:
        raise AdapterError(f"the dashboard's redirect ({status}) is not followed", _URL_HINT)
    if status != 200:
        raise AdapterError(f"the dashboard answered {status}", _FEED_HINT)
    if len(body) > MAX_BYTES:
        raise AdapterError("the dashboard's reply is over 8 MiB", "Ask for less, with --limit.")
    with suppress(ValueError, RecursionError):
        feed = json.loads(body)
        json.dumps(
            feed, allow_nan=False, ensure_ascii=False
        ).encode()  # we must be able to print it
        tasks = feed.get("tasks") if isinstance(feed, dict) else None
        if isinstance(tasks, list) and all(isinstance(task, dict) for task in tasks):
            return dict(feed)
    raise AdapterError("the dashboard's reply is not JSON with a list of tasks", _FEED_HINT)


def _target(url: str, query: Mapping[str, object]) -> _Target:
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise ValidationError("the dashboard URL is malformed", _URL_HINT) from None
    if "@" in parts.netloc:
        raise ValidationError("the dashboard URL must not hold credentials", _URL_HINT)
    if host and host not in _ADDRESSES:
        raise ValidationError(f"dashboard host {host[:200]!r} is not loopback", _URL_HINT)
    if parts.scheme != "http" or not host:
        raise ValidationError("the dashboard URL must begin with http:// and a host", _URL_HINT)
    path = quote(parts.path, safe=punctuation) or "/"
    if path.endswith("/"):  # the page's own address
        path += "api/tasks"
    asked = urlencode({**dict(parse_qsl(parts.query)), **query})
    return _Target(host, 80 if port is None else port, f"{path}?{asked}" if asked else path)


def _get(target: _Target) -> tuple[int, bytes]:
    """http.client knows no proxies and follows no redirects."""
    cut_off, deadline = threading.Event(), time.monotonic() + SECONDS
    with closing(HTTPConnection(target.host, target.port)) as connection:
        connection.sock = wire = _connect(target)

        def hang_up() -> None:  # a socket's own timeout starts again with every byte
            cut_off.set()
            with suppress(OSError):
                wire.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(deadline - time.monotonic(), hang_up)
        timer.start()
        try:
            connection.request("GET", target.path, headers={"Accept": "application/json"})
            with connection.getresponse() as response:
                ok = response.status == 200
                return response.status, response.read(MAX_BYTES + 1) if ok else b""
        finally:
            timer.cancel()
            if cut_off.is_set():
                message = f"the dashboard did not answer within {SECONDS:g} s"
                raise AdapterError(message, _FEED_HINT)


def _connect(target: _Target) -> socket.socket:
    *first, last = _ADDRESSES[target.host]
    for address in first:
        with suppress(ConnectionRefusedError):
            return socket.create_connection((address, target.port), SECONDS)
    return socket.create_connection((last, target.port), SECONDS)
