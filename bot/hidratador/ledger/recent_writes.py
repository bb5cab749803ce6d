"""What each account wrote in the last hour, told from the threads: a new ledger knows it too."""

from collections.abc import Iterable, Iterator

from hidratador.core.records import OURS
from hidratador.core.thread import Thread
from hidratador.ledger.mirror import Mirror

KEPT_SECONDS = 3600


def note(mirror: Mirror, threads: Iterable[Thread]) -> None:
    horizon = mirror.now - KEPT_SECONDS
    if rows := [(mirror.board, *row) for t in threads for row in _writes(t) if row[2] >= horizon]:
        mirror.ledger.run_many("REPLACE INTO recent_writes VALUES (?, ?, ?, ?)", rows)
        sql = "DELETE FROM recent_writes WHERE board = ? AND at < ?"
        mirror.ledger.rows(sql, mirror.board, horizon)


def count(mirror: Mirror, account: str, seconds: int) -> int:
    sql = "SELECT count(*) FROM recent_writes WHERE board = ? AND account = ? AND at >= ?"
    return int(mirror.ledger.value(sql, mirror.board, account, mirror.now - seconds))


def _writes(thread: Thread) -> Iterator[tuple[str, str, int]]:
    ours = [comment for comment in thread.comments if comment.body.startswith(OURS)]
    for comment in ours:
        yield str(comment.id), comment.author, comment.at
        if comment.edited:
            yield f"{comment.id}@{comment.edited}", comment.editor, comment.edited
    for event in thread.events:
        if event.kind == "review_requested" or (ours and event.after >= ours[0].id):
            yield f"{thread.id}/{event.id}", event.actor, event.at
