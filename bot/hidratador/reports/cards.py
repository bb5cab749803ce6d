"""Tasks as cards: who holds each, what it has cost, and why it waits."""

import json
from collections.abc import Iterator

from hidratador.core.codec import JSON
from hidratador.core.state import STATIONS
from hidratador.reports.remedies import UserShell
from hidratador.reports.snapshot import Snapshot
from hidratador.reports.waits import Wait, wait_of

_SHOWN = (
    *("id", "title", "status", "scope", "token_budget", "tokens_used", "cost", "cost_budget"),
    *("attempt", "owner", "held", "url", "expires_at", "pull_request", "reason", "needs_you"),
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
        for view, task in snapshot.page(station, offset, limit):
            limit -= 1
            yield json.loads(view) | (wait_of(task, snapshot, shell) if task else Wait()).to_json()
        offset = max(0, offset - counts[station])


def cards(snapshot: Snapshot, shell: UserShell) -> list[JSON]:
    """No more than the board's page shows, which has steps only for what needs a person."""
    return [
        {key: row[key] for key in ((*_SHOWN, "steps", "action") if row["needs_you"] else _SHOWN)}
        for row in rows(snapshot, shell)
    ]
