"""Replays the journal from a cursor, and waits for more."""

import time
from collections.abc import Callable

from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.errors import Conflict
from hidratador.ledger import journal
from hidratador.ledger.mirror import Mirror

_LOOK_SECONDS = 0.05
_SYNC_SECONDS = 2.0


def follow(
    mirror: Mirror, after: int | None, limit: int, wait: float, sync: Callable[[], object]
) -> JSON:
    """With no cursor, it starts at the oldest entry. `sync` is what may bring new ones."""
    deadline, next_sync = time.monotonic() + wait, 0.0
    while True:
        if time.monotonic() >= next_sync:
            sync()
            next_sync = time.monotonic() + _SYNC_SECONDS
        page, left = _page(mirror, after, limit), deadline - time.monotonic()
        if page["items"] or left <= 0:
            return page | {"timed_out": wait > 0 and not page["items"]}
        time.sleep(min(_LOOK_SECONDS, left))


def _page(mirror: Mirror, after: int | None, limit: int) -> JSON:
    with mirror.ledger.snapshot():
        latest = journal.latest(mirror)
        first = next((entry.sequence for entry in journal.after(mirror, 0, 1)), 1)
        after = first - 1 if after is None else after
        if not first - 1 <= after <= latest:
            raise _lost(after, first, latest)
        entries = journal.after(mirror, after, limit)
    return {
        "items": list(map(_item, entries)),
        "cursor": entries[-1].sequence if entries else after,
        "first_available": first,
        "latest": latest,
    }


def _item(entry: journal.Entry) -> JSON:
    return {
        "sequence": entry.sequence,
        "at": stamp(entry.at),
        "task_id": entry.task,
        "type": entry.type,
        "detail": entry.detail,
    }


def _lost(after: int, first: int, latest: int) -> Conflict:
    """A cursor past the end is another ledger's: to wait for it would skip events unseen."""
    code = "cursor_too_old" if after < first else "cursor_ahead"
    edge = f"begins at {first}" if after < first else f"ends at {latest}"
    return Conflict(
        f"{code}: this ledger's journal {edge}; snapshot_required",
        f"Read `hidratador status`, then go on with: hidratador events --after {latest}",
        **{code: True, "snapshot_required": True, "first_available": first, "latest": latest},
    )
