"""A bounded log of what this ledger saw and did. Nothing reads it to decide."""

from typing import NamedTuple

from hidratador.ledger.mirror import Mirror

KEPT = 10_000  # entries for each board


class Entry(NamedTuple):
    sequence: int
    at: int
    task: str | None
    type: str
    detail: str


def append(mirror: Mirror, task: str | None, kind: str, detail: str = "") -> None:
    ledger = mirror.ledger
    with ledger.transaction():
        sequence = latest(mirror) + 1
        row = (mirror.board, sequence, mirror.now, task, kind, detail)
        ledger.rows("INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?)", *row)
        sql = "DELETE FROM journal WHERE board = ? AND sequence <= ?"
        ledger.rows(sql, mirror.board, sequence - KEPT)


def latest(mirror: Mirror) -> int:
    sql = "SELECT max(sequence) FROM journal WHERE board = ?"
    return mirror.ledger.value(sql, mirror.board) or 0


def after(mirror: Mirror, sequence: int, limit: int) -> list[Entry]:
    sql = """SELECT sequence, at, task, type, detail FROM journal
             WHERE board = ? AND sequence > ? ORDER BY sequence LIMIT ?"""
    return list(map(Entry._make, mirror.ledger.rows(sql, mirror.board, sequence, limit)))
