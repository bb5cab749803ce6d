"""The proxy: a tunnel to each host that is open, and only downloads from those that allow them."""

import base64
import hmac
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import SpooledTemporaryFile

import h11

from hidratador.core.hosts import LOCALHOST, host_and_port
from hidratador.runner.confine.network.certificates import Certificates
from hidratador.runner.confine.network.outbound import Origin, Outbound, ThisMachine
from hidratador.runner.confine.network.rules import (
    HostAccess,
    Rules,
    asks_git_for_objects,
    is_download,
    is_git_fetch,
)
from hidratador.runner.confine.network.server import SandboxConnection
from hidratador.runner.confine.network.wire import (
    CHUNK,
    HEAD_SECONDS,
    ONE_AT_A_TIME,
    HttpRequest,
    InsideWire,
    Rejected,
    decoded,
    end_to_end,
    pieces_of,
    response,
)

MAX_FETCH = 8 << 20  # bytes of what git wants and has: some 150,000 refs
USER = "hidratador"
_TLS_HANDSHAKE = b"\x16"


class Proxy:
    def __init__(
        self,
        rules: Rules,
        certificates: Certificates,
        refused: Callable[[str], None],
        reached: Callable[[str], None],
        password: str = "",
    ) -> None:
        """`refused` and `reached` are told of hosts. A `password` is for a shared loopback."""
        self._rules, self._certificates = rules, certificates
        self._refused, self._reached = refused, reached
        self._asked_for: deque[str] = deque(maxlen=1000)  # the last hosts that got a request
        self._login = password and b"Basic " + base64.b64encode(f"{USER}:{password}".encode())

    def serve(self, connection: SandboxConnection) -> None:
        client, outbound = connection.client(), Outbound(connection, self._certificates)

        def answer(request: HttpRequest) -> None:
            self._check_login(request)
            if request.method == "CONNECT":
                origin = self._origin(request.target, 443, tls=True)
                self._connect(connection, client, outbound, origin)
            elif request.target.lower().startswith("http://"):
                authority, path = _split_address(request.target[len("http://") :])
                origin = self._origin(authority, 80, tls=False)
                self._forward(client, outbound, origin, request._replace(target=path))
            else:
                raise Rejected(403, "ask this proxy for a tunnel, or for an http:// address")

        client.serve(answer)

    def serve_local_port(self, port: int, connection: SandboxConnection) -> None:
        """For programs that know of no proxy, as a database's client."""
        origin = Origin(LOCALHOST, port, tls=False, may_be_local=True)
        try:
            outside, _ = Outbound(connection, self._certificates).tunnel(origin)
        except Rejected:
            return
        connection.splice(outside)

    def _check_login(self, request: HttpRequest) -> None:
        given = request.headers.get("proxy-authorization", "").encode("latin-1")
        if self._login and not hmac.compare_digest(given, self._login):
            challenge = [("proxy-authenticate", f'Basic realm="{USER}"')]
            raise Rejected(407, "this proxy serves one sandbox", challenge)

    def _origin(self, authority: str, usual_port: int, tls: bool) -> Origin:
        try:
            host, named_port = host_and_port(authority)
        except ValueError:
            raise Rejected(403, "that is no host name") from None
        port = named_port or usual_port
        origin = Origin(host, port, tls, may_be_local=self._rules.opens_nearby(host, port))
        if self._rules.access(host, port) == HostAccess.NONE:
            raise self._refuse(origin, f"{host} is not allowed")
        return origin

    def _connect(
        self, connection: SandboxConnection, client: InsideWire, outbound: Outbound, origin: Origin
    ) -> None:
        if not isinstance(client.receive(time.monotonic()), h11.EndOfMessage):
            raise Rejected(400, "CONNECT takes no body")
        if self._rules.access(origin.host, origin.port) == HostAccess.FULL:
            with self._reaching(origin):
                outside, greeting = outbound.tunnel(origin)
            client.send(response(200, []))
            connection.socket.sendall(greeting)
            outside.sendall(client.http.trailing_data[0])
            connection.splice(outside)
            return
        if client.http.trailing_data[0]:
            raise Rejected(400, "wait for the answer to CONNECT")
        client.send(response(200, []))
        origin = origin._replace(tls=self._end_tls(connection, origin))
        inner = connection.client()
        try:
            inner.serve(partial(self._forward, inner, outbound, origin))
        finally:
            # It spoke something else, such as SSH, or refused our certificate after the handshake.
            if inner.http.their_state is h11.ERROR or origin.host not in self._asked_for:
                self._note_refusal(origin)

    def _end_tls(self, connection: SandboxConnection, origin: Origin) -> bool:
        """False if the client speaks plain HTTP in its tunnel, as Node's fetch does."""
        connection.waiting(True)
        first = connection.socket.recv(1, socket.MSG_PEEK)
        connection.waiting(False)
        if first != _TLS_HANDSHAKE:
            return False
        try:
            secure = self._certificates.server_context(origin.host).wrap_socket(
                connection.socket, server_side=True, do_handshake_on_connect=False
            )
            connection.socket = connection.own(secure)
            secure.settimeout(HEAD_SECONDS)
            secure.do_handshake()
        except (ssl.SSLError, ValueError) as error:
            # It trusts only certificates of its own, so the host works only if it is opened fully.
            self._note_refusal(origin)
            raise ConnectionAbortedError from error
        secure.settimeout(None)
        return True

    def _forward(
        self, client: InsideWire, outbound: Outbound, origin: Origin, request: HttpRequest
    ) -> None:
        """Makes the request anew, for the host that was admitted, whatever it says of another."""
        if not request.target.startswith("/"):
            raise Rejected(403, f"this tunnel leads only to {origin.host}")
        if origin.host not in self._asked_for:
            self._asked_for.append(origin.host)
        headers = dict(end_to_end(request.headers.items()))
        headers.pop("host", None)

        def ask(body: Callable[[], Iterable[bytes]], repeatable: bool) -> h11.Response:
            method, target = request.method, request.target
            with self._reaching(origin):
                return outbound.request(
                    origin, method, target, [*headers.items()], body, repeatable
                )

        if is_download(*request):
            client.receive()  # the end of the request
            answer = ask(tuple, repeatable=True)
        elif self._rules.access(origin.host, origin.port) == HostAccess.FULL:
            if "transfer-encoding" in request.headers:
                headers.pop("content-length", None)
                headers["transfer-encoding"] = "chunked"
            answer = ask(client.body, repeatable=False)
        elif is_git_fetch(*request):
            with SpooledTemporaryFile(CHUNK) as body:
                for piece in client.whole_body(request, MAX_FETCH):
                    body.write(piece)
                headers.pop("content-encoding", None)
                headers["content-length"] = str(body.tell())
                with ONE_AT_A_TIME:
                    if not asks_git_for_objects(b"".join(pieces_of(body))):
                        raise self._refuse(origin, "that is not what git sends to fetch")
                answer = ask(partial(pieces_of, body), repeatable=True)
        else:
            raise self._refuse(origin, f"{origin.host} is allowed only for downloads")
        _relay(answer, outbound, client)

    @contextmanager
    def _reaching(self, origin: Origin) -> Iterator[None]:
        try:
            yield
        except ThisMachine:
            self._note_refusal(origin)
            raise
        if not origin.may_be_local:
            self._reached(origin.host)

    def _refuse(self, origin: Origin, why: str) -> Rejected:
        self._note_refusal(origin)
        allow = "The policy's download_hosts allows downloads, and --allow-host everything."
        return Rejected(403, f"{why}. {allow}")

    def _note_refusal(self, origin: Origin) -> None:
        self._refused(origin.host if origin.port in (80, 443) else origin.endpoint)


def _relay(answer: h11.Response, outbound: Outbound, client: InsideWire) -> None:
    headers = decoded(answer.headers)
    if "transfer-encoding" in dict(headers):
        headers = [(name, value) for name, value in headers if name != "content-length"]
    client.send(response(answer.status_code, end_to_end(headers)))
    for piece in outbound.body():
        client.send(h11.Data(data=piece))
    client.send(h11.EndOfMessage())


def _split_address(address: str) -> tuple[str, str]:
    """Its authority, and the rest just as it is spelt, since it may be signed."""
    end = min((at for mark in "/?#" if (at := address.find(mark)) >= 0), default=len(address))
    return address[:end], "/" + address[end:].removeprefix("/")
