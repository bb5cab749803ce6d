"""The open tasks at one moment, for views that ask about all of them at once."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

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
        """Each open task's dependencies that are not met."""
        return {task.id: unmet(task, self) for task in self.open.values()}

    @cached_property
    def dependents(self) -> dict[str, list[str]]:
        return _reversed(self.unmet)

    @cached_property
    def cycles(self) -> list[list[str]]:
        """Groups of tasks of which each waits for all the others (Kosaraju's algorithm)."""
        seen: set[str] = set()
        needs = {task.id: unmet(task, self) for task in self.linking_tasks()}
        order = [done for task in needs for done in _walk(task, needs, seen)]
        seen.clear()
        dependents = _reversed(needs)
        groups = (_walk(task, dependents, seen) for task in reversed(order))
        looped = (g for g in groups if g and (len(g) > 1 or g[0] in needs[g[0]]))
        return sorted(sorted(group, key=lambda task: (len(task), task)) for group in looped)

    @cached_property
    def cycle_of(self) -> dict[str, list[str]]:
        return {task: cycle for cycle in self.cycles for task in cycle}


def _reversed(edges: dict[str, list[str]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {task: [] for task in edges}
    for task, needs in edges.items():
        for other in filter(found.__contains__, needs):
            found[other].append(task)
    return found


def _walk(start: str, edges: dict[str, list[str]], seen: set[str]) -> list[str]:
    """What is newly reached from `start`, each after all that it leads to. Chains can be long."""
    if start in seen:
        return []
    seen.add(start)
    finished, path = [], [(start, iter(edges[start]))]
    while path:
        onward = next((n for n in path[-1][1] if n in edges and n not in seen), None)
        if onward is None:
            finished.append(path.pop()[0])
        else:
            seen.add(onward)
            path.append((onward, iter(edges[onward])))
    return finished
