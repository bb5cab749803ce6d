"""Keeps a session alive while its agent works, and notices when it should stop."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

from hidratador.core.command import Command
from hidratador.core.errors import (
    AdapterError,
    BudgetExceeded,
    OnHold,
    Refusal,
    ValidationError,
)
from hidratador.core.rules import Verb
from hidratador.core.spend import DAY, Spend
from hidratador.core.state import RESERVING, Session
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.submit import expected
from hidratador.engine.sync import refresh, sync
from hidratador.ledger.mirror import Mirror
from hidratador.operations import sessions
from hidratador.runner.progress import Progress
from hidratador.runner.verdicts import Ending
from hidratador.trackers.protocol import WriteRefused

T = TypeVar("T")
_TOLD_SHARE = 0.02  # of the daily cap


class Lease:
    def __init__(self, engine: Engine, task: Task, progress: Progress) -> None:
        assert task.active is not None
        self.engine, self.session, self.progress = engine, task.active, progress
        self.task = task  # as last seen
        self._every = sessions.renewal_interval(self.session.lease)
        self._renewal = time.monotonic() + self._every - (engine.mirror.now - task.renewed)
        self._note(task)

    def during(self, work: Callable[[], T]) -> T:
        """Works on another thread, so that a slow board never delays stopping the agent."""
        result: Future[T] = Future()

        def target() -> None:
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

        worker = Thread(target=target, daemon=True)
        worker.start()
        try:
            self._keep(worker)
        except Exception:  # a bug, which must leave no agent behind
            self.progress.interrupt()
            worker.join()
            raise
        return result.result()

    def _keep(self, worker: Thread) -> None:
        """Renewing is a write, so it is rare; looking for a hold is only a read."""
        while True:
            look = sessions.look_interval(self.engine, time.monotonic() - self.progress.began)
            due = self._renewal - time.monotonic()
            worker.join(min(look, due if due > 0 else self._every / 4))
            if not worker.is_alive():
                return
            try:
                self._renew() if time.monotonic() >= self._renewal or self._owes() else self.look()
            except (AdapterError, ValidationError):
                continue  # the board cannot be read just now, and the lease still runs
            except Refusal as refusal:
                self.progress.stop = self.progress.stop or ending_of(refusal)

    def look(self, for_rivals: bool = False) -> None:
        """Raises what a checkpoint would, and writes nothing."""
        engine = self.engine
        with engine.reading():
            if for_rivals:  # an earlier claim on its paths may have shown only now
                sync(engine, [self.task.id], stations=RESERVING)
            elif engine.mirror.policy.daily_cost:  # what others have spent
                sync(engine, [self.task.id])
            self.refresh()
        sessions.check_session(engine, self.task, self.session.id)

    def refresh(self) -> None:
        with self.engine.reading():
            refresh(self.engine, [self.task.id])
        self._note(expected(self.engine, self.task.id))

    def report(self, command: Command, replies: Mapping[int, str] | None = None) -> None:
        self._note(
            sessions.report(
                self.engine, command._replace(session=self.session.id, corrects=True), replies
            )
        )

    def patiently(self, step: Callable[[], T]) -> T:
        return self.progress.patiently(step, lambda error: not isinstance(error, WriteRefused))

    def _owes(self) -> bool:
        """Whether other machines should hear of what has been spent since the last checkpoint."""
        cap, session = self.engine.mirror.policy.daily_cost, self.task.active
        untold = (self.progress.spend.micro_dollars or 0) - ((session and session.cost) or 0)
        return bool(cap) and untold >= (cap or 0) * _TOLD_SHARE and not self.progress.spent

    def _renew(self) -> None:
        began, progress = time.monotonic(), self.progress
        last = progress.spent == Ending.BUDGET
        # The last token would fail the task at once, with its work and diagnostics unsaved.
        self.report(Command(Verb.CHECKPOINT, spend=Spend() if last else progress.spend))
        self._renewal = began + self._every

    def _note(self, task: Task) -> None:
        self.task, progress, mirror = task, self.progress, self.engine.mirror
        ours = task.active is not None and task.active.id == self.session.id
        if ours and task.active and task.expires is not None:
            progress.lease_ends = time.monotonic() + task.expires - mirror.now + 1
            progress.budget = task.budget(mirror.policy).minus(
                Spend(task.state.spent, task.state.cost)
            )
            progress.left_today = _left_today(mirror, task.active)


def _left_today(mirror: Mirror, own: Session) -> Spend:
    """What a session may spend in all, beside what the others have recorded."""
    if not (cap := mirror.policy.daily_cost):
        return Spend()
    since = mirror.now - DAY
    counted = (own.cost or 0) * (own.metered > since)
    return Spend(None, cap - (mirror.cost_since(since) - counted))


def ending_of(refusal: Refusal) -> Ending:
    """Why a session that the board refuses has to stop."""
    if isinstance(refusal, OnHold):
        return Ending.HOLD
    return Ending.BUDGET if isinstance(refusal, BudgetExceeded) else Ending.LEASE_LOST
