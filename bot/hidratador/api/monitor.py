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
from hidratador.reports.history import all_with_history, task_history
from hidratador.reports.snapshot import Snapshot
from hidratador.reports.waits import board_asks

__all__ = ["Entry", "Monitor", "Overview"]
_MAX_SPENDERS = 100


class Overview(NamedTuple):
    version: str  # changes whenever a card may have
    cards: list[JSON]
    counts: dict[str, int]
    held: bool
    asks: list[JSON]  # what stops the whole board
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

    def overview(self, with_cards: bool = True) -> Overview:
        with self._reading() as mirror:
            asks = board_asks(mirror, self.shell)
            version = f"{mirror.version()}.{len(asks)}"  # the daily cap lifts by the clock alone
            if with_cards and version != self._cards[0]:
                self._cards = version, cards.cards(Snapshot(mirror), self.shell)
            return Overview(
                version=version,
                cards=self._cards[1] if with_cards else [],
                counts=mirror.counts(),
                held=bool(mirror.board_holds()),
                asks=[ask.to_json() for ask in asks],
                spent=_days_spend(mirror),
            )

    def feed(self, status: str | None = None, offset: int = 0, limit: int = 100) -> JSON:
        """A page of whole tasks, each with why it waits."""
        with self._reading() as mirror:
            rows = list(cards.rows(Snapshot(mirror), self.shell, status, offset, limit))
            total = sum(n for station, n in mirror.counts().items() if status in (None, station))
        return {"tasks": rows, "total": total, "offset": offset, "limit": limit}

    def detail(self, id_: str) -> JSON:
        """A task as `task_show` gives it with its history."""
        with self._reading() as mirror:
            if (task := mirror.expected(id_)) is None:
                raise no_such_task(id_)
            view: JSON = json.loads(mirror.view(id_))
            return view | {"history": task_history(task, Snapshot(mirror), self.shell)}

    def details(self) -> str:
        """The `detail` of every task, as a JSON list."""
        with self._reading() as mirror:
            return f"[{','.join(all_with_history(Snapshot(mirror), self.shell))}]"

    def logged_attempts(self, task: str) -> list[int]:
        return self._backend.folders().logged_attempts(task)

    def transcript(self, task: str, attempt: int, known: str = "") -> JSON:
        """Its `text` is None if the reader has this `version` of it."""
        from hidratador.runner.transcript import read_log
        from hidratador.text.logs import plain_log

        folders = self._backend.folders()
        path = folders.log(task, folders.logged(task, attempt))
        version = f"{path.stat().st_mtime_ns}.{path.stat().st_size}"
        return {"version": version, "text": None if version == known else plain_log(read_log(path))}

    def recent(self, most: int) -> list[Entry]:
        """The journal's last entries, the newest first."""
        with self._reading() as mirror:
            return journal.after(mirror, journal.latest(mirror) - most, most)[::-1]

    @contextmanager
    def _reading(self) -> Iterator[Mirror]:
        with closing((mirror := self._backend.open_mirror()).ledger), mirror.ledger.snapshot():
            mirror.now = max(mirror.now, self.synced_at)  # or the local board has none
            yield mirror


def _days_spend(mirror: Mirror) -> JSON:
    day = bill(mirror, 1)
    return {
        "cost": as_dollars(day.last_24h.micro_dollars),
        "cap": as_dollars(mirror.policy.daily_cost),
        "unpriced_tokens": day.last_24h.unpriced or 0,
        "task_count": len(day.tasks),
        "tasks": [
            {"id": task, "cost": as_dollars(spend.micro_dollars), "tokens": spend.tokens or 0}
            for task, spend in list(day.tasks.items())[:_MAX_SPENDERS]
        ],
    }
