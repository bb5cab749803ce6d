"""How an attempt is getting on."""

import logging
import math
import time
from collections.abc import Callable
from typing import TypeVar

from hidratador import clock
from hidratador.core.errors import AdapterError, BadPolicy
from hidratador.core.spend import Spend
from hidratador.runner.endings import Ending, Stop

T = TypeVar("T")
log = logging.getLogger(__name__)
OUTAGE_PAUSES = (1, 2, 4, 8, 15, *[30] * 29)


class Progress:
    """Shared by the thread that works, the one that keeps the lease, and the terminal."""

    def __init__(
        self, task_id: str, title: str, on_activity: Callable[[str], None] = lambda text: None
    ) -> None:
        self.task_id, self.title, self._on_activity = task_id, title, on_activity
        self.began = clock.now()
        self.budget, self.lease_ends = Spend(), math.inf  # the lease keeps both current
        self.left_today = Spend()  # and this: what others leave of the daily cap
        self.left_of_run: Callable[[], Spend] = Spend  # of --max-cost, after all its attempts
        self.spend = Spend()
        self.activity = "starting"
        self.stop: Ending | None = None
        self.interrupted = False

    @property
    def spent(self) -> Ending | None:
        """The first limit on spending that is reached."""
        if self.spend.reaches(self.budget):
            return Ending.BUDGET
        if self.spend.reaches(self.left_today):
            return Ending.DAILY_COST
        return Ending.MAX_COST if Spend().reaches(self.left_of_run()) else None

    def left(self) -> Spend:
        """What may still be spent before the first of those limits."""
        rests = (
            self.budget.minus(self.spend),
            self.left_today.minus(self.spend),
            self.left_of_run(),
        )
        parts = zip(*rests, strict=True)
        return Spend(*(min((n for n in part if n is not None), default=None) for part in parts))

    def enter(self, activity: str) -> None:
        log.debug("task %s: %s", self.task_id, activity)
        self.activity = activity
        self._on_activity(activity)

    def interrupt(self) -> None:
        self.interrupted, self.stop = True, self.stop or Ending.INTERRUPTED

    def wait(self, seconds: float) -> bool:
        """False, and at once, if there is no more time to wait in."""
        deadline = clock.end_of_pause(seconds)
        while not self.interrupted and clock.now() < self.lease_ends:
            if clock.now() >= deadline:
                return True
            time.sleep(0.02)
        return False

    def reason_to_stop(self, spending: bool = True) -> Ending | None:
        """A spent budget stops only what is `spending`."""
        if self.stop is None and clock.now() > self.lease_ends:
            self.stop = Ending.LEASE_LOST
        return self.stop or (self.spent if spending else None)

    def raise_if_stopped(self) -> None:
        """After a hold or a signal, a command's failure means nothing."""
        if ending := self.reason_to_stop(spending=False):
            raise Stop(ending)

    def with_retries(self, step: Callable[[], T], is_outage: Callable[[AdapterError], bool]) -> T:
        """Waits out an outage, or a typo in the policy, for as long as the lease runs."""
        for pause in OUTAGE_PAUSES:
            try:
                return step()
            except (AdapterError, BadPolicy) as error:
                self.activity = f"waiting: {error.message}"
                passing = isinstance(error, BadPolicy) or is_outage(error)
                if not passing or not self.wait(pause):
                    raise
        return step()
