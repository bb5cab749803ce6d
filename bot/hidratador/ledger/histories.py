"""Each task's history as JSON, made when it is folded, so that an export parses no thread.

They are entries of `meta`, which an earlier release ignores. Like the rows, they are all made
again after another release has written to the ledger.
"""

import json

from hidratador.core.history_views import NO_HISTORY, history_view
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.trust import Trust
from hidratador.ledger.mirror import Mirror

_PREFIX = "history/"
_EMPTY = json.dumps(NO_HISTORY)


def store(mirror: Mirror, task: Task, thread: Thread, trust: Trust) -> None:
    if task.record.seq:
        view = history_view(task, thread, mirror.thread, trust)
        mirror.set(_PREFIX + task.id, json.dumps(view))
    else:
        drop(mirror, task.id)


def drop(mirror: Mirror, task: str) -> None:
    mirror.ledger.rows("DELETE FROM meta WHERE board = ? AND key = ?", mirror.board, _PREFIX + task)


def stored(mirror: Mirror) -> dict[str, str]:
    """By task. A task that is expected to change is left out, since its history will too."""
    sql = """SELECT id, (SELECT value FROM meta WHERE board = ?1 AND key = ?2 || id)
             FROM tasks WHERE board = ?1 AND expected IS NULL"""
    return {id_: text or _EMPTY for id_, text in mirror.ledger.rows(sql, mirror.board, _PREFIX)}
