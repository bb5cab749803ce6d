"""HTTP/1.1 on a blocking socket, with limits on what a confined program can make us hold."""

import json
import socket
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus
from threading import Lock
from typing import IO, NamedTuple

import h11

CHUNK = 1 << 17
MAX_HEAD = 1 << 16  # bytes
HEAD_SECONDS = 10  # from a request's first byte to the end of its headers
BODY_SECONDS = 20  # for a body that is read whole
LINGER_SECONDS = 2
_TLS_RECORD, _RECORDS_AT_ONCE = 1 << 14, 8
_HOP_BY_HOP = (
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
    *("te", "trailer", "transfer-encoding", "upgrade", "http2-settings", "expect", "alt-svc"),
)

ONE_AT_A_TIME = Lock()  # a body is whole in memory only under this; otherwise it is in a file

Headers = list[tuple[str, str]]


class Rejected(Exception):
    """Ends a connection with this answer."""

    def __init__(self, status: int, message: str, headers: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(message)
        self.status, self.message, self.headers = status, message, list(headers)


class HttpRequest(NamedTuple):
    method: str
    target: str
    headers: dict[str, str]  # by their names in lower case


class Wire:
    """One end of a connection."""

    def __init__(self, sock: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.socket = sock
        self.http = h11.Connection(role, max_incomplete_event_size=MAX_HEAD)

    def receive(self, deadline: float | None = None) -> object:
        """The next event. Raises TimeoutError at the deadline."""
        while (event := self.http.next_event()) is h11.NEED_DATA:
            if deadline is None:
                self.http.receive_data(self._read())
            else:
                self.http.receive_data(self._read_before(deadline))
        return event

    def _read(self) -> bytes:
        """TLS gives one record at a time. Joining those that wait makes a download much faster."""
        pieces = [self.socket.recv(CHUNK)]
        if len(pieces[0]) == _TLS_RECORD:
            before = self.socket.gettimeout()
            self.socket.settimeout(0)
            with suppress(OSError):
                while pieces[-1] and len(pieces) < _RECORDS_AT_ONCE:
                    pieces.append(self.socket.recv(_TLS_RECORD))
            self.socket.settimeout(before)
        return b"".join(pieces)

    def _read_before(self, deadline: float) -> bytes:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        before = self.socket.gettimeout()
        self.socket.settimeout(left)
        try:
            return self.socket.recv(MAX_HEAD)
        finally:
            self.socket.settimeout(before)

    def body(self, deadline: float | None = None) -> Iterator[bytes]:
        if self.http.they_are_waiting_for_100_continue:
            self.send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := self.receive(deadline), h11.Data):
            yield event.data

    def send(self, *events: h11.Event) -> None:
        if data := b"".join(self.http.send(event) or b"" for event in events):
            self.socket.sendall(data)

    def can_go_on(self) -> bool:
        """Starts the next exchange, if both sides have finished this one and mean to stay."""
        if self.http.our_state is not h11.DONE or self.http.their_state is not h11.DONE:
            return False
        self.http.start_next_cycle()
        return True


class InsideWire(Wire):
    """A connection from inside."""

    def __init__(self, sock: socket.socket, waiting: Callable[[bool], None]) -> None:
        """`waiting` is told whenever it begins or ceases to be idle."""
        super().__init__(sock, h11.SERVER)
        self._waiting = waiting

    def serve(self, answer: Callable[[HttpRequest], None]) -> None:
        """Answers each request in turn, until one is rejected or the client leaves."""
        try:
            while request := self._next_request():
                answer(request)
                if not self.can_go_on():
                    return
        except Rejected as rejection:
            self._reject(rejection)
        except h11.RemoteProtocolError as error:
            self._reject(Rejected(error.error_status_hint, "the request is malformed or too long"))
        except TimeoutError:
            self._reject(Rejected(408, "the request took too long to arrive"))

    def _next_request(self) -> HttpRequest | None:
        if not self.http.trailing_data[0]:
            self._waiting(True)
            self.http.receive_data(self.socket.recv(MAX_HEAD))
            self._waiting(False)
        head = self.receive(time.monotonic() + HEAD_SECONDS)
        if not isinstance(head, h11.Request):
            return None
        if (
            len(head.target) + sum(len(name) + len(value) for name, value in head.headers)
            > MAX_HEAD
        ):
            raise Rejected(431, f"a request's address and headers may have {MAX_HEAD >> 10} KiB")
        headers: dict[str, str] = {}
        for name, value in decoded(head.headers):
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return HttpRequest(head.method.decode(), head.target.decode("latin-1"), headers)

    def whole_body(self, request: HttpRequest, limit: int) -> Iterator[bytes]:
        """Unpacked, in pieces, and at most `limit` bytes of it."""
        too_large = Rejected(413, f"this request may have {limit >> 20} MiB")
        encoding = request.headers.get("content-encoding", "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise Rejected(415, "a request must be plain, or packed with gzip")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        pieces = self.body(time.monotonic() + BODY_SECONDS)
        size = 0
        for piece in _unpacked(pieces) if encoding == "gzip" else pieces:
            if (size := size + len(piece)) > limit:
                raise too_large
            yield piece

    def respond(self, status: int, headers: Headers, body: bytes) -> None:
        head = response(status, [*headers, ("content-length", str(len(body)))])
        self.send(head, h11.Data(data=body), h11.EndOfMessage())

    def _reject(self, rejection: Rejected) -> None:
        if self.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
            return  # in the middle of an answer, hanging up is all that we can say
        error = {"type": "hidratador", "message": f"Hidratador: {rejection.message}"}
        body = json.dumps({"type": "error", "error": error}).encode() + b"\n"
        headers = [("content-type", "application/json"), ("content-length", str(len(body)))]
        headers += [("connection", "close"), *rejection.headers]
        self.send(response(rejection.status, headers))
        with suppress(h11.LocalProtocolError):  # an answer to HEAD has no body
            self.send(h11.Data(data=body), h11.EndOfMessage())
        # Closing on what is unread would reset the connection, and the answer would be lost.
        deadline = time.monotonic() + LINGER_SECONDS
        socket.socket.shutdown(self.socket, socket.SHUT_WR)
        while self._read_before(deadline):
            pass


def response(status: int, headers: Headers) -> h11.Response:
    reason = next((known.phrase for known in HTTPStatus if known == status), "")
    return h11.Response(status_code=status, reason=reason, headers=encoded(headers))


def end_to_end(headers: Iterable[tuple[str, str]]) -> Headers:
    """Without those that speak only of one connection."""
    return [(name, value) for name, value in headers if name not in _HOP_BY_HOP]


def decoded(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode(), value.decode("latin-1")) for name, value in headers]


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("latin-1", "replace")) for name, value in headers]


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while piece := file.read(CHUNK):
        yield piece


def _unpacked(pieces: Iterable[bytes]) -> Iterator[bytes]:
    gzip = zlib.decompressobj(wbits=31)
    try:
        for piece in pieces:
            while piece and not gzip.eof:
                yield gzip.decompress(piece, CHUNK)
                piece = gzip.unconsumed_tail
            if piece or gzip.unused_data:
                raise Rejected(400, "the request goes on after the end of its gzip stream")
        yield gzip.flush()
    except zlib.error:
        raise Rejected(400, "the request is not the gzip that it claims to be") from None
