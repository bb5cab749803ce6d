"""One child process in a group of its own: fed, read as it prints, and stopped whole."""

import os
import selectors
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from hidratador import clock
from hidratador.runner.endings import Ending

CHUNK = 65536
TICK = 0.05
GRACE = 5.0  # seconds from SIGTERM to SIGKILL
DRAIN = 1.0  # seconds of further reading, as a daemon that left the group may keep the pipes

Sink = Callable[[bytes], None]


class Program(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]
    group: Callable[[int], int] = int  # from its process id to the group that is asked to end
    descriptors: Sequence[int] = ()  # which it inherits


class Exit(NamedTuple):
    code: int | None = None
    signal: str | None = None
    stopped: Ending | None = None  # why we stopped it, if we did


def run_process(
    command: Program,
    folder: Path,
    prompt: bytes,
    stdout: Sink,
    stderr: Sink,
    reason_to_stop: Callable[[], Ending | None],
) -> Exit:
    """Raises OSError if it cannot start. Nothing of its group outlives the call."""
    with TemporaryFile() as stdin:  # unlike a pipe, it cannot block on a child that never reads
        stdin.write(prompt)
        stdin.seek(0)
        child = subprocess.Popen(
            command.argv,
            cwd=folder,
            env=command.env,
            pass_fds=command.descriptors,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    assert child.stdout and child.stderr
    stopped = None
    with child, selectors.DefaultSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ, stdout)
        pipes.register(child.stderr, selectors.EVENT_READ, stderr)
        with _killed_at_the_end(child.pid):
            while child.poll() is None and not (stopped := reason_to_stop()):
                _read(pipes)
            _signal_group(command.group(child.pid) if stopped else child.pid, signal.SIGTERM)
            deadline = clock.end_of_pause(GRACE)
            while (child.poll() is None or pipes.get_map()) and clock.now() < deadline:
                if not _read(pipes) and child.poll() is not None:
                    break
        deadline = clock.now() + DRAIN
        while pipes.get_map() and clock.now() < deadline and _read(pipes):
            pass
    if child.returncode >= 0:
        return Exit(code=child.returncode, stopped=stopped)
    names = {member.value: member.name for member in signal.Signals}
    return Exit(signal=names.get(-child.returncode, str(-child.returncode)), stopped=stopped)


def _read(pipes: selectors.BaseSelector) -> bool:
    """Hands on what has been printed. False if a tick passed in silence."""
    ready = pipes.select(TICK if pipes.get_map() else TICK / 10)
    for key, _ in ready:
        if chunk := os.read(key.fd, CHUNK):
            key.data(chunk)
        else:
            pipes.unregister(key.fd)
    return bool(ready)


@contextmanager
def _killed_at_the_end(group: int) -> Iterator[None]:
    """Kills the group after the block, and also if we are killed ourselves.

    The watchdog wakes when its input closes, which the kernel does for a dead parent.
    """
    script = f"read -r _; kill -s KILL -- -{group}"
    try:
        with subprocess.Popen(
            ["/bin/sh", "-c", script],
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ):
            yield
    finally:
        _signal_group(group, signal.SIGKILL)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
        os.killpg(group, number)
