"""Several jobs working through the backlog, and knowing when to wait and when to stop."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Condition, Thread

from hidratador import clock
from hidratador.core.errors import (
    AdapterError,
    BadPolicy,
    DailyCapReached,
    NotFound,
    OnHold,
    Refusal,
)
from hidratador.core.spend import Spend, as_micro_dollars
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.operations.queue import next_revision_at, queue
from hidratador.operations.watch import KEPT_WRITES, Watcher
from hidratador.runner.attempt import attempt
from hidratador.runner.claim import AlreadyRun, BasePaused, claim
from hidratador.runner.context import Context
from hidratador.runner.job import Job
from hidratador.runner.pacing import Pacing
from hidratador.runner.progress import Progress
from hidratador.runner.result import AttemptResult
from hidratador.trackers.protocol import WriteRefused

IDLE = 60  # seconds between an idle job's looks at the backlog


class Pool:
    def __init__(self, context: Context, open_engine: Callable[[], Engine]) -> None:
        self.context, self.options = context, context.options
        self._open_engine = open_engine
        self.events: deque[Progress | AttemptResult | str] = deque()  # for `on_progress` to take
        self.engines: list[Engine] = []
        self.results: list[AttemptResult] = []
        self.active: list[Progress] = []
        self.interrupted = self.replayed = False
        self.halt: Exception | None = None  # why no further task is taken
        self.pacing = Pacing(context, self.events.append)
        self._max_cost = as_micro_dollars(self.options.max_cost)
        self._begun: list[Progress] = []
        self._said = ""
        self._offers = 0  # counts the polls after which a claim is worth trying
        self._claiming = Condition()  # jobs claim one at a time, so they never race each other

    def run(self) -> None:
        """Calls `on_progress` from this thread only, so a stalled terminal stalls no job."""
        jobs = [Thread(target=self._job, daemon=True) for _ in range(self.options.jobs or 1)]
        if self.options.watch:
            jobs.append(Thread(target=self._poll, args=([*jobs],), daemon=True))
        for job in jobs:
            job.start()
        try:
            for job in jobs:
                while job.is_alive():
                    job.join(0.15)
                    self.options.on_progress(self)
            self.halt = self.halt or self.pacing.base_failure
            self.options.on_progress(self)
        except Exception:  # a caller's fault, which must leave no agent behind
            self.interrupt()
            for job in jobs:
                job.join()
            raise

    def interrupt(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self.interrupted = True
        for progress in list(self.active):
            progress.interrupt()

    def _poll(self, jobs: list[Thread]) -> None:
        """Beside the jobs, so that commands are answered and work is merged while all are busy."""

        def needed() -> bool:
            return not self.interrupted and any(job.is_alive() for job in jobs)

        try:
            engine = self._open_engine()
            self.engines.append(engine)
            watcher = Watcher(engine, self.options.poll_interval, steers=True)
            with closing(engine.mirror.ledger):
                while needed():
                    before, until = watcher.trouble, clock.now() + watcher.cycle()
                    if watcher.trouble:
                        self._say_once(_waiting_for(watcher.trouble))
                    elif before or queue(engine.mirror, 1).tasks:
                        self._offers += 1
                    self.pacing.see_policy(engine.mirror.policy)
                    while needed() and (left := until - clock.now()) > 0:
                        time.sleep(min(left, 0.1))
        except Exception as error:
            self.halt = self.halt or error

    @property
    def _stopping(self) -> bool:
        return self.interrupted or self.halt is not None or self._is_spent() or self.pacing.is_over

    def _is_spent(self) -> bool:
        return Spend().reaches(self._left())

    def _left(self) -> Spend:
        """Of --max-cost. It takes no lock, since every agent asks."""
        if self._max_cost is None:
            return Spend()
        spent = sum(each.spend.micro_dollars or 0 for each in self._begun)
        return Spend(micro_dollars=self._max_cost - spent)

    def _has_had_its_tasks(self) -> bool:
        """An attempt that the model turned away does not count."""
        turned_away = sum(bool(each.ending and each.ending.transient) for each in self.results)
        return len(self._begun) - turned_away >= (self.options.max_tasks or math.inf)

    def _job(self) -> None:
        try:
            engine = self._open_engine()
            self.engines.append(engine)
            with closing(engine.mirror.ledger):
                while claimed := self._take(engine):
                    self._attempt(engine, *claimed)
                    if self.options.watch:
                        del engine.writes[:-KEPT_WRITES]
                    if not self.options.loops:
                        break
        except AlreadyRun as earlier:
            self.results, self.replayed = [earlier.result], True
        except Exception as error:  # the main thread reports it
            self.halt = self.halt or error

    def _take(self, engine: Engine) -> tuple[Task, Progress] | None:
        """Waits for a task that can start, for as long as the options say, and claims it."""
        options = self.options
        with self._claiming:
            look_at, seen = 0.0, (len(self.results), self._offers)
            while not (self._stopping or self._has_had_its_tasks()):
                unchanged = clock.now() < look_at and seen == (len(self.results), self._offers)
                if (unchanged and (self.active or options.watch)) or self.pacing.is_paused():
                    self._claiming.wait(0.05)
                    continue
                seen = len(self.results), self._offers
                try:
                    return self._begin(claim(engine, self.context))
                except (NotFound, OnHold, DailyCapReached) as refusal:
                    if not (options.watch or (options.loop and isinstance(refusal, NotFound))):
                        raise
                    if not (options.watch or self.active or self._wait_for_reviewers(engine)):
                        break
                    if options.watch and not self.active:
                        self._say_once(_waiting_for(refusal))
                    look_at = math.inf if options.watch else clock.now() + IDLE
                except WriteRefused as refusal:
                    self.pacing.fault("GitHub refuses this token's claims", refusal)
                except AdapterError as error:
                    if not (options.watch or (options.loop and self.results)):
                        raise  # at the start of a loop, someone is watching
                    self.pacing.wait_out("GitHub is unavailable", error)
                except Refusal as refusal:
                    if not options.watch:
                        raise
                    self._say_once(_waiting_for(refusal))
                    look_at = math.inf
        return None

    def _wait_for_reviewers(self, engine: Engine) -> bool:
        """Waits until no review is less than a minute old. False if none was."""
        if (due := next_revision_at(engine.mirror)) is None:
            return False
        self.events.append("Waiting for the reviewers to finish.")
        while not self._stopping and engine.tracker.now() < due:
            engine.tracker.wait(0.2)
        return True

    def _begin(self, task: Task) -> tuple[Task, Progress]:
        progress = Progress(task.id, task.title)
        progress.left_of_run = self._left
        self._begun.append(progress)
        self.active.append(progress)
        if self.interrupted:
            progress.interrupt()
        self.events.append(progress)
        self._said = ""
        return task, progress

    def _attempt(self, engine: Engine, task: Task, progress: Progress) -> None:
        with Job(self.context, engine, task, progress) as job:
            result = attempt(job)
        with self._claiming:
            self.results.append(result)
            self.active.remove(progress)
            self.events.append(result)
            try:
                if self.options.loops:
                    self.pacing.after(self.results)
            except Refusal as refusal:
                self.halt = refusal
            self._claiming.notify_all()

    def _say_once(self, text: str) -> None:
        """What the pool waits for, as often as that changes. It holds nobody's own text."""
        if text != self._said:
            self._said = text
            self.events.append(text)


def _waiting_for(refusal: Refusal) -> str:
    if isinstance(refusal, OnHold):
        return "Waiting for the hold on the board to be lifted."
    if isinstance(refusal, DailyCapReached):
        return "Waiting: the daily cost cap is reached."
    if isinstance(refusal, BasePaused):
        return "Waiting for the base to be fixed; `hidratador status` says how it fails."
    if isinstance(refusal, NotFound):
        return "Waiting for a task."
    if isinstance(refusal, BadPolicy):
        return "Waiting for the policy to be fixed; `hidratador doctor` says what is wrong."
    return "Waiting: the board cannot be polled just now; `hidratador doctor` says why."
