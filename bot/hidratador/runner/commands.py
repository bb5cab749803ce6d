"""Runs `setup` and `verify` commands one after another in one sandbox."""

import math
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from hidratador import clock
from hidratador.runner.confine.confinement import SandboxDirs
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.process import Exit, Program, run_process
from hidratador.runner.context import Context
from hidratador.runner.endings import Ending, Findings
from hidratador.runner.progress import Progress
from hidratador.runner.transcript import Transcript
from hidratador.text.logs import cut_log, plain_log
from hidratador.text.words import duration

SETUP, VERIFY = "setup", "verify"
_KEPT = 1 << 20  # bytes of a command's output, at each end
_SHOWN = 5_000
# One process runs them all, so a service that one command starts is there for the next. It prints
# the mark before each. Their two streams are joined, which keeps the order of what they print.
_RUN_EACH = """mark=$1; shift
for command; do printf '\\036%s' "$mark"; sh -c "$command" 2>&1 || exit; done"""


class ShellStep(NamedTuple):
    stage: str
    command: str


class FailedCommand(NamedTuple):
    stage: str
    command: str
    how: str  # such as "exited with code 1"
    output: str  # cut and redacted
    advice: str  # for this machine's user only

    def __str__(self) -> str:
        return f"`{self.command[:500]}` {self.how}" + (f":\n{self.output}" if self.output else ".")

    @property
    def findings(self) -> Findings:
        return Findings(str(self), self.advice, self.output)


class CommandsRun(NamedTuple):
    timings: tuple[tuple[ShellStep, float], ...] = ()  # the seconds of each step that began
    failed: FailedCommand | None = None  # if one did, it is the last of those

    @property
    def verify_seconds(self) -> float:
        return sum(seconds for step, seconds in self.timings if step.stage == VERIFY)


def steps(stage: str, commands: Sequence[str]) -> list[ShellStep]:
    return [ShellStep(stage, command) for command in commands]


class Shell:
    def __init__(
        self,
        context: Context,
        progress: Progress,
        transcript: Transcript,
        timeout: float,
        traffic: Traffic | None = None,
    ) -> None:
        self._context, self._progress, self._traffic = context, progress, traffic
        self._transcript, self._timeout = transcript, timeout

    def run(
        self, todo: Sequence[ShellStep], dirs: SandboxDirs, where: str = "", limit: float = math.inf
    ) -> CommandsRun:
        """Stops at the first that fails. After a hold, that failure means nothing.

        `where` names the checkout to a person. A `limit` is for all the verify steps together.
        """
        if not todo:
            return CommandsRun()
        confinement = self._context.confinement
        reader = _Reader(todo, where, self._progress, self._transcript, self._timeout, limit)
        end = Exit(stopped=reader.reason_to_stop())
        if not end.stopped:
            argv = ["sh", "-c", _RUN_EACH, "sh", reader.mark, *(step.command for step in todo)]
            program = Program(argv, self._context.credentials.for_commands(dirs))
            with confinement.confined(program, dirs._replace(traffic=self._traffic)) as inside:
                end = run_process(
                    inside, dirs.folder, b"", reader.stdout, reader.stderr, reader.reason_to_stop
                )
        timings, output = reader.finish()
        if not timings:
            end = confinement.exit_of(end, output[:1000].encode())
        if end.code == 0 and not end.stopped and len(timings) == len(todo):
            return CommandsRun(timings)
        how = f"exited with code {end.code}" if end.signal is None else f"got {end.signal}"
        if end.stopped == Ending.TIMEOUT:
            how = f"ran for over {duration(reader.allowed)}"
        shown = self._context.secrets.redact(plain_log(output)).replace(f"{dirs.folder}/", "")
        shown = cut_log(shown, _SHOWN)
        failed = FailedCommand(*reader.step, how, shown, self._context.advice(shown, dirs))
        return CommandsRun(timings, failed)


class _Reader:
    """Follows the steps by the marks in their output, and keeps the last one's output."""

    def __init__(
        self,
        todo: Sequence[ShellStep],
        where: str,
        progress: Progress,
        transcript: Transcript,
        timeout: float,
        limit: float,
    ) -> None:
        self._todo, self._where, self._timeout, self._limit = todo, where, timeout, limit
        self._progress, self._transcript = progress, transcript
        self.mark = secrets.token_hex(8)
        self._began: list[float] = []
        self.allowed, self._deadline = timeout, clock.now() + timeout
        self._verify_ends = math.inf
        self._held_back = b""
        self._head, self._tail, self._is_cut = bytearray(), bytearray(), False

    @property
    def step(self) -> ShellStep:
        return self._todo[max(len(self._began) - 1, 0)]

    def stdout(self, chunk: bytes) -> None:
        mark = b"\036" + self.mark.encode()  # in two parts, or a list of processes would hold it
        *ended, rest = (self._held_back + chunk).split(mark)
        for output in ended:
            self._take("output", output)
            self._begin_next()
        start = rest.rfind(mark[:1], -len(mark))
        end = start if start >= 0 and mark.startswith(rest[start:]) else len(rest)
        self._take("output", rest[:end])
        self._held_back = rest[end:]

    def stderr(self, chunk: bytes) -> None:
        self._take("error", chunk)

    def reason_to_stop(self) -> Ending | None:
        late = Ending.TIMEOUT if clock.now() > self._deadline else None
        return self._progress.reason_to_stop(spending=False) or late

    def finish(self) -> tuple[tuple[tuple[ShellStep, float], ...], str]:
        """The seconds of each step that began, and the last one's output."""
        self._take("output", self._held_back)
        ends = [*self._began[1:], clock.now()]
        seconds = (end - began for began, end in zip(self._began, ends, strict=False))
        head, tail = self._head, self._tail
        if self._is_cut:  # at the ends of lines, so that no half of a secret is left
            head, tail = head.rpartition(b"\n")[0] + b"\n[...]\n", tail.partition(b"\n")[2]
        return tuple(zip(self._todo, seconds, strict=False)), (head + tail).decode(errors="replace")

    def _begin_next(self) -> None:
        if len(self._began) == len(self._todo):  # a command forged the mark
            return
        self._began.append(now := clock.now())
        self._deadline = now + self._timeout
        if self.step.stage == VERIFY and self._limit < math.inf:
            self._verify_ends = min(self._verify_ends, now + self._limit)
            self.allowed, self._deadline = self._limit, self._verify_ends
        self._head, self._tail, self._is_cut = bytearray(), bytearray(), False
        title = f"{self.step.stage} {self._where}".strip() + f": {self.step.command}"
        self._progress.enter(title)
        self._transcript.section(title)

    def _take(self, stream: str, chunk: bytes) -> None:
        self._transcript.write(stream, chunk)
        (self._head if len(self._head) < _KEPT else self._tail).extend(chunk)
        if len(self._tail) > 2 * _KEPT:
            del self._tail[:_KEPT]
            self._is_cut = True
