"""Tasks as cards: who holds each, what it has cost, and why it waits."""

import json
from collections.abc import Iterator

from hidratador.core.codec import JSON
from hidratador.core.state import STATIONS
from hidratador.reports.shell import UserShell
from hidratador.reports.snapshot import Snapshot
from hidratador.reports.waits import Explanation, wait_of

_ONLY_IN_A_TASKS_VIEW = ("objective", "acceptance", "depends_on", "warnings", "action")


def rows(
    snapshot: Snapshot,
    shell: UserShell,
    status: str | None = None,
    offset: int = 0,
    limit: int = -1,
) -> Iterator[JSON]:
    """Whole tasks in the order of `task-list`, each with why it waits."""
    counts = snapshot.counts()
    for station in [status] if status else STATIONS:
        for _, view, task in snapshot.page(station, offset, limit):
            limit -= 1
            yield (
                json.loads(view)
                | (wait_of(task, snapshot, shell) if task else Explanation()).to_json()
            )
        offset = max(0, offset - counts[station])


def cards(snapshot: Snapshot, shell: UserShell) -> list[JSON]:
    """No more than the board's page shows."""
    found = list(rows(snapshot, shell))
    for row in found:
        for key in _ONLY_IN_A_TASKS_VIEW:
            del row[key]
    return found
