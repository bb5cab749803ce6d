"""Remembers the handoffs that a poll's dry run would post, for as long as nothing changes."""

from importlib.metadata import version
from typing import NamedTuple

from hidratador.core.codec import decode, encode
from hidratador.core.digest import digest
from hidratador.core.state import READY
from hidratador.core.writes import Write
from hidratador.engine.engine import Engine
from hidratador.trackers.protocol import WriteResult

_KEY = "rehearsal"


class _Stored(NamedTuple):
    writes: tuple[Write, ...]
    deferred: int


class Rehearsal:
    def __init__(self, engine: Engine, allowance: float) -> None:
        mirror = engine.mirror
        facts = (version("hidratador"), mirror.version(), engine.account, allowance)
        self._basis = digest(repr((facts, mirror.policy, mirror.templates())))
        self._engine, self._earlier = engine, len(engine.writes)

    def recall(self) -> int | None:
        """Lists the same writes again, and gives how many tasks were deferred. None if it can't."""
        basis, _, text = (self._engine.mirror.get(_KEY) or "").partition(" ")
        if basis != self._basis:
            return None
        stored = decode(_Stored, text)
        self._engine.writes += ((write, WriteResult("dry")) for write in stored.writes)
        return stored.deferred

    def remember(self, deferred: int) -> None:
        """Only writes to READY tasks, since what a merge would do rests on the others."""
        mirror = self._engine.mirror
        writes = tuple(write for write, _ in self._engine.writes[self._earlier :])
        tasks = map(mirror.expected, {write.issue for write in writes})
        if writes and all(task and task.status == READY for task in tasks):
            mirror.set(_KEY, f"{self._basis} {encode(_Stored(writes, deferred))}")
