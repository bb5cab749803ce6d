"""All that a decision may know from outside the task's own thread."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from hidratador.core.policy import Policy
from hidratador.core.pull_request import PullRequest
from hidratador.core.task import Reservation, Task


class Facts(Protocol):
    @property
    def now(self) -> int: ...

    @property
    def policy(self) -> Policy: ...

    def may_write(self, login: str) -> bool:
        """Whether this is a person with write access."""

    def is_operator(self, login: str) -> bool:
        """Whether this is a person with triage access or more."""

    def cycle(self, task: str) -> Sequence[str]:
        """The tasks that all wait for one another, if this is one of them."""

    def branch_head(self, branch: str) -> str:
        """Its newest commit, or "" if that is not known."""

    def base_failures(self, since: int) -> Iterable[Task]:
        """The tasks that have found, since then, that a base fails."""

    def model_outages(self, since: int) -> Iterable[Task]:
        """The tasks that a model has turned away since then."""

    def cost_since(self, since: int) -> int:
        """The micro-dollars of all sessions whose figure has changed since then."""

    def board_holds(self) -> list[str]:
        """The open issues that put the whole board on hold."""

    def expected(self, task: str) -> Task | None:
        """Another task or issue, as it will be once its intents are answered."""

    def pull(self, pull: str) -> PullRequest | None: ...

    def reservations(self, scope: Iterable[str], but: str) -> list[Reservation]:
        """Other tasks' reservations that overlap a scope, past ones included."""
