"""A board that is kept in step for a view that stays up: `watch`'s, or the dashboard."""

import json
import time
from contextlib import closing
from typing import NamedTuple

from hidratador.api.backend import Backend
from hidratador.core.codec import JSON
from hidratador.ledger import journal
from hidratador.ledger.journal import Entry
from hidratador.operations.watch import Watcher
from hidratador.reports.cards import CardCache

__all__ = ["Entry", "Monitor", "Overview"]


class Overview(NamedTuple):
    version: str  # changes whenever a card may have
    cards: list[JSON]
    counts: dict[str, int]
    held: bool


class Monitor(Watcher):
    """Only its own thread may `cycle` or `sync`. Any one thread at a time may read the rest."""

    def __init__(self, backend: Backend, interval: float, steers: bool) -> None:
        super().__init__(backend.engine, interval, steers)
        self._backend, self._cards = backend, CardCache()
        self.name, self.local, self.db = backend.locate(), not backend.address, backend.db

    def cycle(self) -> float:
        if not self._backend.offline:
            return super().cycle()
        self.sync()
        return self.pause

    def sync(self) -> None:
        """Once, and any trouble is a refusal."""
        self.synced_at = self._backend.synced().now

    def now(self) -> int:
        return self.engine.tracker.now() or int(time.time())

    def overview(self) -> Overview:
        with closing((mirror := self._backend.open_mirror()).ledger), mirror.ledger.snapshot():
            self._cards.refresh(mirror)
            held = bool(mirror.board_holds())
            return Overview(self._cards.version, self._cards.cards, mirror.counts(), held)

    def feed(self, status: str | None = None, offset: int = 0, limit: int = 100) -> JSON:
        """A page of whole tasks, each with its card's keys."""
        with closing((mirror := self._backend.open_mirror()).ledger), mirror.ledger.snapshot():
            self._cards.refresh(mirror)
            chosen = [card for card in self._cards.cards if status in (None, card["status"])]
            rows = [json.loads(mirror.view(c["id"])) | c for c in chosen[offset : offset + limit]]
        return {"tasks": rows, "total": len(chosen), "offset": offset, "limit": limit}

    def recent(self, most: int) -> list[Entry]:
        """The journal's last entries, the newest first."""
        with closing((mirror := self._backend.open_mirror()).ledger):
            return journal.after(mirror, journal.latest(mirror) - most, most)[::-1]
