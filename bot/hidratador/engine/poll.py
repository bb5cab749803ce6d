"""Compares what threads show with what they should show, and writes the difference."""

import math
import re
from functools import partial
from typing import NamedTuple

from hidratador.core.ids import BRANCH_PREFIX
from hidratador.core.state import REVIEW
from hidratador.core.thread import review_id
from hidratador.engine.engine import Engine
from hidratador.engine.merge import merge_approved
from hidratador.engine.plan import plan, writes_needed
from hidratador.engine.reconcile import Reconciler
from hidratador.engine.rehearsal import Rehearsal
from hidratador.engine.sync import read, refresh, sync
from hidratador.ledger import folding, recent_writes
from hidratador.trackers.protocol import Listing


class Polled(NamedTuple):
    problems: dict[str, str]
    deferred: int
    tasks: list[str]  # with one issue: the tasks that it concerns


def poll(
    engine: Engine, issue: str | None = None, full: bool = False, merge: bool = True
) -> Polled:
    mirror = engine.mirror
    with engine.writing():
        if issue is None:
            sync(engine, full=full)
        concerned = _concerned(engine, issue) if issue else []
        if engine.config:
            engine.check_account()
        allowance = _allowance(engine)
        reconciler = Reconciler(engine, allowance, partial(plan, tidies=True), paced=True)
        owed = concerned if issue else mirror.owed()
        dry = owed and not (issue or engine.tracker.applies)
        rehearsal = Rehearsal(engine, allowance) if dry else None
        if not rehearsal or (deferred := rehearsal.recall()) is None:
            admitted, deferred = _admit(engine, owed, allowance)
            reconciler.run(admitted)
            if rehearsal and not reconciler.problems:
                rehearsal.remember(deferred + len(reconciler.deferred))
        unmerged: dict[str, str] = {}
        if merge and mirror.policy.merge and allowance > 0:
            waiting = (task for task in mirror.in_review() if not issue or task.id in concerned)
            merged, unmerged = merge_approved(engine, waiting)
            reconciler.run(merged)
    refused = {id_: error.message for id_, error in reconciler.failures.items() if mirror.has(id_)}
    standing = {
        id_: text for id_, text in mirror.problems().items() if not issue or id_ in concerned
    }
    problems = standing | reconciler.problems | unmerged | refused
    return Polled(problems, deferred + len(reconciler.deferred), concerned)


def _concerned(engine: Engine, issue: str) -> list[str]:
    """The task that an issue is, or those whose work a pull request holds."""
    mirror = engine.mirror
    refresh(engine, [issue, review_id(issue)] if mirror.repo else [issue])  # it may be either
    ids, found = [issue], mirror.recorded(issue)
    if found and found.is_pull:
        branch_of = re.findall(rf"^{BRANCH_PREFIX}([0-9]{{1,9}})$", found.branch)
        if found.closed and not (found.closes or branch_of or mirror.linked_from(issue)):
            read(engine, [], Listing((mirror.policy.labels.of(REVIEW),), newest_only=True))
        ids = list(dict.fromkeys([*found.closes, *branch_of, *mirror.linked_from(issue)]))
        refresh(engine, ids)
    return [task.id for task in map(mirror.recorded, ids) if task and task.is_task]


def _allowance(engine: Engine) -> float:
    limits = engine.tracker.write_limits.items()
    left = (
        most - recent_writes.count(engine.mirror, engine.account, span) for span, most in limits
    )
    return min(left, default=math.inf)


def _admit(engine: Engine, owed: list[str], allowance: float) -> tuple[list[str], int]:
    """The tasks that the allowance can bring to rest, and how many others must wait."""
    admitted: list[str] = []
    deferred, at_rest = 0, []
    for id_ in owed:
        revision, found = engine.mirror.revision(id_), engine.find(id_)
        cost = writes_needed(engine, *found) if found else 0
        if not cost:
            at_rest.append((id_, revision))
        elif cost <= allowance or (not admitted and allowance > 0):
            admitted.append(id_)
            allowance -= cost
        else:
            deferred += 1
    folding.mark_reconciled(engine.mirror, at_rest)
    return admitted, deferred
