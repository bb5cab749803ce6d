"""The open tasks at one moment, for views that ask about all of them at once."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from hidratador.core import graph
from hidratador.core.family import progress
from hidratador.core.guards import unmet
from hidratador.core.scope import ROOT, ancestors
from hidratador.core.state import BLOCKED, IN_PROGRESS, INBOX, READY, REVIEW
from hidratador.core.task import Reservation, Task
from hidratador.core.trust import Trust
from hidratador.ledger import people
from hidratador.ledger.mirror import Mirror


class Snapshot(Mirror):
    """A mirror that reads each thing once. Use it inside one snapshot of the ledger."""

    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror.ledger, mirror.board, mirror.repo)
        self.now = mirror.now  # the local board stores no time
        self._remembered = {}
        self._costs: dict[int, int] = {}
        self._holds = super().board_holds()
        self._at, self._within = (defaultdict[str, list[Reservation]](list) for _ in range(2))
        for held in super().reservations([ROOT], ""):
            if held.until is None:
                self._at[held.key].append(held)
                for key in ancestors(held.key):
                    self._within[key].append(held)

    def cost_since(self, since: int) -> int:
        if since not in self._costs:
            self._costs[since] = super().cost_since(since)
        return self._costs[since]

    def board_holds(self) -> list[str]:
        return self._holds

    def reservations(self, scope: Iterable[str], but: str) -> list[Reservation]:
        """Only those that still stand."""
        found: list[Reservation] = []
        for key in scope:
            found += self._within.get(key, ())
            found += (held for parent in ancestors(key)[1:] for held in self._at.get(parent, ()))
        return [held for held in found if held.task != but]

    @cached_property
    def trust(self) -> Trust:
        return people.trust(self)

    @cached_property
    def open(self) -> dict[str, Task]:
        """In order of their right to a scope: those that reserve one, then as `next` offers."""
        stations = (IN_PROGRESS, REVIEW, BLOCKED, READY, INBOX)
        return {task.id: task for station in stations for task in self.tasks(station)}

    @cached_property
    def unmet(self) -> dict[str, list[str]]:
        """Each open task's dependencies that are not met or, if it is split, its open sub-tasks."""
        return {
            task.id: progress(task, self).open if task.is_split else unmet(task, self)
            for task in self.open.values()
        }

    @cached_property
    def dependents(self) -> dict[str, list[str]]:
        return graph.reversed_edges(self.unmet)

    @cached_property
    def cycles(self) -> list[list[str]]:
        """Groups of tasks of which each depends on all the others."""
        return graph.cycles({task.id: unmet(task, self) for task in self.linking_tasks()})

    @cached_property
    def cycle_of(self) -> dict[str, list[str]]:
        return {task: cycle for cycle in self.cycles for task in cycle}
