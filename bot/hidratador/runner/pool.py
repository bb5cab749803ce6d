"""Several jobs working through the backlog, and knowing when to wait and when to stop."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Condition, Thread
from typing import NamedTuple

from hidratador.core.clock import stamp
from hidratador.core.errors import AdapterError, DailyCapReached, NotFound, OnHold, Refusal
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.operations.queue import next_revision_at, queue
from hidratador.operations.watch import KEPT_WRITES, Watcher
from hidratador.runner.attempt import Attempt
from hidratador.runner.claim import AlreadyRun, claim
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.options import Options
from hidratador.runner.progress import Progress
from hidratador.runner.runs import Run
from hidratador.runner.verdicts import VERDICTS
from hidratador.trackers.protocol import WriteRefused

PAUSES = (60, 120, 300, 600, 1200, 1800, *[3600] * 5)  # outlasts a five-hour usage window
LONGEST_WAIT, CLOCK_SKEW = 6 * 3600, 5  # seconds, for a limit that says when it ends
IDLE = 60  # seconds between an idle job's looks at the backlog
MOST_ALIKE = 5  # so many equal failures in a row are the agent's fault, not the tasks'


class Orders(NamedTuple):
    task: str | None = None  # None: the next that can start
    jobs: int = 1
    loop: bool = False
    interval: float | None = None  # with one, it stays up and polls
    max_tasks: int | None = None
    max_cost: int | None = None  # micro-dollars


class Pool:
    def __init__(
        self,
        orders: Orders,
        options: Options,
        checkout: Checkout | None,
        open_engine: Callable[[], Engine],
    ) -> None:
        self.orders, self.options, self.checkout = orders, options, checkout
        self._open_engine = open_engine
        self.news: deque[Progress | Run | str] = deque()  # for whoever watches to take
        self.engines: list[Engine] = []
        self.runs: list[Run] = []
        self.active: list[Progress] = []
        self.interrupted = self.replayed = False
        self.halt: Exception | None = None  # why no further task is taken
        self.resume_at = 0.0
        self._begun: list[Progress] = []
        self._pauses = 0
        self._offers = 0  # counts the polls that found something to do
        self._turn = Condition()  # jobs claim one at a time, so they never race each other

    def run(self, watch: Callable[[], None]) -> None:
        """Calls `watch` from this thread only, so a stalled terminal stalls no job."""
        jobs = [Thread(target=self._job, daemon=True) for _ in range(self.orders.jobs)]
        if self.orders.interval:
            jobs.append(
                Thread(target=self._poll, args=(self.orders.interval, [*jobs]), daemon=True)
            )
        for job in jobs:
            job.start()
        try:
            for job in jobs:
                while job.is_alive():
                    job.join(0.15)
                    watch()
            watch()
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

    def _poll(self, interval: float, jobs: list[Thread]) -> None:
        """Beside the jobs, so that commands are answered and work is merged while all are busy."""

        def needed() -> bool:
            return not self.interrupted and any(job.is_alive() for job in jobs)

        try:
            engine = self._open_engine()
            self.engines.append(engine)
            watcher = Watcher(engine, interval, steers=True)
            with closing(engine.mirror.ledger):
                while needed():
                    before, until = watcher.trouble, time.monotonic() + watcher.cycle()
                    if watcher.trouble and not before:
                        self.news.append("The board cannot be polled just now.")
                    self._offers += not watcher.trouble and bool(queue(engine.mirror, 1).tasks)
                    while needed() and (left := until - time.monotonic()) > 0:
                        time.sleep(min(left, 0.1))
        except Exception as error:
            self.halt = self.halt or error

    @property
    def _stopping(self) -> bool:
        return self.interrupted or self.halt is not None or self._is_spent()

    def _is_spent(self) -> bool:
        """It takes no lock, since every agent asks."""
        if self.orders.max_cost is None:
            return False
        return sum(each.spend.micro_dollars or 0 for each in self._begun) >= self.orders.max_cost

    def _has_had_its_tasks(self) -> bool:
        """An attempt that the model turned away does not count."""
        turned_away = sum(bool(run.ending and VERDICTS[run.ending].passing) for run in self.runs)
        return len(self._begun) - turned_away >= (self.orders.max_tasks or math.inf)

    def _job(self) -> None:
        try:
            engine = self._open_engine()
            self.engines.append(engine)
            with closing(engine.mirror.ledger):
                while claimed := self._take(engine):
                    self._attempt(engine, *claimed)
                    if self.orders.interval:
                        del engine.writes[:-KEPT_WRITES]
                    if not self.orders.loop:
                        break
        except AlreadyRun as earlier:
            self.runs, self.replayed = [earlier.run], True
        except Exception as error:  # the main thread reports it
            self.halt = self.halt or error

    def _take(self, engine: Engine) -> tuple[Task, Progress] | None:
        orders = self.orders
        with self._turn:
            look_at, seen = 0.0, (len(self.runs), self._offers)
            while not (self._stopping or self._has_had_its_tasks()):
                quiet = time.monotonic() < look_at and seen == (len(self.runs), self._offers)
                if (
                    quiet and (self.active or orders.interval)
                ) or time.monotonic() < self.resume_at:
                    self._turn.wait(0.1)
                    continue
                seen = len(self.runs), self._offers
                try:
                    return self._begin(claim(engine, orders.task, self.options))
                except (NotFound, OnHold, DailyCapReached) as refusal:
                    if not (orders.interval or (orders.loop and isinstance(refusal, NotFound))):
                        raise
                    if not (orders.interval or self.active or self._wait_for_reviewers(engine)):
                        break
                    look_at = math.inf if orders.interval else time.monotonic() + IDLE
                except AdapterError as error:
                    # At the start of a loop, someone is watching.
                    patient = orders.interval or (orders.loop and self.runs)
                    if not patient or isinstance(error, WriteRefused):
                        raise
                    self._pause("GitHub is unavailable", error)
        return None

    def _wait_for_reviewers(self, engine: Engine) -> bool:
        """Waits until reviews have been quiet for long enough. False if none is waiting."""
        if (due := next_revision_at(engine.mirror)) is None:
            return False
        self.news.append("Waiting for the reviewers to finish.")
        while not self._stopping and engine.tracker.now() < due:
            engine.tracker.wait(0.2)
        return True

    def _begin(self, task: Task) -> tuple[Task, Progress]:
        progress = Progress(task.id, task.title)
        progress.run_is_spent = self._is_spent
        self._begun.append(progress)
        self.active.append(progress)
        if self.interrupted:
            progress.interrupt()
        self.news.append(progress)
        return task, progress

    def _attempt(self, engine: Engine, task: Task, progress: Progress) -> None:
        run = Attempt(engine, task, self.options, progress).run(self.checkout)
        with self._turn:
            self.runs.append(run)
            self.active.remove(progress)
            self.news.append(run)
            if self.orders.loop:
                self._pace(run)
            self._turn.notify_all()

    def _pace(self, run: Run) -> None:
        assert run.ending  # only a run that is read back from its thread may have none
        verdict, recent = VERDICTS[run.ending], self.runs[-MOST_ALIKE:]
        stopped = f"the loop stopped because {verdict.meaning}"
        hint = "Put that right, then run it again."
        if run.spend.unpriced and (cap := run.cap or "--max-cost" * bool(self.orders.max_cost)):
            self.halt = AdapterError(
                f"the loop stopped because {cap} cannot hold: tokens were spent at no known price",
                f"Have the agent report its `cost`, use a listed model, or drop {cap}.",
            )
        if verdict.passing:
            self._pause(
                verdict.meaning, AdapterError(stopped, "Run it again later."), run.resets_at
            )
            return
        self._pauses = 0
        agents_fault = verdict.verb == Verb.FAIL and verdict.category == "tool"
        if run.halts_loop:
            self.halt = AdapterError(stopped, hint)
        elif agents_fault and [each.ending for each in recent] == [run.ending] * MOST_ALIKE:
            self.halt = AdapterError(f"{stopped}, {MOST_ALIKE} times in a row", hint)

    def _pause(self, cause: str, last_word: Refusal, until: int | None = None) -> None:
        if time.monotonic() < self.resume_at:
            return  # another job met the same trouble
        told = max((until or 0) - time.time(), 0)
        if (self._pauses >= len(PAUSES) or told > LONGEST_WAIT) and not self.orders.interval:
            last_word.details |= {"retry_at": stamp(until)} if told else {}
            self.halt = last_word
            return
        seconds = told + CLOCK_SKEW if told else PAUSES[min(self._pauses, len(PAUSES) - 1)]
        self._pauses, self.resume_at = self._pauses + 1, time.monotonic() + seconds
        self.news.append(f"Waiting {math.ceil(seconds / 60)} min: {cause}.")
