"""Orders the open tasks into waves that can run side by side."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from hidratador.core.family import progress, total_spend
from hidratador.core.plan_waits import split_wait
from hidratador.core.scope import ancestors, overlap
from hidratador.core.spend import as_dollars
from hidratador.core.starting import dependency_wait
from hidratador.core.state import IN_PROGRESS, REVIEW
from hidratador.core.task import Task
from hidratador.ledger.mirror import Mirror
from hidratador.reports.snapshot import Snapshot


class Overlap(NamedTuple):
    """A task that its dependencies would let into the wave of `after`, but its scope does not."""

    id: str
    after: str
    scope: list[str]


class Split(NamedTuple):
    """A task whose work is done in its sub-tasks."""

    id: str
    sub_tasks: list[str]
    done: int
    total_cost: float | None

    @property
    def progress(self) -> str:
        return f"{self.done} of {len(self.sub_tasks)} done"


class Dag(NamedTuple):
    tasks: dict[str, Task]
    needs: dict[str, list[str]]  # each task's unmet dependencies
    waves: list[list[str]]
    overlaps: list[Overlap]
    cycles: list[list[str]]
    stuck: dict[str, str]  # the tasks that no order of the open ones can reach, and why
    plans: dict[str, Split]


def dag(mirror: Mirror) -> Dag:
    with mirror.ledger.snapshot():
        snapshot = Snapshot(mirror)
        made = Dag(snapshot.open, snapshot.unmet, [], [], snapshot.cycles, {}, _plans(snapshot))
        scopes, wave_of = _Scopes(), dict[str, int]()
        for task in _in_order(snapshot):
            earliest = max((wave_of[other] + 1 for other in _awaited(task, snapshot)), default=0)
            wave = wave_of[task.id] = scopes.first_free(task, earliest)
            if wave > earliest:
                rival = scopes.rival(task, wave - 1)
                made.overlaps.append(Overlap(task.id, rival.id, overlap(task.scope, rival.scope)))
            scopes.take(task, wave)
            if wave == len(made.waves):
                made.waves.append([])
            made.waves[wave].append(task.id)
        for task in snapshot.open.values():
            if task.id not in wave_of:
                wait = dependency_wait(task, snapshot, snapshot.cycle_of.get(task.id, ()))
                wait = split_wait(task, snapshot) if task.is_split else wait
                made.stuck[task.id] = wait.reason if wait else ""
    return made


def _plans(snapshot: Snapshot) -> dict[str, Split]:
    return {
        task.id: Split(
            id=task.id,
            sub_tasks=list(task.state.plan.issues),
            done=len(progress(task, snapshot).done),
            total_cost=as_dollars(total_spend(task, snapshot).micro_dollars),
        )
        for task in snapshot.open.values()
        if task.state.plan and task.state.plan.issues and task.is_split
    }


def _awaited(task: Task, snapshot: Snapshot) -> list[str]:
    """Dependencies hold back only a start."""
    return [] if task.status in (IN_PROGRESS, REVIEW) else snapshot.unmet[task.id]


def _in_order(snapshot: Snapshot) -> Iterator[Task]:
    """Each task after those it waits for, and otherwise in the survey's order."""
    tasks = list(snapshot.open.values())
    rank = {task.id: index for index, task in enumerate(tasks)}
    missing = {task.id: len(_awaited(task, snapshot)) for task in tasks}
    free = [rank[task] for task, count in missing.items() if not count]
    while free:
        task = tasks[heapq.heappop(free)]
        yield task
        for dependent in snapshot.dependents[task.id]:
            missing[dependent] -= 1
            if not missing[dependent]:
                heapq.heappush(free, rank[dependent])


class _Scopes:
    """The waves in which each key is taken, as the bits of a number: no search goes wave by wave.

    A task marks its keys as taken whole, and them and their parents as taken in part.
    """

    def __init__(self) -> None:
        self._waves = defaultdict[tuple[str, str], int](int)
        self._takers: dict[tuple[tuple[str, str], int], Task] = {}

    def first_free(self, task: Task, earliest: int) -> int:
        taken = (1 << earliest) - 1
        for mark in _marks(task, "part", "whole"):
            taken |= self._waves.get(mark, 0)
        return (taken ^ (taken + 1)).bit_length() - 1  # the lowest bit that is not set

    def rival(self, task: Task, wave: int) -> Task:
        takers = (self._takers.get((mark, wave)) for mark in _marks(task, "part", "whole"))
        return next(filter(None, takers))

    def take(self, task: Task, wave: int) -> None:
        for mark in _marks(task, "whole", "part"):
            self._waves[mark] |= 1 << wave
            self._takers.setdefault((mark, wave), task)


def _marks(task: Task, on_key: str, on_lineage: str) -> Iterator[tuple[str, str]]:
    for key in () if task.is_split else task.scope:
        yield on_key, key
        yield from ((on_lineage, each) for each in ancestors(key))
