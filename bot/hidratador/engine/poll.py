"""Compares what threads show with what they should show, and writes the difference."""

import math
from typing import NamedTuple

from hidratador.core.agenda import forecast
from hidratador.core.display import repairs
from hidratador.core.state import READY, REVIEW
from hidratador.engine import handoff
from hidratador.engine.board import Board
from hidratador.engine.plan import tidy
from hidratador.engine.sync import freshen, read, sync
from hidratador.engine.tend import Tending
from hidratador.ledger import folding, recent_writes
from hidratador.trackers.protocol import Listing


class Polled(NamedTuple):
    problems: dict[str, str]
    deferred: int
    tasks: list[str]  # with one issue: the tasks that it concerns


def poll(board: Board, issue: str | None = None, full: bool = False) -> Polled:
    mirror = board.mirror
    board.begin()
    with board.tracker.transaction():
        if issue is None:
            sync(board, full=full)
        concerned = _concerned(board, issue) if issue else []
        if board.config:
            board.check_account()
        allowance = _allowance(board)
        admitted, deferred = _admit(board, concerned if issue else mirror.owed(), allowance)
        tending = Tending(board, allowance)
        tending.run(admitted)
    refused = {id_: error.message for id_, error in tending.failures.items() if mirror.has(id_)}
    standing = {
        id_: text for id_, text in mirror.problems().items() if not issue or id_ in concerned
    }
    return Polled(
        standing | tending.problems | refused, deferred + len(tending.deferred), concerned
    )


def _concerned(board: Board, issue: str) -> list[str]:
    """The task that an issue is, or those whose work a pull request holds."""
    mirror = board.mirror
    freshen(board, [issue])
    ids, found = [issue], mirror.recorded(issue)
    if found and found.is_pull:
        if found.closed and not found.closes and not mirror.linked_from(issue):
            read(board, [], Listing((mirror.policy.labels.of(REVIEW),), newest_only=True))
        ids = list(dict.fromkeys([*found.closes, *mirror.linked_from(issue)]))
        freshen(board, ids)
    return [task.id for task in map(mirror.recorded, ids) if task and task.is_task]


def _allowance(board: Board) -> float:
    limits = board.tracker.write_limits.items()
    left = (most - recent_writes.count(board.mirror, board.account, span) for span, most in limits)
    return min(left, default=math.inf)


def _admit(board: Board, owed: list[str], allowance: float) -> tuple[list[str], int]:
    """The tasks that the allowance can bring to rest, and how many others must wait."""
    admitted: list[str] = []
    deferred, at_rest = 0, []
    for id_ in owed:
        revision, cost = board.mirror.revision(id_), _cost(board, id_)
        if not cost:
            at_rest.append((id_, revision))
        elif cost <= allowance or (not admitted and allowance > 0):
            admitted.append(id_)
            allowance -= cost
        else:
            deferred += 1
    folding.settle_debts(board.mirror, at_rest)
    return admitted, deferred


def _cost(board: Board, id_: str) -> int:
    """About how many writes a task needs, found without rendering any."""
    found = board.find(id_)
    if found is None or found[1].left_alone:
        return 0
    thread, task = found
    ahead = forecast(task, board.mirror)
    display = repairs(ahead.task, board.mirror.policy, ahead.waiting)
    cost = len(ahead.steps) + len(display) + len(tidy(board, task))
    if task.status == READY and not ahead.steps:
        comment = handoff.holder(board, thread, task)
        cost += not comment or not handoff.is_current(board, thread, task, comment)
    return cost
