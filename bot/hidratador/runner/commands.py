"""Runs the policy's `setup` and `verify` commands, confined as the agent is."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from hidratador import clock
from hidratador.runner.confine.confinement import SandboxDirs
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.process import Exit, Program, run_process
from hidratador.runner.context import Context
from hidratador.runner.endings import Ending
from hidratador.runner.progress import Progress
from hidratador.runner.transcript import Transcript
from hidratador.text.logs import cut_log, plain_log
from hidratador.text.words import duration

_KEPT = 1 << 20  # bytes of a command's output, at each end
_SHOWN = 5_000


class FailedCommand(NamedTuple):
    command: str
    how: str  # such as "exited with code 1"
    output: str  # cut and redacted

    def __str__(self) -> str:
        return f"`{self.command[:500]}` {self.how}" + (f":\n{self.output}" if self.output else ".")


class Shell:
    def __init__(
        self,
        context: Context,
        progress: Progress,
        transcript: Transcript,
        timeout: float,
        traffic: Traffic | None = None,
    ) -> None:
        self._traffic = traffic
        self._context, self._progress = context, progress
        self._transcript, self._timeout = transcript, timeout

    def run(self, stage: str, commands: Sequence[str], dirs: SandboxDirs) -> FailedCommand | None:
        """Stops at the first that fails. After a hold, that failure means nothing."""
        for command in commands:
            self._progress.activity = f"{stage}: {command}"
            self._transcript.section(f"{stage}: {command}")
            end, output = self._one(command, dirs)
            if end.code != 0 or end.stopped:
                how = f"exited with code {end.code}" if end.signal is None else f"got {end.signal}"
                if end.stopped == Ending.TIMEOUT:
                    how = f"ran for over {duration(self._timeout)}"
                redact = self._context.secrets.redact
                shown = redact(plain_log(output)).replace(f"{dirs.folder}/", "")
                return FailedCommand(command, how, cut_log(shown, _SHOWN))
        return None

    def _one(self, command: str, dirs: SandboxDirs) -> tuple[Exit, str]:
        confinement, deadline = self._context.confinement, clock.now() + self._timeout
        head, tail, cut = bytearray(), bytearray(), False

        def take(stream: str, chunk: bytes) -> None:
            nonlocal cut
            self._transcript.write(stream, chunk)
            (head if len(head) < _KEPT else tail).extend(chunk)
            if len(tail) > 2 * _KEPT:
                del tail[:_KEPT]
                cut = True

        def reason_to_stop() -> Ending | None:
            late = Ending.TIMEOUT if clock.now() > deadline else None
            return self._progress.reason_to_stop(spending=False) or late

        if stop := reason_to_stop():
            return Exit(stopped=stop), ""
        # One stream keeps the order in which it was printed.
        argv = ["sh", "-c", 'exec sh -c "$1" 2>&1', "sh", command]
        program = Program(argv, self._context.credentials.for_commands(dirs))
        with confinement.confined(program, dirs._replace(traffic=self._traffic)) as inside:
            sinks = (partial(take, "output"), partial(take, "error"))
            end = run_process(inside, dirs.folder, b"", *sinks, reason_to_stop)
        if cut:  # at the ends of lines, so that no half of a secret is left
            head, tail = head.rpartition(b"\n")[0] + b"\n[...]\n", tail.partition(b"\n")[2]
        return confinement.exit_of(end, bytes(head[:1000])), (head + tail).decode(errors="replace")
