"""Gives each sandbox its proxy and other services, served by threads of this process."""

import resource
import secrets
import socket
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hidratador.core.hosts import HostPattern
from hidratador.runner.confine.network.certificates import Certificates
from hidratador.runner.confine.network.proxy import Proxy
from hidratador.runner.confine.network.rules import Rules
from hidratador.runner.confine.network.server import Handler, SandboxServer
from hidratador.runner.confine.network.traffic import LearntHosts, Traffic
from hidratador.runner.confine.network.variables import with_proxy, with_trust

_FIRST_PORT = 61_080  # above those that Linux hands out by itself
_DESCRIPTORS = 8192


class Service(NamedTuple):
    """Something of ours that a program finds on its loopback."""

    port: int
    serve: Handler
    finish: Callable[[], None] = lambda: None  # called before its connections are cut
    listener: socket.socket | None = None  # only on a loopback that is shared


class NetworkNeeds(NamedTuple):
    """What one program asks of its network."""

    gateway: Service | None = None
    calls_home: tuple[str, ...] = ()  # patterns of hosts that it tries, and can do without


class Link(NamedTuple):
    """How a program is started so that it finds the services."""

    env: dict[str, str]
    readable: tuple[Path, ...]
    bridge: tuple[str, ...] = ()  # goes before its command, inside the sandbox
    descriptors: tuple[int, ...] = ()  # which the bridge must inherit


class Network:
    """One for a run. Where the loopback is `shared` with the machine, no bridge is needed."""

    def __init__(
        self, env: Mapping[str, str], cache: Path, opened: Sequence[HostPattern], shared: bool
    ) -> None:
        self.certificates = Certificates(env)
        self._learnt, self._shared = LearntHosts(cache), shared
        self._rules = Rules(opened=tuple(opened))
        free = (port for port in count(_FIRST_PORT) if port not in self._rules.local_ports)
        self._proxy_port, self._gateway_port = next(free), next(free)

    def gateway(self, serve: Handler, finish: Callable[[], None]) -> Service:
        return self._service(self._gateway_port, serve)._replace(finish=finish)

    @contextmanager
    def link(
        self,
        env: Mapping[str, str],
        needs: NetworkNeeds,
        traffic: Traffic,
        private: Path,
        learns: bool,
    ) -> Iterator[Link]:
        """For one sandbox. One that `learns` may reach any host, and those are remembered."""
        _raise_descriptor_limit()
        downloads = (*self._learnt.read(), *traffic.download_hosts)
        rules = self._rules._replace(downloads=downloads, anywhere=learns)
        password = secrets.token_hex(16) if self._shared else ""
        proxy = Proxy(
            rules,
            self.certificates,
            refused=partial(traffic.note_refusal, calls_home=needs.calls_home),
            reached=self._learnt.add if learns else lambda host: None,
            password=password,
        )
        services = [self._service(self._proxy_port, proxy.serve), *filter(None, [needs.gateway])]
        link = Link(with_proxy(env, services[0].port, password), readable=())
        with ExitStack() as stack:
            if downloads and not learns:  # else no TLS is ended, and no certificate is needed
                folder = Path(stack.enter_context(TemporaryDirectory(prefix="trust-", dir=private)))
                link = Link(with_trust(link.env, self.certificates, folder), readable=(folder,))
            if self._shared:
                server = SandboxServer(
                    lambda: [(s.listener, s.serve) for s in services if s.listener]
                )
                stack.callback(server.close)
            else:
                local = (Service(p, partial(proxy.serve_local_port, p)) for p in rules.local_ports)
                link = _bridged(link, [*services, *local], stack)
            for service in services:
                stack.callback(service.finish)
            yield link

    def _service(self, port: int, serve: Handler) -> Service:
        if not self._shared:
            return Service(port, serve)
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        return Service(listener.getsockname()[1], serve, listener=listener)


def _bridged(link: Link, services: Sequence[Service], stack: ExitStack) -> Link:
    ours, theirs = map(stack.enter_context, socket.socketpair())
    handlers = {service.port: service.serve for service in services}

    def receive() -> list[tuple[socket.socket, Handler]]:
        """Only the bridge speaks on this, and it ends before the command starts."""
        listeners = []
        while (message := socket.recv_fds(ours, 1, 1))[0] == b"." and message[1]:
            listeners.append(listener := socket.socket(fileno=message[1][0]))
            listener.set_inheritable(False)
        return [(each, handlers[each.getsockname()[1]]) for each in listeners]

    stack.callback(SandboxServer(receive).close)
    stack.callback(theirs.shutdown, socket.SHUT_WR)  # in case the bridge never ran
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()  # outside any venv
    ports = ",".join(map(str, handlers))
    return link._replace(
        readable=(*link.readable, python, *_python_files()),
        bridge=(str(python), "-I", "-S", "-c", _bridge_source(), str(theirs.fileno()), ports),
        descriptors=(theirs.fileno(),),
    )


@cache
def _bridge_source() -> str:
    return Path(__file__).with_name("bridge.py").read_text("utf-8")


@cache
def _python_files() -> list[Path]:
    """Its standard library and shared libraries, and no more of a prefix that may be `~/.local`."""
    library = Path(sysconfig.get_path("stdlib")).resolve()
    if Path(sys.base_prefix).resolve() in (Path.home().resolve(), Path.home().resolve() / ".local"):
        return [library, *library.parent.glob("libpython*")]
    return [library.parent]


@cache
def _raise_descriptor_limit() -> None:
    """Each connection takes two, and the ledger must never go without. macOS starts at 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        with suppress(ValueError, OSError):
            most = _DESCRIPTORS if hard < 0 else min(_DESCRIPTORS, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
