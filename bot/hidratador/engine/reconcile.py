"""The one write loop: read, plan, send and confirm, in rounds of at most one record a task."""

import math
from collections import Counter
from collections.abc import Callable, Collection

from hidratador.core.errors import AdapterError, Refusal
from hidratador.core.next_step import forecast
from hidratador.core.rules import Verb
from hidratador.core.state import OPEN, Record
from hidratador.core.task import Task
from hidratador.core.thread import Thread, review_id
from hidratador.core.writes import Write
from hidratador.engine.confirm import (
    MAX_UNKNOWN_OUTCOMES,
    confirm,
    read_too_early,
    settle,
    unanswered_write,
)
from hidratador.engine.engine import Engine
from hidratador.engine.plan import Plan, cleanup_writes, plan
from hidratador.engine.sync import is_fresh, read, refresh, sync
from hidratador.ledger import folding
from hidratador.trackers.protocol import WriteRefused, WriteResult

_ONE_TASKS_ALLOWANCE = 70
_AT_ONCE = 10  # writes
Planner = Callable[[Engine, Thread, Task], Plan]


class Reconciler:
    def __init__(
        self, engine: Engine, allowance: float, planner: Planner, paced: bool = False
    ) -> None:
        """`allowance` is how many writes may be made. GitHub asks that many be `paced`."""
        self._unpaced = _AT_ONCE if paced else math.inf
        self._engine, self._allowance, self._planner = engine, allowance, planner
        self._unknown_outcomes = Counter[str]()
        self._tried = Counter[Write]()  # on pull requests; one that got an answer counts in full
        self.failures: dict[str, Refusal] = {}
        self.problems: dict[str, str] = {}
        self.deferred: set[str] = set()

    def run(self, ids: Collection[str]) -> None:
        engine, active = self._engine, list(ids)
        if engine.tracker.applies:  # a read is worth its quota only if there is something to write
            unread = [id_ for id_ in ids if not is_fresh(engine, id_)]
            idle = set(unread) - self._plans(unread).keys()
            active = [id_ for id_ in ids if id_ not in idle]
        while active:
            if engine.tracker.applies:
                refresh(engine, active)
            if not engine.synced.issuperset(OPEN) and self._any_claims(active):
                sync(engine, also=active)
            plans = self._plans(active)  # all are rendered before any is sent
            tasks = [found[1] for found in map(engine.find, plans) if found]
            if again := [id_ for task in tasks for id_ in read_too_early(engine, task)]:
                settle(engine, again, max(task.record_id for task in tasks))
                active = list(plans)
            else:
                active = self._round(plans)

    def _any_claims(self, ids: list[str]) -> bool:
        """Whether a claim is asked for, or was left by a writer that may never have judged it."""
        mirror = self._engine.mirror
        tasks = [found[1] for found in map(self._engine.find, ids) if found]
        steps = (step for task in tasks for step in forecast(task, mirror).steps)
        label = mirror.policy.labels.in_progress.lower()
        unlabelled = (task for task in tasks if label not in map(str.lower, task.shown))
        return any(step.command.verb == Verb.START for step in steps) or any(
            task.active and task.scope for task in unlabelled
        )

    def _plans(self, ids: list[str]) -> dict[str, Plan]:
        engine, plans, at_rest = self._engine, {}, []
        for id_ in ids:
            revision, found = engine.mirror.revision(id_), engine.find(id_)
            planned = self._planner(engine, *found) if found else Plan([])
            untried = (w for w in planned.answers if self._tried[w] < MAX_UNKNOWN_OUTCOMES)
            planned = planned._replace(answers=tuple(untried))
            self.problems.pop(id_, None)
            if planned.problem:
                self.problems[id_] = planned.problem
            if planned.writes and self._unknown_outcomes[id_] >= MAX_UNKNOWN_OUTCOMES:
                raise unanswered_write()
            if planned.writes or planned.answers:
                plans[id_] = planned
            elif found and cleanup_writes(engine, found[1]):
                pass  # a command leaves that to the next poll
            elif not planned.problem and not engine.has_unsent_writes(id_):
                at_rest.append((id_, revision))
        folding.mark_reconciled(engine.mirror, at_rest)
        return plans

    def _round(self, plans: dict[str, Plan]) -> list[str]:
        """Returns the tasks to look at again."""
        engine, postponed, unread = self._engine, [], []
        posted: dict[str, tuple[Record | None, WriteResult]] = {}
        for done, (id_, planned) in enumerate(plans.items()):
            engine.progress(f"Writing to task {done + 1} of {len(plans)}")
            if len(planned.writes) + len(planned.answers) > self._allowance:
                self.deferred.add(id_)
            elif engine.tracker.applies and not is_fresh(engine, id_):
                postponed.append(id_)
            elif last := self._send(id_, planned):
                if planned.record or last.outcome == "unknown":
                    posted[id_] = planned.record, last
                elif planned.read_back or planned.answers:
                    unread.append(id_)
        answered = {review_id(write.issue) for id_ in posted for write in plans[id_].answers}
        confirm(engine, posted, answered)
        for id_ in posted:
            self._react(id_, plans[id_])
        if unread and engine.tracker.applies:
            read(engine, unread)
        return [*posted, *unread, *postponed]

    def _send(self, id_: str, planned: Plan) -> WriteResult | None:
        """The result of the last write that was sent, or None if one was refused."""
        for write in planned.answers:
            if (sent := self._try(write)).outcome == "unknown":
                return sent
        try:
            for write in planned.writes:
                sent = self._paced(write)
                if sent.outcome == "unknown":
                    self._unknown_outcomes[id_] += 1
                    break
        except WriteRefused as refusal:
            read(self._engine, [id_])  # which drops it, if it was deleted or transferred
            self.failures[id_] = refusal
            return None
        return sent

    def _react(self, id_: str, planned: Plan) -> None:
        found = self._engine.find(id_) if planned.reactions else None
        if not (found and planned.record and found[1].record.nonce == planned.record.nonce):
            return
        for write in planned.reactions:
            if self._allowance <= _AT_ONCE:  # the task's labels are still to be written
                return
            while self._tried[write] < MAX_UNKNOWN_OUTCOMES:  # GitHub keeps one of each
                if self._try(write).outcome == "refused":
                    return

    def _try(self, write: Write) -> WriteResult:
        """Sends a write that nothing depends on. A refusal is only a warning."""
        try:
            sent = self._paced(write)
        except WriteRefused as refusal:
            self._engine.warnings.append(refusal.message)
            sent = WriteResult("refused")
        self._tried[write] += 1 if sent.outcome == "unknown" else MAX_UNKNOWN_OUTCOMES
        if sent.outcome == "unknown" and self._tried[write] >= MAX_UNKNOWN_OUTCOMES:
            self._engine.warnings.append(f"GitHub did not answer {write.op} on #{write.issue}")
        return sent

    def _paced(self, write: Write) -> WriteResult:
        tracker = self._engine.tracker
        self._allowance, self._unpaced = self._allowance - 1, self._unpaced - 1
        if self._unpaced < 0 and tracker.applies:
            tracker.wait(min(tracker.settle_time, 1))
        return self._engine.send(write)


def reconcile_task(engine: Engine, task_id: str, planner: Planner = plan) -> None:
    """Answers one task's intents and puts its labels right, or raises why it cannot."""
    reconciler = Reconciler(engine, _ONE_TASKS_ALLOWANCE, planner)
    reconciler.run([task_id])
    if task_id in reconciler.failures:
        raise reconciler.failures[task_id]
    if task_id in reconciler.deferred:
        message = "too many commands on this task await an answer"
        raise AdapterError(message, "hidratador poll --apply")
