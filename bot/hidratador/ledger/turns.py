"""Keeps what a task's turn rests on besides its own thread: others' scopes, and cycles."""

import json
from collections.abc import Iterable

from hidratador.core import graph
from hidratador.ledger.mirror import Mirror


def want(mirror: Mirror, task: str, scope: Iterable[str]) -> None:
    """Notes the paths that a READY task would claim."""
    mirror.ledger.rows("DELETE FROM wanted_paths WHERE board = ? AND task = ?", mirror.board, task)
    if rows := [(mirror.board, task, key) for key in set(scope)]:
        mirror.ledger.run_many("INSERT INTO wanted_paths VALUES (?, ?, ?)", rows)


def wanting(mirror: Mirror, scope: Iterable[str]) -> list[str]:
    """The READY tasks that a reservation of these paths would keep waiting."""
    return [task for (task,) in mirror.overlapping("task", "wanted_paths", scope)]


def note_new_waits(mirror: Mirror, task: str) -> None:
    """A task waits for others than it did. That matters only if any may be waiting for it."""
    sql = "SELECT 1 FROM reservations WHERE board = ? AND task = ? LIMIT 1"
    if (
        mirror.linked_from(task)
        or mirror.cycle(task)
        or mirror.ledger.rows(sql, mirror.board, task)
    ):
        mirror.set("cycles_outdated", "1")


def find_cycles(mirror: Mirror) -> set[str]:
    """One search serves the whole board. Returns the tasks for which its outcome is new."""
    if not mirror.get("cycles_outdated"):
        return set()
    sql = "SELECT id, awaits FROM tasks WHERE board = ? AND awaits IS NOT NULL"
    edges = {task: awaits.split("\n") for task, awaits in mirror.ledger.rows(sql, mirror.board)}
    before, now = json.loads(mirror.get("cycles") or "[]"), graph.cycles(edges)
    mirror.set("cycles", json.dumps(now))
    mirror.set("cycles_outdated", "")
    return {task for group in {*map(tuple, before)} ^ {*map(tuple, now)} for task in group}
