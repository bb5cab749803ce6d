"""Counts what a launch spends from the provider's own answers, and keeps it within its limits."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.spend import Spend
from hidratador.runner.agents.prices import Usage, added, greatest, growth, price
from hidratador.runner.agents.report import count, parse, table, text
from hidratador.runner.confine.gateway.gateway import Counter
from hidratador.runner.confine.gateway.requests import Call, ModelProtocol
from hidratador.runner.confine.network.wire import Rejected

MAX_EVENT = 64 << 20  # bytes of one event, or of an answer that is no stream
USUAL_MAX_OUTPUT = 32_000  # tokens, for a request that names no limit
BYTES_PER_TOKEN = 3  # few texts have fewer


class UsageReading(NamedTuple):
    """What one answer has said of itself so far."""

    usage: Usage = Usage()
    model: str = ""
    cached_for_an_hour: int = 0

    def then(self, later: "UsageReading") -> "UsageReading":
        """Every protocol's figures are running totals."""
        return UsageReading(
            usage=greatest(self.usage, later.usage),
            model=later.model[:200] or self.model,
            cached_for_an_hour=max(self.cached_for_an_hour, later.cached_for_an_hour),
        )


def read_messages(event: JSON) -> UsageReading:
    message = table(event.get("message")) or event
    usage = table(message.get("usage"))
    return UsageReading(
        usage=Usage(
            input=count(usage.get("input_tokens")),
            cache_write=count(usage.get("cache_creation_input_tokens")),
            cache_read=count(usage.get("cache_read_input_tokens")),
            output=count(usage.get("output_tokens")),
        ),
        model=text(message.get("model")),
        cached_for_an_hour=count(
            table(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")
        )
        or 0,
    )


def _read_responses(event: JSON) -> UsageReading:
    return _read_openai(table(event.get("response")) or event, "input", "output")


def _read_chat(event: JSON) -> UsageReading:
    return _read_openai(event, "prompt", "completion")


def _read_openai(answer: JSON, taken: str, given: str) -> UsageReading:
    usage = table(answer.get("usage"))
    details = table(usage.get(f"{taken}_tokens_details"))
    whole = Usage(
        input=count(usage.get(f"{taken}_tokens")),
        cache_write=count(details.get("cache_write_tokens")),
        cache_read=count(details.get("cached_tokens")),
        output=count(usage.get(f"{given}_tokens")),
    )
    return UsageReading(whole, text(answer.get("model")))


def _read_gemini(event: JSON) -> UsageReading:
    usage = table(event.get("usageMetadata"))

    def total(*names: str) -> int | None:
        known = [n for name in names if (n := count(usage.get(f"{name}TokenCount"))) is not None]
        return sum(known) if known else None

    whole = Usage(
        input=total("prompt", "toolUsePrompt"),
        cache_read=total("cachedContent"),
        output=total("candidates", "thoughts"),
    )
    return UsageReading(whole, text(event.get("modelVersion")))


_READERS = {
    ModelProtocol.MESSAGES: read_messages,
    ModelProtocol.RESPONSES: _read_responses,
    ModelProtocol.CHAT: _read_chat,
    ModelProtocol.GEMINI: _read_gemini,
}


class AnswerReader:
    """Finds the usage in an answer as it passes, be it a stream of events or one JSON value."""

    def __init__(self, protocol: ModelProtocol) -> None:
        self._protocol, self._seen = protocol, UsageReading()
        self._pending = bytearray()
        self._is_stream: bool | None = None  # some providers send no content type

    @property
    def reading(self) -> UsageReading:
        if self._protocol == ModelProtocol.MESSAGES:
            return self._seen
        # The others include the cache in the input, and may tell of it only at the end.
        return self._seen._replace(usage=self._seen.usage.without_cache())

    def feed(self, piece: bytes) -> None:
        """An empty piece is the end."""
        if len(self._pending) <= MAX_EVENT or (b"\n" in piece and self._is_stream):
            self._pending += piece
        if self._is_stream is None and (start := piece.lstrip()[:1]):
            self._is_stream = start not in b"{["
        if self._is_stream and (b"\n" in piece or not piece):
            *lines, self._pending = (self._pending if piece else self._pending + b"\n").split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and b'"usage' in line:
                    self._take(parse(bytes(line[len(b"data:") :])))
        elif not piece:
            whole = parse(b'{"whole": %s}' % self._pending).get("whole")
            for event in whole if isinstance(whole, list) else [whole]:  # Gemini streams a list
                self._take(table(event))

    def _take(self, event: JSON) -> None:
        self._seen = self._seen.then(_READERS[self._protocol](event))


class WireMeter:
    """For one launch."""

    def __init__(self, left: Callable[[], Spend], changed: Callable[[], None]) -> None:
        """`left` gives what may still be spent, once `changed` has been called."""
        self.usage, self.priced = Usage(), Spend()
        self.unpriced_models: set[str] = set()
        self._left, self._changed = left, changed
        self._under_way: list[Call] = []
        self._dearest = Spend()  # of the requests so far
        self._turn = threading.Condition()

    @contextmanager
    def admit(self, call: Call) -> Iterator[Counter]:
        if "genai_prices" not in sys.modules:  # it loads while the model thinks
            threading.Thread(target=price, args=(Usage(input=1), call.model), daemon=True).start()
        with self._turn:
            while not self._has_room():
                self._turn.wait(0.2)  # the limits change too
            self._under_way.append(call)
        try:
            yield self._counter(call)
        finally:
            with self._turn:
                self._under_way.remove(call)
                self._turn.notify_all()

    def _has_room(self) -> bool:
        """Not while the requests under way could use up what is left, so only one overshoots."""
        left = self._left()
        if Spend().reaches(left):
            raise Rejected(403, "the budget is spent")
        priced = left.micro_dollars is not None
        most = reduce(Spend.plus, (self._most(call, priced) for call in self._under_way), Spend())
        return not most.reaches(left)

    def _most(self, call: Call, priced: bool) -> Spend:
        usage = Usage(
            input=call.size // BYTES_PER_TOKEN, output=call.max_output or USUAL_MAX_OUTPUT
        )
        dollars = price(usage, call.model).micro_dollars if priced else None
        if priced and dollars is None and not self.usage.tokens:
            dollars = self._left().micro_dollars  # an alias: the answer will name the model
        return Spend(usage.tokens, dollars).larger(self._dearest)

    def _counter(self, call: Call) -> Counter:
        assert call.protocol
        reader, counted, priced = AnswerReader(call.protocol), UsageReading(), Spend()

        def take(piece: bytes) -> None:
            nonlocal counted, priced
            reader.feed(piece)
            if (now := reader.reading) == counted:
                return
            # The whole request is priced again, since its size sets the rate.
            models = filter(None, (now.model, call.model))
            prices = (price(now.usage, model, now.cached_for_an_hour) for model in models)
            cost = next((each for each in prices if each.micro_dollars is not None), Spend())
            with self._turn:
                self.usage = added([self.usage, growth(counted.usage, now.usage)])
                self.priced = self.priced.plus(cost).minus(priced)
                self._dearest = self._dearest.larger(Spend(now.usage.tokens, cost.micro_dollars))
                if now.usage.tokens and cost.micro_dollars is None:
                    self.unpriced_models.add(now.model or call.model)
                self._changed()
            counted, priced = now, cost

        return take
