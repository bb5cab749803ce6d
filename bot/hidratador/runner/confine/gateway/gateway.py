"""Takes an agent's request with its placeholder, and makes it anew with the real key."""

import hmac
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple, Protocol
from urllib.parse import parse_qsl, urlsplit

import h11

from hidratador import clock
from hidratador.core.hosts import host_and_port
from hidratador.runner.confine.gateway.requests import (
    KEY_HEADERS,
    MAX_REQUEST,
    VERSION,
    Call,
    classify,
    cleaned,
    passed_headers,
    passed_query,
)
from hidratador.runner.confine.network.certificates import Certificates
from hidratador.runner.confine.network.outbound import Origin, Outbound
from hidratador.runner.confine.network.server import SandboxConnection
from hidratador.runner.confine.network.wire import (
    ONE_AT_A_TIME,
    Headers,
    HttpRequest,
    InsideWire,
    Rejected,
    decoded,
    end_to_end,
    pieces_of,
    response,
)
from hidratador.text.redact import REDACTED

MAX_AT_ONCE = 32  # requests; more wait their turn
IN_MEMORY = 1 << 20  # bytes of a request; a longer one waits in a file
MAX_ERROR = 1 << 16  # bytes
_WITHHELD = ("content-length", "set-cookie", "location")

Counter = Callable[[bytes], None]  # takes each piece of an answer, and b"" at its end


class Key(Protocol):
    def current(self) -> str:
        """Empty if the provider needs none."""

    def replace(self, refused: str) -> bool:
        """Called when the provider refuses one. Gives whether there is now another."""

    def accepted(self) -> None: ...


class CallMeter(Protocol):
    def admit(self, call: Call) -> AbstractContextManager[Counter]:
        """Waits for the call's turn. Raises `Rejected` if nothing more may be spent."""


class Provider(NamedTuple):
    """Where an agent's requests really go. None of it enters the sandbox."""

    url: str
    key: Key
    headers: Mapping[str, str] = {}  # the user's own, for every request
    query: Mapping[str, str] = {}

    @property
    def has_plain_url(self) -> bool:
        """With a host, and with no login or query that would be dropped in silence."""
        found = re.fullmatch(r"(?i)https?://([^/?#@]+)(/[^?#\s]*)?", self.url)
        with suppress(ValueError):
            return bool(found and host_and_port(found[1]))
        return False


class ProviderAnswer(NamedTuple):
    status: int
    error: str = ""


class Gateway:
    """For one launch."""

    def __init__(self, provider: Provider, meter: CallMeter, certificates: Certificates) -> None:
        self.placeholder = f"placeholder-{secrets.token_hex(16)}"
        self.last_answer: ProviderAnswer | None = None  # to a request for inference
        self.failing_for = self._first_failure = 0.0  # seconds, over its last errors in a row
        self._provider, self._meter, self._certificates = provider, meter, certificates
        url, tls = urlsplit(provider.url), provider.url.lower().startswith("https:")
        port = url.port or (443 if tls else 80)
        self._origin = Origin(url.hostname or "", port, tls, may_be_local=True)
        self._root = re.sub(f"{VERSION}$", "", url.path.rstrip("/"))
        # The base URL inside ends as the real one does, since clients build on that.
        self.base_path = url.path.rstrip("/").removeprefix(self._root)
        self._turns = threading.BoundedSemaphore(MAX_AT_ONCE)
        self._asking, self._closed = 0, False
        self._changed = threading.Condition()

    def serve(self, connection: SandboxConnection) -> None:
        client, outbound = connection.client(), Outbound(connection, self._certificates)
        client.serve(partial(self._answer, client, outbound))

    def close(self, patience: Callable[[], float]) -> None:
        """Passes nothing more, and waits some seconds for the answers that are on their way.

        They are paid for though nobody listens. `patience` may shrink meanwhile.
        """
        began = time.monotonic()
        with self._changed:
            self._closed = True
            while self._asking and time.monotonic() - began < patience():
                self._changed.wait(0.1)

    def _answer(self, client: InsideWire, outbound: Outbound, request: HttpRequest) -> None:
        key_headers = self._where_the_key_goes(request)
        call = classify(request.method, request.target.partition("?")[0])
        with self._turns, SpooledTemporaryFile(IN_MEMORY) as body:
            for piece in client.whole_body(request, MAX_REQUEST if call.protocol else 0):
                body.write(piece)
            if call.protocol:
                call = _clean_in_place(call, body)
            with nullcontext(_ignore) if call.is_free else self._meter.admit(call) as count:
                self._count_asking(+1)
                try:
                    head, key = self._ask(outbound, request, call, key_headers, body)
                    self._relay(call, head, outbound.body(), client, count, key)
                except Rejected as failure:
                    self._note(call, ProviderAnswer(failure.status, failure.message))
                    raise
                finally:
                    self._count_asking(-1)

    def _where_the_key_goes(self, request: HttpRequest) -> list[str]:
        """Wherever the placeholder came, as the end of a value. Any other key is dropped."""
        given = {name: request.headers.get(name, "") for name in KEY_HEADERS}
        if in_query := dict(parse_qsl(request.target.partition("?")[2])).get("key"):
            given["x-goog-api-key"] = given["x-goog-api-key"] or in_query
        ours = self.placeholder.encode()
        names = [n for n, v in given.items() if hmac.compare_digest(v.encode()[-len(ours) :], ours)]
        if not names:
            raise Rejected(401, "the gateway takes only the key that this launch was given")
        return names

    def _count_asking(self, change: int) -> None:
        with self._changed:
            if self._closed and change > 0:
                raise Rejected(403, "this launch has ended")
            self._asking += change
            self._changed.notify_all()

    def _ask(
        self,
        outbound: Outbound,
        request: HttpRequest,
        call: Call,
        key_headers: list[str],
        body: IO[bytes],
    ) -> tuple[h11.Response, str]:
        provider, (path, _, query) = self._provider, request.target.partition("?")
        target = self._root + path + passed_query(query, provider.query)
        headers = dict(passed_headers(request.headers)) | {"accept-encoding": "identity"}
        if call.protocol:
            headers |= {"content-type": "application/json", "content-length": str(call.size)}
        headers |= {name.lower(): value for name, value in provider.headers.items()}

        def send(key: str) -> h11.Response:
            keyed = {
                n: f"Bearer {key}" if n == "authorization" else key for n in key_headers if key
            }
            sent = [*(keyed | headers).items()]
            return outbound.request(
                self._origin, request.method, target, sent, partial(pieces_of, body)
            )

        head = send(key := provider.key.current())
        if head.status_code == 401 and provider.key.replace(key):
            head = send(key := provider.key.current())
        if head.status_code < 300:
            provider.key.accepted()
        return head, key

    def _relay(
        self,
        call: Call,
        head: h11.Response,
        pieces: Iterable[bytes],
        client: InsideWire,
        count: Counter,
        key: str,
    ) -> None:
        status, headers = head.status_code, _shown(decoded(head.headers), key)
        if 300 <= status < 400:
            raise Rejected(404, "the provider redirects, and the key goes to no other address")
        if dict(headers).get("content-encoding", "identity") != "identity":
            raise Rejected(502, "the provider compressed its answer, so it cannot be counted")
        if status >= 400:
            error = _start_of(pieces)
            for secret in filter(None, (key, *self._provider.headers.values())):
                if len(secret) >= 8:  # some providers quote the key that they refuse
                    error = error.replace(secret.encode(), REDACTED.encode())
            self._note(call, ProviderAnswer(status, error.decode(errors="replace")))
            client.respond(status, headers, error)
            return
        self._note(call, ProviderAnswer(status))
        listens = _try_to_send(client, response(status, headers))
        try:
            for piece in pieces:  # to the end, even if the agent has hung up
                count(piece)
                listens = listens and _try_to_send(client, h11.Data(data=piece))
        finally:
            count(b"")
        if listens:  # only now, so that its next request finds this one counted
            client.send(h11.EndOfMessage())

    def _note(self, call: Call, answer: ProviderAnswer) -> None:
        if call.is_free:
            return
        now = clock.now()
        if not self.last_answer or self.last_answer.status < 400 or answer.status < 400:
            self._first_failure = now
        self.last_answer, self.failing_for = answer, now - self._first_failure


def _clean_in_place(call: Call, file: IO[bytes]) -> Call:
    with ONE_AT_A_TIME:
        file.seek(0)
        call, body = cleaned(call, given := file.read())
        if body is not given:
            file.seek(0)
            file.write(body)
            file.truncate()
    return call


def _shown(headers: Headers, key: str) -> Headers:
    return [
        (name, value)
        for name, value in end_to_end(headers)
        if name not in _WITHHELD and not (len(key) >= 8 and key in value)
    ]


def _start_of(pieces: Iterable[bytes]) -> bytes:
    start = b""
    for piece in pieces:
        if len(start := start + piece) > MAX_ERROR:
            break
    return start


def _try_to_send(client: InsideWire, event: h11.Event) -> bool:
    with suppress(OSError):
        client.send(event)
        return True
    return False


def _ignore(piece: bytes) -> None:
    pass
