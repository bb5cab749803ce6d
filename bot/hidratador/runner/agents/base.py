"""What the adapters share."""

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.spend import Spend
from hidratador.runner.agents.accounts import Account, ModelAccess, Outside
from hidratador.runner.agents.prices import Usage
from hidratador.runner.agents.report import MAX_RESULT, AgentRole, Report, parse
from hidratador.runner.agents.routes import Route
from hidratador.runner.confine.process import Exit, Program
from hidratador.runner.endings import Ending

_QUOTA_ERROR = (
    r"(?i)usage limit|hit your [\w -]{0,20}limit|out of (extra usage|credits)|credit balance"
    r"|spend(ing)? (cap|limit)|quota exceeded|insufficient.quota|exceeded your current quota"
)
# Those of them that no waiting ends. Gemini words its limit for each minute as a quota.
_CREDIT_ERROR = (
    r"(?i)out of credits|credit balance|spend(ing)? (cap|limit)|insufficient.(quota|credits)"
    r"|quota exceeded\. check your plan"
)
MAX_EVENT = 4 << 20  # bytes; a longer line is a tool's output, and is skipped


class LaunchSpec(NamedTuple):
    """What one launch is given."""

    arguments: tuple[str, ...]  # a plain command, or further arguments for an agent's CLI
    env: Mapping[str, str]
    scratch: Path  # private, and removed afterwards
    route: Route = Route()
    max_turns: int | None = None
    confined: bool = False
    role: AgentRole = AgentRole.WORK
    schema: JSON = AgentRole.WORK.schema  # of its result
    access: ModelAccess | None = None  # None if it finds its model by itself


class Agent(ABC):
    """One launch. Its public facts are numbers or words from our own lists, never its text."""

    name: ClassVar[str] = ""  # for --agent, and its program unless it is given a command
    aliases: ClassVar[tuple[str, ...]] = ()
    credentials: ClassVar[str] = ""  # a pattern for the variables that lead it to its own model
    home_variable: ClassVar[str] = ""  # names the folder of its settings and its login
    home_default: ClassVar[str] = ""  # that folder, under the user's home
    login_file: ClassVar[str] = ""  # in that folder
    package: ClassVar[str] = ""  # on npm, at the version that the work workflow installs
    least_node: ClassVar[int] = 0  # the Node.js that it needs, if a hosted runner's may be older
    key_variable: ClassVar[str] = ""  # where that workflow puts the model's key
    url_variable: ClassVar[str] = ""  # and the address of a provider other than the usual one
    calls_home: ClassVar[tuple[str, ...]] = ()  # hosts that it tries, and does without
    knows_its_cost: ClassVar[bool] = True  # else it tells only tokens, and we price them
    has_turn_limit: ClassVar[bool] = False

    def __init__(self, spec: LaunchSpec) -> None:
        self.spec = spec
        self.usage = Usage()
        self.priced = Spend()  # the part of it that has a price
        self.unpriced_models: set[str] = set()
        self.resets_at: int | None = None  # of a spent allowance, by this machine's clock
        self.is_out_of_credit = False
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
        tokens = self.usage.tokens
        unpriced = tokens and max(tokens - (self.priced.tokens or 0), 0)
        return Spend(tokens, self.priced.micro_dollars, unpriced)

    @classmethod
    def settings_folder(cls, env: Mapping[str, str]) -> Path | None:
        if not cls.home_variable:
            return None
        return Path(env.get(cls.home_variable) or Path.home() / cls.home_default).absolute()

    @classmethod
    def login_secrets(cls, env: Mapping[str, str]) -> list[str]:
        home = cls.settings_folder(env)
        text = (read_regular(home / cls.login_file) or b"").decode(errors="replace") if home else ""
        return re.findall(r'(?i)(?:token|key)"\s*:\s*"([^"]{16,})"', text)

    @classmethod
    def find_account(cls, outside: Outside, model: str | None) -> Account | None:
        """The one that it would use by itself, if it were not confined."""
        return None

    def write_settings(self, users: Path) -> None:  # noqa: B027
        """Gives a confined launch those of the user's settings that choose and limit its model."""

    def prompt(self, task: str) -> str:
        return task

    @abstractmethod
    def command(self) -> Program: ...

    @abstractmethod
    def feed(self, chunk: bytes) -> bytes:
        """Takes the next piece of standard output, and gives it as a log should show it."""

    def poll(self) -> Ending | None:
        """Reads what the agent says outside its output. Gives an ending if it is stuck."""
        return None

    @abstractmethod
    def judge(self, end: Exit) -> Ending:
        """Names the ending, once the process has gone."""


class StreamingAgent(Agent):
    """An agent that prints one JSON event to a line."""

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        self._lines = Lines()
        self._printed = False

    def feed(self, chunk: bytes) -> bytes:
        self._printed = self._printed or not chunk.isspace()
        events = self._lines.events(chunk)
        for event in events:
            self.take(event)
        if not self.final_event and b"{" not in chunk[:8] and not self._lines.pending:
            return chunk  # it never got as far as its stream
        described = (line for event in events for line in self.describe(event) if line)
        return "".join(f"{line}\n" for line in described).encode(errors="replace")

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
    def describe(self, event: JSON) -> Iterator[str]:
        """What a person would want to read of an event."""

    @abstractmethod
    def judge_final_event(self) -> Ending: ...


class Lines:
    """Cuts a byte stream into JSON objects, holding at most `MAX_EVENT` bytes."""

    def __init__(self) -> None:
        self._line = bytearray()
        self.broken = False  # some line began as an object and was none

    @property
    def pending(self) -> bool:
        return b"{" in self._line[:8]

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


def is_quota_error(error: str) -> bool:
    """A subscription's, a credit balance's or a spend cap's. No task is at fault for those."""
    return bool(re.search(_QUOTA_ERROR, error))


def is_credit_error(error: str, status: int | None) -> bool:
    return status == 402 or bool(re.search(_CREDIT_ERROR, error))


def known_word(word: object, allowed: Collection[str]) -> str | None:
    """Keeps an agent from putting its own text into a diagnostic."""
    if word is None:
        return None
    return word if isinstance(word, str) and word in allowed else "other"


def read_regular(path: Path) -> bytes | None:
    """The start of a regular file. A link could lead out of a sandbox, and a pipe would block."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        return os.read(descriptor, MAX_RESULT + 1).rstrip() if regular else None
    finally:
        os.close(descriptor)


def read_json(path: Path) -> JSON:
    """One of the user's own files, which may be a link."""
    try:
        return parse(path.read_bytes()) if path.is_file() else {}
    except OSError:
        return {}
