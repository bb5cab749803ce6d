"""Tasks as cards: who holds each, what it has cost, and why it waits."""

import json
from collections.abc import Iterator

from hidratador.core.codec import JSON
from hidratador.core.state import STATIONS
from hidratador.reports.shell import UserShell
from hidratador.reports.snapshot import Snapshot
from hidratador.reports.waits import Explanation, wait_of

_ON_A_CARD = (
    *("id", "title", "status", "scope", "token_budget", "tokens_used", "cost", "cost_budget"),
    *("attempt", "owner", "held", "url", "expires_at", "pull_request", "pull_status", "tests"),
    *("sub_tasks", "total_cost", "turn", "reason", "needs_you", "rank", "steps"),
)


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
    return [{key: row[key] for key in _ON_A_CARD} for row in rows(snapshot, shell)]
