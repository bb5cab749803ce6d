"""How attempts are made, and how one is getting on."""

import math
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from hidratador.core.errors import AdapterError
from hidratador.runner.routes import Route

T = TypeVar("T")
OUTAGE_PAUSES = (1, 2, 4, 8, 15, *[30] * 29)


class Container(NamedTuple):
    image: str
    network: bool = False


class Options(NamedTuple):
    agent: str  # a key of AGENTS
    arguments: tuple[str, ...]
    env: Mapping[str, str]  # already free of GitHub's credentials
    routes: tuple[Route, ...] = (Route(),)
    timeout: float = 7200  # for each route
    max_turns: int | None = None
    container: Container | None = None
    owner: str = ""
    lease: int = 0
    key: str = ""

    @property
    def key_names(self) -> set[str]:
        return {route.key_env for route in self.routes if route.key_env}


class Progress:
    """Shared by the thread that works, the one that keeps the lease, and the terminal."""

    def __init__(self, task_id: str, title: str) -> None:
        self.task_id, self.title = task_id, title
        self.began = time.monotonic()
        self.budget = self.lease_ends = math.inf  # the session's; the lease keeps both current
        self.tokens: int | None = None
        self.activity = "starting"
        self.stop: str | None = None  # a verdict
        self.interrupted = False
        self.has_successor = False  # the task is in another session's hands

    @property
    def spent(self) -> bool:
        return (self.tokens or 0) >= self.budget

    def interrupt(self) -> None:
        self.interrupted, self.stop = True, self.stop or "interrupted"

    def wait(self, seconds: float) -> bool:
        """False, and at once, if there is no more time to wait in."""
        deadline = time.monotonic() + seconds
        while not self.interrupted and time.monotonic() < self.lease_ends:
            if time.monotonic() >= deadline:
                return True
            time.sleep(0.05)
        return False

    def reason_to_stop(self) -> str | None:
        if self.stop is None and time.monotonic() > self.lease_ends:
            self.stop = "lease_lost"
        return self.stop or ("budget" if self.spent else None)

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
