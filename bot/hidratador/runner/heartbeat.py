"""An attempt's lease, kept on a thread of its own, so that a slow board never delays an agent."""

from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread
from typing import TypeVar

from hidratador import clock
from hidratador.core.command import Command
from hidratador.core.errors import BudgetExceeded, LedgerError, OnHold, Refusal
from hidratador.core.spend import DAY, Spend
from hidratador.core.state import RESERVING, Session
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.sync import sync
from hidratador.ledger import folding
from hidratador.ledger.mirror import Mirror
from hidratador.operations.leases import Lease
from hidratador.runner.endings import Ending
from hidratador.runner.progress import Progress
from hidratador.trackers.protocol import WriteRefused

T = TypeVar("T")
_UNREPORTED_SHARE = 0.02  # of the daily cap


class Heartbeat(Lease):
    """While it beats, use its engine only through `on_board`."""

    def __init__(self, engine: Engine, task: Task, progress: Progress) -> None:
        super().__init__(engine, task)
        self._progress = progress
        self._engine_lock, self._ended, self._woken = Lock(), Event(), Event()
        self._launch_ended = False
        self._shown = Spend()
        self._thread = Thread(target=self._beat, daemon=True)
        self._bug: Exception | None = None
        self._observe(task)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._ended.set()
        self._woken.set()
        self._thread.join()
        if bug := self._bug:
            self._bug = None
            raise bug

    def on_board(self, step: Callable[[], T]) -> T:
        """Runs a step that uses the engine, and waits out an outage while the lease runs."""

        def locked() -> T:
            with self._engine_lock:
                return step()

        return self._progress.with_retries(locked, lambda e: not isinstance(e, WriteRefused))

    def record_spend_soon(self) -> None:
        """When a launch ends: what it spent must be known even if this runner is then killed."""
        if self._is_unreported(self._spend_to_report()):
            self._launch_ended = True
            self._woken.set()

    def check(self) -> None:
        with self.engine.reading():
            if self.engine.mirror.policy.daily_cost:  # what others have spent
                sync(self.engine, [self.task.id])
            super().check()

    def check_claim(self) -> None:
        """Like `check`, but an earlier claim on its paths may have shown only now."""
        with self.engine.reading():
            sync(self.engine, [self.task.id], stations=RESERVING)
            super().check()

    def report(self, command: Command, replies: dict[int, str] | None = None) -> None:
        super().report(command._replace(corrects=True), replies)

    def _beat(self) -> None:
        while True:
            self._woken.wait(self.due_in)
            self._woken.clear()
            if self._ended.is_set():
                return
            try:
                with self._engine_lock:
                    self.keep()
                    self._show_spend()
            except Refusal as refusal:
                self._progress.stop = self._progress.stop or ending_of(refusal)
            except Exception as bug:  # it must leave no agent behind
                self._bug = bug
                self._progress.interrupt()
                return

    def _show_spend(self) -> None:
        """To this machine's dashboard, which costs no write to GitHub."""
        if (spend := self._progress.spend) != self._shown:
            self._shown = spend
            with suppress(LedgerError):  # that is no reason to stop the work
                folding.show_live_spend(self.engine.mirror, self.task.id, self.session.id, spend)

    def _must_report(self) -> bool:
        """Whether other machines should hear of what has been spent since the last checkpoint."""
        if self._launch_ended:
            self._launch_ended = False
            return True
        cap, session = self.engine.mirror.policy.daily_cost, self.task.active
        if not cap or self._progress.spent:
            return False
        reported = (session and session.cost) or 0
        return (self._progress.spend.micro_dollars or 0) - reported >= cap * _UNREPORTED_SHARE

    def _spend_to_report(self) -> Spend:
        """The last token would fail the task at once, with its work and diagnostics unsaved."""
        spend, session = self._progress.spend, self.task.active
        if self._progress.spent != Ending.BUDGET:
            return spend
        if session is None:
            return Spend()
        budget = self._progress.budget
        return spend._replace(
            tokens=_short_of(budget.tokens, spend.tokens, session.tokens),
            micro_dollars=_short_of(budget.micro_dollars, spend.micro_dollars, session.cost),
        )

    def _is_unreported(self, spend: Spend) -> bool:
        session = self.task.active
        if session is None:
            return False
        return (spend.tokens or 0) > session.tokens or (spend.micro_dollars or 0) > (
            session.cost or 0
        )

    def _observe(self, task: Task) -> None:
        super()._observe(task)
        progress, mirror = self._progress, self.engine.mirror
        if task.active and task.active.id == self.session.id and task.expires is not None:
            spent_earlier = Spend(task.state.spent, task.state.cost)
            progress.lease_ends = clock.now() + task.expires - mirror.now + 1
            progress.budget = task.budget(mirror.policy).minus(spent_earlier)
            progress.left_today = _left_today(mirror, task.active)


def _short_of(limit: int | None, spent: int | None, reported: int | None) -> int | None:
    if limit is None or spent is None:
        return spent
    return max(min(spent, limit - 1), reported or 0)


def _left_today(mirror: Mirror, own: Session) -> Spend:
    """What a session may spend in all, beside what the others have recorded."""
    if not (cap := mirror.policy.daily_cost):
        return Spend()
    since = mirror.now - DAY
    counted = (own.cost or 0) if own.metered > since else 0
    return Spend(None, cap - (mirror.cost_since(since) - counted))


def ending_of(refusal: Refusal) -> Ending:
    """Why a session that the board refuses has to stop."""
    if isinstance(refusal, OnHold):
        return Ending.HOLD
    return Ending.BUDGET if isinstance(refusal, BudgetExceeded) else Ending.LEASE_LOST
