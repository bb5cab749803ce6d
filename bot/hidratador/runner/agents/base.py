"""What the adapters share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.spend import Spend
from hidratador.runner.process import Exit, Program
from hidratador.runner.report import Report, parse
from hidratador.runner.routes import Route
from hidratador.runner.verdicts import Ending

MAX_EVENT = 4 << 20  # bytes; a longer line is a tool's output, and is skipped


class Usage(NamedTuple):
    input: int | None = None  # uncached
    cache_write: int | None = None
    cache_read: int | None = None
    output: int | None = None

    @property
    def tokens(self) -> int | None:
        """What counts against a budget."""
        known = [n for n in (self.input, self.cache_write, self.output) if n is not None]
        return sum(known) if known else None


def added(usages: Iterable[Usage]) -> Usage:
    columns = ([n for n in column if n is not None] for column in zip(*usages, strict=True))
    return Usage(*(sum(known) if known else None for known in columns))


def greatest(*usages: Usage) -> Usage:
    """Merges several accounts of the same spending, so that it counts once."""
    columns = zip(*usages, strict=True)
    return Usage(*(max((n for n in c if n is not None), default=None) for c in columns))


class Setup(NamedTuple):
    """What one launch is given."""

    arguments: tuple[str, ...]  # a plain command, or further arguments for an agent's CLI
    env: Mapping[str, str]
    scratch: Path  # private, and removed afterwards
    route: Route = Route()
    max_turns: int | None = None
    contained: bool = False

    @property
    def key(self) -> str:
        return self.env.get(self.route.key_env or "", "")


class Agent(ABC):
    """One launch. Its public facts are numbers or words from our own lists, never its text."""

    name: ClassVar[str] = ""  # for --agent, and its program unless it is given a command
    aliases: ClassVar[tuple[str, ...]] = ()
    credentials: ClassVar[str] = ""  # a pattern for the variables that lead it to its own model
    has_turn_limit: ClassVar[bool] = False

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.usage = Usage()
        self.turns: int | None = None
        self.final_event: str | None = None
        self.final_subtype: str | None = None
        self.stop_reason: str | None = None
        self.http_status: int | None = None
        self.result_place: str | None = None
        self.complete = False  # its final event has come
        self.report = Report()
        self.activity = ""  # its own words, for the terminal only

    @property
    def spend(self) -> Spend:
        return Spend(self.usage.tokens)

    @abstractmethod
    def command(self) -> Program: ...

    @abstractmethod
    def feed(self, chunk: bytes) -> None:
        """Takes the next piece of standard output."""

    def poll(self) -> Ending | None:
        """Reads what the agent says outside its output. Gives an ending if it is stuck."""
        return None

    @abstractmethod
    def judge(self, end: Exit) -> Ending:
        """Names the ending, once the process has gone."""


class StreamingAgent(Agent):
    """An agent that prints one JSON event to a line."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._lines = Lines()
        self._printed = False

    def feed(self, chunk: bytes) -> None:
        self._printed = self._printed or not chunk.isspace()
        for event in self._lines.events(chunk):
            self.take(event)

    def judge(self, end: Exit) -> Ending:
        self.feed(b"\n")
        if self.complete:
            return self.judge_final_event()
        if self.final_event or self._lines.broken:
            return Ending.TRUNCATED_STREAM
        return judge_silence(end, self._printed, misplaced=False)

    @abstractmethod
    def take(self, event: JSON) -> None: ...

    @abstractmethod
    def judge_final_event(self) -> Ending: ...


class Lines:
    """Cuts a byte stream into JSON objects, holding at most `MAX_EVENT` bytes."""

    def __init__(self) -> None:
        self._line = bytearray()
        self.broken = False  # some line began as an object and was none

    def events(self, chunk: bytes) -> list[JSON]:
        head, newline, rest = chunk.partition(b"\n")
        if len(self._line) <= MAX_EVENT:
            self._line += head
        if not newline:
            return []
        whole, _, tail = rest.rpartition(b"\n")
        first, self._line = bytes(self._line), bytearray(tail)
        lines = [first, *whole.split(b"\n")] if b"{" in whole else [first]
        events = [parse(line) for line in lines if len(line) <= MAX_EVENT and b"{" in line[:8]]
        self.broken = self.broken or not all(events)
        return [event for event in events if event]


def judge_silence(end: Exit, printed: bool, misplaced: bool) -> Ending:
    """The ending of an agent that left no result."""
    if misplaced:
        return Ending.MISPLACED_RESULT
    if end.code != 0:
        return Ending.CRASHED
    return Ending.REFUSAL if printed else Ending.EMPTY_OUTPUT


def listed(word: object, allowed: Collection[str]) -> str | None:
    """Keeps an agent from putting its own text into a diagnostic."""
    if word is None:
        return None
    return word if isinstance(word, str) and word in allowed else "other"
