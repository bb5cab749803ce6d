"""Compares what threads show with what they should show, and writes the difference."""

import math
import re
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

from hidratador.core.codec import decode, encode
from hidratador.core.digest import digest
from hidratador.core.ids import BRANCH_PREFIX
from hidratador.core.state import READY, REVIEW
from hidratador.core.thread import review_id
from hidratador.core.writes import Write
from hidratador.engine.engine import Engine
from hidratador.engine.merge import merge_approved
from hidratador.engine.merge_queue import leave_queue
from hidratador.engine.notify import Notifier
from hidratador.engine.plan import plan, writes_needed
from hidratador.engine.reconcile import Reconciler
from hidratador.engine.sub_tasks import open_sub_tasks, relatives
from hidratador.engine.sync import read, refresh, sync
from hidratador.ledger import folding, recent_writes
from hidratador.trackers.protocol import Listing, WriteResult

_DRY_RUN_KEY = "rehearsal"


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
        named = _concerned(engine, issue) if issue else []
        concerned = [*named, *relatives(engine, named)]  # our own writes set off no further run
        if engine.config:
            engine.check_account()
        allowance, earlier = _allowance(engine), len(engine.writes)
        # First, since a cancelled task's pull request is no longer followed.
        still_queued = leave_queue(engine, concerned if issue else mirror.in_merge_queue())
        reconciler = Reconciler(engine, allowance, partial(plan, cleans_up=True), paced=True)
        owed = concerned if issue else mirror.owed()
        dry = owed and not (issue or engine.tracker.applies)
        cache = _DryRunCache(engine, allowance) if dry else None
        if not cache or (deferred := cache.recall()) is None:
            admitted, deferred = _admit(engine, owed, allowance)
            reconciler.run(admitted)
            if cache and not reconciler.problems:
                cache.remember(deferred + len(reconciler.deferred))
        parents = concerned if issue else mirror.splitting()
        opened = open_sub_tasks(engine, parents, allowance - len(engine.writes[earlier:]))
        merged, unmerged = list[str](), dict[str, str]()
        if merge and mirror.policy.merge and allowance > 0:
            merged, unmerged = merge_approved(engine, concerned if issue else None)
            reconciler.run(merged)
            reconciler.run(relatives(engine, merged))
        # After the merges, so that nobody is told of what this very poll has put right.
        untold = [id_ for id_ in mirror.untold() if not issue or id_ in concerned]
        notifier = Notifier(engine, allowance - len(engine.writes[earlier:]), unmerged)
        notifier.run([id_ for id_ in dict.fromkeys([*untold, *unmerged]) if id_ not in merged])
    refused = {id_: error.message for id_, error in reconciler.failures.items() if mirror.has(id_)}
    known = {id_: text for id_, text in mirror.problems().items() if not issue or id_ in concerned}
    problems = notifier.problems | known | reconciler.problems | unmerged | still_queued | refused
    deferred += len(reconciler.deferred | notifier.deferred | opened.deferred)
    return Polled(problems | opened.problems, deferred, named)


def _concerned(engine: Engine, issue: str) -> list[str]:
    """The task that an issue is, or those whose work a pull request holds."""
    mirror = engine.mirror
    refresh(engine, [issue, review_id(issue)] if mirror.repo else [issue])  # it may be either
    ids = [issue]
    if pull := mirror.pull(issue):
        branch_of = re.findall(rf"^{BRANCH_PREFIX}([0-9]{{1,9}})$", pull.branch)
        if pull.closed and not (pull.closes or branch_of or mirror.linked_from(issue)):
            read(engine, [], Listing((mirror.policy.labels.of(REVIEW),), newest_only=True))
        ids = list(dict.fromkeys([*pull.closes, *branch_of, *mirror.linked_from(issue)]))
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


class _DryRun(NamedTuple):
    writes: tuple[Write, ...]
    deferred: int


class _DryRunCache:
    """Remembers the handoffs that a dry run would post, for as long as nothing changes."""

    def __init__(self, engine: Engine, allowance: float) -> None:
        mirror = engine.mirror
        facts = (version("hidratador"), mirror.version(), engine.account, allowance)
        self._basis = digest(repr((facts, mirror.policy, mirror.templates())))
        self._engine, self._earlier = engine, len(engine.writes)

    def recall(self) -> int | None:
        """Lists the same writes again, and gives how many tasks were deferred. None if it can't."""
        basis, _, text = (self._engine.mirror.get(_DRY_RUN_KEY) or "").partition(" ")
        if basis != self._basis:
            return None
        stored = decode(_DryRun, text)
        self._engine.writes += ((write, WriteResult("dry")) for write in stored.writes)
        return stored.deferred

    def remember(self, deferred: int) -> None:
        """Only writes to READY tasks, since what a merge would do rests on the others."""
        mirror = self._engine.mirror
        writes = tuple(write for write, _ in self._engine.writes[self._earlier :])
        tasks = map(mirror.expected, {write.issue for write in writes})
        if writes and all(task and task.status == READY for task in tasks):
            mirror.set(_DRY_RUN_KEY, f"{self._basis} {encode(_DryRun(writes, deferred))}")
