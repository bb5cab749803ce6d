"""Serves the listening sockets of one sandbox, with a thread for each connection."""

import logging
import selectors
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import h11

from hidratador.runner.confine.network.wire import CHUNK, InsideWire

MAX_CONNECTIONS = 256  # more wait their turn
IDLE_SECONDS = 1  # after which an idle connection gives way to one that waits
log = logging.getLogger(__name__)
S = TypeVar("S", bound=socket.socket)


class SandboxConnection:
    """One from inside, with the sockets that were opened for it, so that all can be cut."""

    def __init__(self, sock: socket.socket) -> None:
        self.socket = sock
        self.idle_since: float | None = None
        self._sockets, self._lock, self._is_cut = [sock], threading.Lock(), False

    def client(self) -> InsideWire:
        return InsideWire(self.socket, self.waiting)

    def waiting(self, idle: bool) -> None:
        self.idle_since = time.monotonic() if idle else None

    def own(self, sock: S) -> S:
        with self._lock:
            self._sockets = [each for each in self._sockets if each.fileno() >= 0] + [sock]
            if self._is_cut:
                raise ConnectionAbortedError("the sandbox has ended")
        return sock

    def release(self, sock: socket.socket) -> None:
        with self._lock:
            sock.close()

    def cut(self) -> None:
        """Wakes its thread, whatever that reads or writes."""
        with self._lock:
            self._is_cut = True
            for sock in self._sockets:
                with suppress(OSError):
                    socket.socket.shutdown(sock, socket.SHUT_RDWR)  # beneath any TLS

    def close(self) -> None:
        for sock in self._sockets:
            self.release(sock)

    def splice(self, other: socket.socket) -> None:
        """Copies both ways until both have ended."""
        other.settimeout(None)
        back = threading.Thread(target=self._copy, args=(other, self.socket), daemon=True)
        back.start()
        self._copy(self.socket, other)
        back.join()

    def _copy(self, source: socket.socket, target: socket.socket) -> None:
        try:
            while data := source.recv(CHUNK):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
        except OSError:
            self.cut()


Handler = Callable[[SandboxConnection], None]


class SandboxServer:
    def __init__(self, listeners: Callable[[], Sequence[tuple[socket.socket, Handler]]]) -> None:
        """`listeners` is called on the server's thread, so it may wait for the sandbox to start."""
        self._connections: set[SandboxConnection] = set()
        self._changed = threading.Condition()
        self._closing = False
        self._wake, self._woken = socket.socketpair()
        self._thread = threading.Thread(target=self._listen, args=(listeners,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._wake.close()
        self._thread.join()
        with self._changed:
            for connection in self._connections:
                connection.cut()

    def _listen(self, listeners: Callable[[], Sequence[tuple[socket.socket, Handler]]]) -> None:
        handlers = dict(listeners())
        with self._woken, selectors.DefaultSelector() as selector:
            selector.register(self._woken, selectors.EVENT_READ)
            for listener in handlers:
                listener.setblocking(False)
                selector.register(listener, selectors.EVENT_READ, listener)
            while not self._closing:
                for key, _ in selector.select():
                    if key.data and self._make_room():
                        self._accept(key.data, handlers[key.data])
        for listener in handlers:
            listener.close()

    def _make_room(self) -> bool:
        with self._changed:
            while len(self._connections) >= MAX_CONNECTIONS and not self._closing:
                long_ago = time.monotonic() - IDLE_SECONDS
                for connection in self._connections:
                    if (connection.idle_since or long_ago) < long_ago:
                        connection.cut()
                self._changed.wait(0.1)
            return not self._closing

    def _accept(self, listener: socket.socket, handler: Handler) -> None:
        try:
            connection = SandboxConnection(listener.accept()[0])
        except OSError:  # it has left already, or we are out of descriptors for now
            time.sleep(0.01)
            return
        with self._changed:
            self._connections.add(connection)
        try:
            threading.Thread(target=self._serve, args=(connection, handler), daemon=True).start()
        except RuntimeError:
            self._forget(connection)

    def _serve(self, connection: SandboxConnection, handler: Handler) -> None:
        try:
            connection.socket.setblocking(True)
            connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            handler(connection)
        except (OSError, h11.ProtocolError) as error:
            log.debug("a connection from the sandbox broke: %s", type(error).__name__)
        finally:
            self._forget(connection)

    def _forget(self, connection: SandboxConnection) -> None:
        connection.close()
        with self._changed:
            self._connections.discard(connection)
            self._changed.notify_all()
