"""How attempts are made, and how one is getting on."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from hidratador.runner.routes import Route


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

    def __init__(self, task_id: str, title: str, budget: int) -> None:
        self.task_id, self.title = task_id, title
        self.budget = budget  # what was left when the session began
        self.began = time.monotonic()
        self.lease_ends = float("inf")
        self.tokens: int | None = None
        self.activity = "starting"
        self.stop: str | None = None  # a verdict
        self.has_successor = False  # the task is in another session's hands

    @property
    def spent(self) -> bool:
        return (self.tokens or 0) >= self.budget

    def wait(self, seconds: float) -> bool:
        """False if the attempt was stopped meanwhile."""
        deadline = time.monotonic() + seconds
        while self.stop is None and time.monotonic() < deadline:
            time.sleep(0.05)
        return self.stop is None

    def reason_to_stop(self) -> str | None:
        if self.stop is None and time.monotonic() > self.lease_ends:
            self.stop = "lease_lost"
        return self.stop or ("budget" if self.spent else None)
