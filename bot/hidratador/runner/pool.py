"""Several jobs working through the backlog, and knowing when to wait and when to stop."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Condition, Thread
from typing import NamedTuple

from hidratador.core.errors import AdapterError, NotFound, Refusal
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.runner.attempt import Attempt
from hidratador.runner.claim import AlreadyRun, claim
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.options import Options
from hidratador.runner.progress import Progress
from hidratador.runner.runs import Run
from hidratador.runner.verdicts import VERDICTS

PAUSES = (60, 120, 300, 600, 1200, 1800, *[3600] * 5)  # outlasts a five-hour usage window
IDLE = 60  # seconds between an idle job's looks at the backlog
MOST_ALIKE = 5  # so many equal failures in a row are the agent's fault, not the tasks'


class Orders(NamedTuple):
    task: str | None = None  # None: the next that can start
    jobs: int = 1
    loop: bool = False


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
        self._pauses = 0
        self._turn = Condition()  # jobs claim one at a time, so they never race each other

    def run(self, watch: Callable[[], None]) -> None:
        """Calls `watch` from this thread only, so a stalled terminal stalls no job."""
        jobs = [Thread(target=self._job, daemon=True) for _ in range(self.orders.jobs)]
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

    def _job(self) -> None:
        try:
            engine = self._open_engine()
            self.engines.append(engine)
            with closing(engine.mirror.ledger):
                while claimed := self._take(engine):
                    self._attempt(engine, *claimed)
                    if not self.orders.loop:
                        break
        except AlreadyRun as earlier:
            self.runs, self.replayed = [earlier.run], True
        except Exception as error:  # the main thread reports it
            self.halt = self.halt or error

    def _take(self, engine: Engine) -> tuple[Task, Progress] | None:
        with self._turn:
            look_at, seen = 0.0, len(self.runs)
            while not (self.interrupted or self.halt):
                idle = time.monotonic() < look_at and seen == len(self.runs) and self.active
                if idle or time.monotonic() < self.resume_at:
                    self._turn.wait(0.2)
                    continue
                try:
                    return self._begin(claim(engine, self.orders.task, self.options))
                except NotFound:
                    if not self.orders.loop:
                        raise
                    if not self.active:
                        break
                    look_at, seen = time.monotonic() + IDLE, len(self.runs)
                except AdapterError as error:
                    if not (self.orders.loop and self.runs):  # at the start, someone is watching
                        raise
                    self._pause("GitHub is unavailable", error)
        return None

    def _begin(self, task: Task) -> tuple[Task, Progress]:
        progress = Progress(task.id, task.title)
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
        if verdict.passing:
            self._pause(verdict.meaning, AdapterError(stopped, "Run it again later."))
            return
        self._pauses = 0
        agents_fault = verdict.verb == Verb.FAIL and verdict.category == "tool"
        if run.halts_loop:
            self.halt = AdapterError(stopped, hint)
        elif agents_fault and [each.ending for each in recent] == [run.ending] * MOST_ALIKE:
            self.halt = AdapterError(f"{stopped}, {MOST_ALIKE} times in a row", hint)

    def _pause(self, cause: str, last_word: Refusal) -> None:
        if time.monotonic() < self.resume_at:
            return  # another job met the same trouble
        if self._pauses == len(PAUSES):
            self.halt = last_word
            return
        seconds, self._pauses = PAUSES[self._pauses], self._pauses + 1
        self.resume_at = time.monotonic() + seconds
        self.news.append(f"Waiting {seconds // 60} min: {cause}.")
