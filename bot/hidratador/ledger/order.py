"""Keeps each pull request's position among the others on its base."""

from collections import defaultdict

from hidratador.core.codec import decode, encode
from hidratador.core.order import Place, positions
from hidratador.core.pull_request import Position
from hidratador.ledger.mirror import Mirror

_OUTDATED = "order_outdated"


def position(mirror: Mirror, task: str) -> Position:
    sql = "SELECT position FROM tasks WHERE board = ? AND id = ?"
    return decode(Position, mirror.ledger.value(sql, mirror.board, task) or "{}")


def note_place(mirror: Mirror, task: str, place: Place | None) -> None:
    sql = "UPDATE tasks SET place = ?3 WHERE board = ?1 AND id = ?2 AND place IS NOT ?3 RETURNING 1"
    if mirror.ledger.rows(sql, mirror.board, task, place and encode(place)):
        mark_outdated(mirror)


def mark_outdated(mirror: Mirror) -> None:
    mirror.set(_OUTDATED, "1")


def is_outdated(mirror: Mirror) -> bool:
    return bool(mirror.get(_OUTDATED))


def line_up(mirror: Mirror) -> list[str]:
    """One pass serves the whole board. Returns the tasks whose position has changed."""
    if not is_outdated(mirror):
        return []
    sql = """SELECT id, place, position FROM tasks INDEXED BY tasks_placed
             WHERE board = ? AND coalesce(place, position) IS NOT NULL"""
    rows = mirror.ledger.rows(sql, mirror.board)
    by_base = defaultdict[str, dict[str, Place]](dict)
    for task, stored, _ in rows:
        if stored:
            place = decode(Place, stored)
            by_base[place.base][task] = place
    found = {
        task: encode(each)
        for places in by_base.values()
        for task, each in positions(places, merges=bool(mirror.policy.merge)).items()
        if each != Position()
    }
    changed = [task for task, _, before in rows if found.get(task) != before]
    mirror.ledger.run_many(
        """UPDATE tasks SET position = ?3,
           task = json_set(task, '$.position', json(coalesce(?3, '{}')))
           WHERE board = ?1 AND id = ?2""",
        ((mirror.board, task, found.get(task)) for task in changed),
    )
    mirror.set(_OUTDATED, "")
    return changed
