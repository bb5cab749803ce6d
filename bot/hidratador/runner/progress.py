"""How an attempt is getting on."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from hidratador.core.errors import AdapterError
from hidratador.core.spend import Spend
from hidratador.runner.verdicts import Ending

T = TypeVar("T")
OUTAGE_PAUSES = (1, 2, 4, 8, 15, *[30] * 29)


class Progress:
    """Shared by the thread that works, the one that keeps the lease, and the terminal."""

    def __init__(self, task_id: str, title: str) -> None:
        self.task_id, self.title = task_id, title
        self.began = time.monotonic()
        self.budget, self.lease_ends = Spend(), math.inf  # the lease keeps both current
        self.left_today = Spend()  # and this: what others leave of the daily cap
        self.run_is_spent: Callable[[], bool] = lambda: False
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
        return Ending.MAX_COST if self.run_is_spent() else None

    def interrupt(self) -> None:
        self.interrupted, self.stop = True, self.stop or Ending.INTERRUPTED

    def wait(self, seconds: float) -> bool:
        """False, and at once, if there is no more time to wait in."""
        deadline = time.monotonic() + seconds
        while not self.interrupted and time.monotonic() < self.lease_ends:
            if time.monotonic() >= deadline:
                return True
            time.sleep(0.05)
        return False

    def reason_to_stop(self, spending: bool = True) -> Ending | None:
        """A spent budget stops only what is `spending`."""
        if self.stop is None and time.monotonic() > self.lease_ends:
            self.stop = Ending.LEASE_LOST
        return self.stop or (self.spent if spending else None)

    def patiently(self, step: Callable[[], T], passing: Callable[[AdapterError], object]) -> T:
        """Waits out an outage for as long as the lease runs."""
        for pause in OUTAGE_PAUSES:
            try:
                return step()
            except AdapterError as error:
                self.activity = f"waiting: {error.message}"
                if not passing(error) or not self.wait(pause):
                    raise
        return step()
