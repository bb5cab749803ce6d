"""Several jobs working through the backlog, and knowing when to wait and when to stop."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Condition, Thread

from hidratador import clock
from hidratador.core.clock import stamp
from hidratador.core.errors import AdapterError, DailyCapReached, NotFound, OnHold, Refusal
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend, as_micro_dollars
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.operations.queue import next_revision_at, queue
from hidratador.operations.watch import KEPT_WRITES, Watcher
from hidratador.runner.attempt import attempt
from hidratador.runner.claim import AlreadyRun, claim
from hidratador.runner.context import Context
from hidratador.runner.job import Job
from hidratador.runner.progress import Progress
from hidratador.runner.result import AttemptResult
from hidratador.trackers.protocol import WriteRefused

PAUSES = (
    60,
    120,
    300,
    600,
    1200,
    1800,
    3600,
    3600,
    3600,
    3600,
    3600,
)  # past a five-hour usage window
LONGEST_WAIT, CLOCK_SKEW = 6 * 3600, 5  # seconds, for a limit that says when it ends
IDLE = 60  # seconds between an idle job's looks at the backlog
MOST_ALIKE = 5  # so many equal failures in a row are the agent's fault, not the tasks'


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
        self.resume_at = 0.0
        self._max_cost = as_micro_dollars(self.options.max_cost)
        self._begun: list[Progress] = []
        self._pauses = 0
        self._offers = 0  # counts the polls that found something to do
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
                    if watcher.trouble and not before:
                        self.events.append("The board cannot be polled just now.")
                    if not watcher.trouble and queue(engine.mirror, 1).tasks:
                        self._offers += 1
                    while needed() and (left := until - clock.now()) > 0:
                        time.sleep(min(left, 0.1))
        except Exception as error:
            self.halt = self.halt or error

    @property
    def _stopping(self) -> bool:
        return self.interrupted or self.halt is not None or self._is_spent()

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
                if (unchanged and (self.active or options.watch)) or clock.now() < self.resume_at:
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
                    look_at = math.inf if options.watch else clock.now() + IDLE
                except AdapterError as error:
                    # At the start of a loop, someone is watching.
                    unattended = options.watch or (options.loop and self.results)
                    if not unattended or isinstance(error, WriteRefused):
                        raise
                    self._pause("GitHub is unavailable", error)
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
        return task, progress

    def _attempt(self, engine: Engine, task: Task, progress: Progress) -> None:
        with Job(self.context, engine, task, progress) as job:
            result = attempt(job)
        with self._claiming:
            self.results.append(result)
            self.active.remove(progress)
            self.events.append(result)
            if self.options.loops:
                self._pace(result)
            self._claiming.notify_all()

    def _pace(self, result: AttemptResult) -> None:
        """Pauses or halts a loop after an attempt that shows trouble beyond its own task."""
        ending = result.ending
        assert ending  # only a result that is read back from its thread may have none
        stopped = f"the loop stopped because {ending.meaning}"
        hint = "Put that right, then run it again."
        cap = result.cap or ("--max-cost" if self._max_cost else "")
        if result.spend.unpriced and cap:
            self.halt = AdapterError(
                f"the loop stopped because {cap} cannot hold: tokens were spent at no known price",
                f"Have the agent report its `cost`, use a listed model, or drop {cap}.",
            )
        if ending.transient:
            refusal = AdapterError(stopped, "Run it again later.")
            self._pause(ending.meaning, refusal, result.resets_at)
            return
        self._pauses = 0
        agents_fault = ending.verb == Verb.FAIL and ending.category == "tool"
        alike = sum(recent.ending == ending for recent in self.results[-MOST_ALIKE:])
        if result.halts_loop:
            self.halt = AdapterError(stopped, hint)
        elif agents_fault and alike == MOST_ALIKE:
            self.halt = AdapterError(f"{stopped}, {MOST_ALIKE} times in a row", hint)

    def _pause(self, cause: str, refusal: Refusal, until: int | None = None) -> None:
        """The loop ends with `refusal` if it has waited long enough already."""
        if clock.now() < self.resume_at:
            return  # another job met the same trouble
        asked = max((until or 0) - time.time(), 0)
        if (self._pauses >= len(PAUSES) or asked > LONGEST_WAIT) and not self.options.watch:
            if asked:
                refusal.details["retry_at"] = stamp(until)
            self.halt = refusal
            return
        seconds = asked + CLOCK_SKEW if asked else PAUSES[min(self._pauses, len(PAUSES) - 1)]
        self._pauses, self.resume_at = self._pauses + 1, clock.end_of_pause(seconds)
        self.events.append(f"Waiting {math.ceil(seconds / 60)} min: {cause}.")
