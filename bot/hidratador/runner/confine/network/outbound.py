"""Reaches a host as the user would: through their own proxy, and trusting their certificates."""

import base64
import select
import socket
import ssl
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import h11

from hidratador.core.hosts import address_of, is_local
from hidratador.runner.confine.network.certificates import Certificates
from hidratador.runner.confine.network.server import SandboxConnection
from hidratador.runner.confine.network.wire import Headers, Rejected, Wire, encoded

CONNECT_SECONDS = 20
SILENCE_SECONDS = 900  # a model may think for minutes before its first word


class Origin(NamedTuple):
    host: str
    port: int
    tls: bool
    may_be_local: bool = False  # only where the machine's owner chose it

    @property
    def endpoint(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return self.endpoint.removesuffix(":443" if self.tls else ":80")


class ThisMachine(Rejected):
    def __init__(self, host: str) -> None:
        super().__init__(403, f"{host} leads to this machine or its own link")


class _Proxy(NamedTuple):
    host: str
    port: int
    headers: Headers


class Outbound:
    """For one connection from inside. It keeps its last connection outward for the next request."""

    def __init__(self, connection: SandboxConnection, certificates: Certificates) -> None:
        self._connection, self._certificates = connection, certificates
        self._wire: Wire | None = None
        self._origin: Origin | None = None
        self._via: _Proxy | None = None  # set if each request is addressed to the user's proxy

    def tunnel(self, origin: Origin) -> tuple[socket.socket, bytes]:
        """A plain connection, and what the host has said on it already."""
        with _as_bad_gateway(origin):
            return self._tunnel(origin, _users_proxy(origin._replace(tls=True)))

    def request(
        self,
        origin: Origin,
        method: str,
        target: str,
        headers: Headers,
        body: Callable[[], Iterable[bytes]] = tuple,
        repeatable: bool = False,
    ) -> h11.Response:
        """Gives the answer's head; `body` then gives the rest. No redirect is followed."""
        with _as_bad_gateway(origin):
            if self._wire and self._origin == origin and _is_usable(self._wire):
                try:
                    return self._exchange(origin, method, target, headers, body())
                except (ConnectionError, ssl.SSLError, h11.RemoteProtocolError):
                    if not repeatable:  # else the host closed the kept connection just then
                        raise
            self._open(origin)
            return self._exchange(origin, method, target, headers, body())

    def body(self) -> Iterator[bytes]:
        assert self._wire and self._origin
        with _as_bad_gateway(self._origin):
            yield from self._wire.body()

    def _exchange(
        self, origin: Origin, method: str, target: str, headers: Headers, body: Iterable[bytes]
    ) -> h11.Response:
        wire, headers = self._wire, [("host", origin.authority), *headers]
        assert wire
        if self._via:
            target, headers = f"http://{origin.authority}{target}", headers + self._via.headers
        wire.send(
            h11.Request(method=method, target=target.encode("latin-1"), headers=encoded(headers))
        )
        for piece in body:
            wire.send(h11.Data(data=piece))
        wire.send(h11.EndOfMessage())
        answer = _final_answer(wire)
        if answer.status_code == 407:
            raise ConnectionRefusedError("your own proxy answered 407")
        return answer

    def _open(self, origin: Origin) -> None:
        if self._wire:
            self._connection.release(self._wire.socket)
        self._wire, proxy = None, _users_proxy(origin)
        self._origin, self._via = origin, None if origin.tls else proxy
        if self._via:
            _check_name(origin)
            sock = self._connect(self._via.host, self._via.port, may_be_local=True)
        else:
            sock, _ = self._tunnel(origin, proxy)
        if origin.tls:
            secure = self._certificates.client_context().wrap_socket(
                sock, server_hostname=origin.host, do_handshake_on_connect=False
            )
            sock = self._connection.own(secure)
            secure.do_handshake()
        sock.settimeout(SILENCE_SECONDS)
        self._wire = Wire(sock, h11.CLIENT)

    def _tunnel(self, origin: Origin, proxy: _Proxy | None) -> tuple[socket.socket, bytes]:
        _check_name(origin)
        if proxy is None:
            return self._connect(origin.host, origin.port, origin.may_be_local), b""
        wire = Wire(self._connect(proxy.host, proxy.port, may_be_local=True), h11.CLIENT)
        headers = [("host", origin.endpoint), *proxy.headers]
        ask = h11.Request(method="CONNECT", target=origin.endpoint, headers=headers)
        wire.send(ask, h11.EndOfMessage())
        if (status := _final_answer(wire).status_code) >= 300:
            raise ConnectionRefusedError(f"your own proxy answered {status}")
        return wire.socket, wire.http.trailing_data[0]

    def _connect(self, host: str, port: int, may_be_local: bool) -> socket.socket:
        """To the very addresses that were judged: a second look-up could give others."""
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        if not may_be_local and any(is_this_machine(str(each[4][0])) for each in found):
            raise ThisMachine(host)
        failure = OSError("it has no address")
        for family, kind, protocol, _, address in found:
            try:
                sock = self._connection.own(socket.socket(family, kind, protocol))
                # An address that is dead, as IPv6 often is, must not use up the client's patience.
                sock.settimeout(CONNECT_SECONDS if address == found[-1][4] else 3)
                sock.connect(address)
            except OSError as error:
                failure = error
                continue
            sock.settimeout(CONNECT_SECONDS)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return sock
        raise failure


def is_this_machine(address: str) -> bool:
    """Or its own link. Only an address of ours can be bound and reached; no packet is sent."""
    address = address.partition("%")[0]
    if is_local(address):
        return True
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.bind((address, 0))
        probe.connect(probe.getsockname())
        return True
    return False


def _check_name(origin: Origin) -> None:
    """All that can be judged when it is the user's proxy that looks the name up."""
    if origin.may_be_local:
        return
    is_own_address = address_of(origin.host) is not None and is_this_machine(origin.host)
    if is_own_address or origin.host == socket.gethostname().lower():
        raise ThisMachine(origin.host)


def _users_proxy(origin: Origin) -> _Proxy | None:
    if is_local(origin.host):
        return None
    from requests.utils import get_environ_proxies, select_proxy  # slow, and often not needed

    url = f"{'https' if origin.tls else 'http'}://{origin.endpoint}/"
    if not (named := select_proxy(url, get_environ_proxies(url))):
        return None
    try:
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        host, port = proxy.hostname, proxy.port or 80
    except ValueError:
        host = None
    if not host or proxy.scheme != "http":
        raise ConnectionError("your own proxy must be given as http://HOST:PORT")
    if proxy.username is None:
        return _Proxy(host, port, [])
    login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode())
    return _Proxy(host, port, [("proxy-authorization", f"Basic {login.decode()}")])


def _final_answer(wire: Wire) -> h11.Response:
    """h11 refuses an upgrade, since we never ask for one."""
    while isinstance(event := wire.receive(), h11.InformationalResponse):
        pass
    if not isinstance(event, h11.Response):
        raise ConnectionResetError("it hung up")
    return event


def _is_usable(wire: Wire) -> bool:
    """A kept connection with something to read has been closed by the host."""
    poll = select.poll()
    poll.register(wire.socket, select.POLLIN)
    return wire.can_go_on() and not poll.poll(0)


@contextmanager
def _as_bad_gateway(origin: Origin) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Rejected(502, f"cannot reach {origin.authority}: {error.strerror or error}") from None
    except (h11.ProtocolError, UnicodeError):  # their words could quote a header, and so a key
        raise Rejected(502, f"the exchange with {origin.authority} broke off") from None
