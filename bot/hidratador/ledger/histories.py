"""Each task's history as JSON, made when it is folded, so that an export parses no thread."""

import json

from hidratador.core.history_views import NO_HISTORY, history_view
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.trust import Trust
from hidratador.ledger.mirror import Mirror

_EMPTY = json.dumps(NO_HISTORY)


def store(mirror: Mirror, task: Task, thread: Thread, trust: Trust) -> None:
    if task.record.seq:
        view = json.dumps(history_view(task, thread, mirror.thread, trust))
        mirror.ledger.rows("REPLACE INTO histories VALUES (?, ?, ?)", mirror.board, task.id, view)
    else:
        sql = "DELETE FROM histories WHERE board = ? AND task = ?"
        mirror.ledger.rows(sql, mirror.board, task.id)


def stored(mirror: Mirror) -> dict[str, str]:
    """By task. A task that is expected to change is left out, since its history will too."""
    sql = """SELECT id, history FROM tasks LEFT JOIN histories
             ON histories.board = tasks.board AND histories.task = tasks.id
             WHERE tasks.board = ? AND expected IS NULL"""
    return {id_: text or _EMPTY for id_, text in mirror.ledger.rows(sql, mirror.board)}
