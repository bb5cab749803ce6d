"""Opens an issue exactly once."""

import os

from ..core.fold import task_line
from ..core.writes import Write
from .board import NEW, Board
from .confirm import MOST_DOUBTS, converge, in_doubt
from .sync import read, sync


def open_issue(
    board: Board, key: str | None, request: str, title: str, body: str, label: str
) -> str:
    """The id of the issue that holds the key. With no key, a random one finds a lost reply."""
    mirror, mark = board.mirror, key or os.urandom(8).hex()
    own_id = key if key and not mirror.repo else ""
    write = Write("create_issue", own_id, task_line(f"{mark}:{request}") + body, title, label=label)
    for _ in range(MOST_DOUBTS):
        receipt = board.send(write)
        if receipt.outcome == "dry":
            return own_id or NEW
        if receipt.id:
            read(board, [receipt.id])
        if mirror.repo and (key or not receipt.id):  # another machine may have the same key
            board.tracker.wait(board.tracker.settle_time)
            sync(board)
        if holder := mirror.added_as(mark) or receipt.id:
            if receipt.id not in ("", holder):
                _withdraw(board, receipt.id, label)
            return holder
    raise in_doubt()


def _withdraw(board: Board, issue: str, label: str) -> None:
    """GitHub lets no token delete an issue, so a duplicate becomes a closed one that is no task."""

    def missing() -> list[Write]:
        thread = board.mirror.thread(issue)
        writes = [Write("remove_label", issue, label=label)] if thread and thread.labels else []
        still_open = thread and not thread.closed
        return writes + ([Write("close", issue, reason="not_planned")] if still_open else [])

    converge(board, [issue], missing)
