"""A board that is kept in sync for a view that stays up: `watch`'s, or the dashboard."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from hidratador.api.backend import Backend
from hidratador.core.codec import JSON
from hidratador.core.errors import AdapterError
from hidratador.core.spend import DAY, as_dollars
from hidratador.engine.sync import read_closed
from hidratador.ledger import journal
from hidratador.ledger.journal import Entry
from hidratador.ledger.mirror import Mirror, no_such_task
from hidratador.operations.watch import Watcher
from hidratador.reports import cards
from hidratador.reports.cost import bill
from hidratador.reports.history import task_history
from hidratador.reports.snapshot import Snapshot

__all__ = ["Entry", "Monitor", "Overview"]


class Overview(NamedTuple):
    version: str  # changes whenever a card may have
    cards: list[JSON]
    counts: dict[str, int]
    held: bool
    spent: JSON  # in the last 24 hours


class Monitor(Watcher):
    """Only its own thread may `cycle` or `sync`. Any one thread at a time may read the rest."""

    def __init__(self, backend: Backend, interval: float, steers: bool) -> None:
        super().__init__(backend.engine, interval, steers)
        self._backend, self._cards = backend, ("", list[JSON]())
        self.name, self.local, self.db = backend.locate(), not backend.address, backend.db
        self.shell = backend.shell()

    def cycle(self) -> float:
        if not self._backend.offline:
            return super().cycle()
        self.sync()
        return self.pause

    def sync(self) -> None:
        """Once, and any trouble is a refusal."""
        self.synced_at = self._backend.synced().now

    def read_finished(self) -> None:
        """The day's spend includes tasks that were finished before this ledger saw them."""
        if not (self.local or self._backend.offline or self.trouble):
            with suppress(AdapterError), self.engine.reading():
                read_closed(self.engine, self.engine.mirror.now - DAY)

    def now(self) -> int:
        return self.engine.tracker.now() or int(time.time())

    def overview(self) -> Overview:
        with self._reading() as mirror:
            # The daily cap stops holding tasks back by the clock alone.
            spent, cap = bill(mirror, 1).last_24h, mirror.policy.daily_cost
            version = f"{mirror.version()}.{bool(cap and (spent.micro_dollars or 0) >= cap):d}"
            if version != self._cards[0]:
                self._cards = version, cards.cards(Snapshot(mirror), self.shell)
            day = {"cost": as_dollars(spent.micro_dollars), "cap": as_dollars(cap)}
            day["unpriced_tokens"] = spent.unpriced or 0
            return Overview(*self._cards, mirror.counts(), bool(mirror.board_holds()), day)

    def feed(self, status: str | None = None, offset: int = 0, limit: int = 100) -> JSON:
        """A page of whole tasks, each with why it waits."""
        with self._reading() as mirror:
            rows = list(cards.rows(Snapshot(mirror), self.shell, status, offset, limit))
            total = sum(n for station, n in mirror.counts().items() if status in (None, station))
        return {"tasks": rows, "total": total, "offset": offset, "limit": limit}

    def details(self, *ids: str) -> list[JSON]:
        """Each task as `task_show` gives it with its history."""
        with self._reading() as mirror:
            snapshot, found = Snapshot(mirror), []
            for id_ in ids:
                if (task := mirror.expected(id_)) is None:
                    raise no_such_task(id_)
                history = task_history(task, snapshot, self.shell)
                found.append(json.loads(mirror.view(id_)) | {"history": history})
            return found

    def logged_attempts(self, task: str) -> list[int]:
        return self._backend.folders().logged_attempts(task)

    def transcript(self, task: str, attempt: int) -> str:
        from hidratador.runner.transcript import read_log
        from hidratador.text.logs import plain_log

        folders = self._backend.folders()
        return plain_log(read_log(folders.log(task, folders.logged(task, attempt))))

    def recent(self, most: int) -> list[Entry]:
        """The journal's last entries, the newest first."""
        with self._reading() as mirror:
            return journal.after(mirror, journal.latest(mirror) - most, most)[::-1]

    @contextmanager
    def _reading(self) -> Iterator[Mirror]:
        with closing((mirror := self._backend.open_mirror()).ledger), mirror.ledger.snapshot():
            yield mirror
