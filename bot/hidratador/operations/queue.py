"""Which tasks can start now: critical ones, then revisions, then the other READY ones."""

from collections.abc import Iterable
from heapq import merge
from typing import NamedTuple

from hidratador.core.command import Command
from hidratador.core.errors import Refusal
from hidratador.core.guards import board_unheld, under_daily_cap, unmet
from hidratador.core.ids import cite
from hidratador.core.outages import PATIENCE_SECONDS, lasting_outage
from hidratador.core.revisions import quiet_at
from hidratador.core.rules import Verb, decide
from hidratador.core.scope import ancestors
from hidratador.core.starting import passed_over
from hidratador.core.state import READY
from hidratador.core.task import Task
from hidratador.ledger.mirror import Mirror

MAX_WAITING = 20


class Queue(NamedTuple):
    tasks: list[Task]
    waiting: list[tuple[Task, str]]


def queue(mirror: Mirror, limit: int, skip: frozenset[str] = frozenset()) -> Queue:
    """Up to `limit` tasks that can start side by side, and why the first others cannot."""
    try:
        board_unheld(mirror)
        under_daily_cap(mirror)
    except Refusal:
        limit = 0
    with mirror.remembering():
        tasks = merge(mirror.revisions(), mirror.tasks(READY), key=_urgency)
        return _queue(mirror, (task for task in tasks if task.id not in skip), limit)


def _urgency(task: Task) -> tuple[bool, bool]:
    return not task.is_critical, not task.revision


def _queue(mirror: Mirror, tasks: Iterable[Task], limit: int) -> Queue:
    found = Queue([], [])
    taken: dict[str, str] = {}  # each chosen key, with its task
    above: dict[str, str] = {}  # and each directory that holds one
    for task in tasks:
        explained = len(found.waiting) >= MAX_WAITING
        if explained and len(found.tasks) >= limit:
            break
        if explained and unmet(task, mirror):  # the reason would cost a search for a cycle
            continue
        lineages = [ancestors(key) for key in task.scope]
        rivals = [above.get(key) for key in task.scope]
        rivals += (taken.get(key) for lineage in lineages for key in lineage)
        reason = why_waiting(task, mirror)
        if not reason and (rival := next(filter(None, rivals), None)):
            reason = f"its scope overlaps that of {cite(rival)}, which goes first"
        if not reason and len(found.tasks) < limit:
            found.tasks.append(task)
            taken |= dict.fromkeys(task.scope, task.id)
            above |= {key: task.id for lineage in lineages for key in lineage}
        elif not explained:
            found.waiting.append((task, reason or "it can start, but others go first"))
    return found


def why_waiting(task: Task, mirror: Mirror) -> str:
    """Why a READY task or a revision is not offered, or "" if it is."""
    try:
        decide(task, Command(Verb.START, at=mirror.now), mirror)
    except Refusal as refusal:
        return refusal.message
    if wait := passed_over(task, mirror):
        return wait.reason
    return "a newer Hidratador wrote its record" if task.newer_format else ""


def model_retry_at(mirror: Mirror) -> int | None:
    """When a model that has turned this account away for good is worth asking again.

    None once any agent has had an answer since.
    """
    account, refused = mirror.get("account"), 0
    for task in mirror.model_outages(mirror.now - 2 * PATIENCE_SECONDS):
        outage, session = lasting_outage(task), task.state.session
        if outage and session and session.account == account:
            refused = max(refused, outage.at)
    if not refused or any(spend.tokens for _, _, spend in mirror.spending(refused)):
        return None
    return refused + PATIENCE_SECONDS


def next_revision_at(mirror: Mirror) -> int | None:
    """When a revision may next fall due by the clock alone, as reviews turn a minute old."""
    unheld = (task for task in mirror.in_review() if not task.held and not task.revision)
    times = (quiet_at(task, mirror.policy, mirror.now) for task in unheld)
    return min(filter(None, times), default=None)
