"""What `watch` shows on a terminal."""

import time
from collections.abc import Iterator
from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hidratador.api.monitor import Entry, Monitor
from hidratador.cli.views.terminal import COLOURS, QUIET, cell, stations, text
from hidratador.core.codec import JSON
from hidratador.core.ids import cite
from hidratador.core.state import IN_PROGRESS

_MEANINGS = {
    "observe": "writes nothing; --apply to steer",
    "steer": "answers labels and comments",
    "surgical": "steers, and retries as the policy says",
}
_FIXED_LINES = 12  # the heading, and the titles of the three lists


class WatchView:
    """`update` reads the ledger. Drawing, which another thread does each second, does not."""

    def __init__(self, watcher: Monitor) -> None:
        self._watcher, self._console = watcher, Console()
        self._read()

    def live(self) -> Live:
        return Live(console=self._console, get_renderable=self._draw, refresh_per_second=2)

    def update(self) -> None:
        self._next_cycle = time.monotonic() + self._watcher.pause
        if not self._watcher.trouble:  # it may be the ledger that fails
            self._read()

    def _read(self) -> None:
        self._next_cycle = time.monotonic() + self._watcher.pause
        self._board = self._watcher.overview()
        self._recent = [e for e in self._watcher.recent(200) if e.type not in ("changed", "wrote")]

    def _draw(self) -> Group:
        cards, room = self._board.cards, max(3, self._console.height - _FIXED_LINES)
        refused = self._watcher.polled.problems
        asks = [card for card in cards if card["needs_you"] or card["id"] in refused]
        working = [card for card in cards if card["status"] == IN_PROGRESS]
        share = max(1, room // 3)
        left = room - min(len(asks), share) - min(len(working), share)
        return Group(
            *self._heading(),
            *_listing(
                "Needs you", [_ask(c, refused.get(c["id"])) for c in asks[:share]], len(asks)
            ),
            *_listing("In progress", list(map(self._work, working[:share])), len(working)),
            *_listing("Latest", list(map(_event, self._recent[: min(left, 10)])), 0),
        )

    def _heading(self) -> Iterator[Text]:
        watcher, left = self._watcher, self._next_cycle - time.monotonic()
        yield Text.assemble(
            ("Watching ", QUIET),
            (watcher.name, "bold"),
            (f"  {watcher.autonomy}", "bold yellow" if watcher.steers else "bold cyan"),
            (f" ({_MEANINGS[watcher.autonomy]})", QUIET),
        )
        facts = [
            f"next poll in {_span(left)}" if left >= 1 else "polling",
            f"writes {watcher.writes:,}" if watcher.steers else "",
            f"deferred {watcher.polled.deferred:,}" if watcher.polled.deferred else "",
            "Ctrl-C stops",
        ]
        yield text(" · ".join(filter(None, facts)), QUIET)
        if trouble := watcher.trouble:
            yield text(f"Cannot sync, so this may be stale: {trouble.message}", "bold red")
        if self._board.held:
            resume = watcher.shell.command("resume").text
            yield text(f"The board is on hold. Lift it with: {resume}", "bold yellow")
        yield Text()
        yield stations({name: count for name, count in self._board.counts.items() if count})

    def _work(self, card: JSON) -> list[Text]:
        lease = "no lease"
        if card["expires_at"]:
            ends = datetime.fromisoformat(card["expires_at"]).timestamp()
            lease = f"{_span(ends - self._watcher.now())} left"
        spend = f"{card['tokens_used']:,} / {card['token_budget']:,}"
        held = text("on hold", "yellow") if card["held"] else text(lease, QUIET)
        owner = _line(card["owner"] or "", "cyan", 16)
        return [
            _line(cite(card["id"]), most=16),
            owner,
            text(spend, QUIET),
            held,
            _line(card["title"]),
        ]


def _ask(card: JSON, refusal: str | None) -> list[Text]:
    title, why = _line(card["title"], most=30), _line(refusal or card["reason"], QUIET)
    return [_line(cite(card["id"]), most=16), cell("status", card["status"]), title, why]


def _event(entry: Entry) -> list[Text]:
    clock = text(time.strftime("%H:%M:%S", time.localtime(entry.at)), QUIET)
    what = text(entry.type.replace("_", " ") + (" to " if entry.type == "moved" else " "))
    detail = _line(entry.detail, COLOURS.get(entry.detail, QUIET))
    return [clock, _line(cite(entry.task or ""), most=16), what + detail]


def _listing(title: str, rows: list[list[Text]], total: int) -> Iterator[RenderableType]:
    """The last column takes the width that is left."""
    if not rows:
        return
    more = f"  {len(rows)} of {total:,}" if total > len(rows) else ""
    yield Text.assemble((f"\n{title}", "bold"), (more, QUIET))
    table = Table.grid(padding=(0, 2), expand=True)
    for last in (index == len(rows[0]) for index in range(1, len(rows[0]) + 1)):
        table.add_column(no_wrap=True, ratio=1 if last else None)
    for row in rows:
        table.add_row(*row)
    yield table


def _line(value: str, style: str = "", most: int = 200) -> Text:
    made = text(value.replace("\n", " "), style)
    made.truncate(most, overflow="ellipsis")
    return made


def _span(seconds: float) -> str:
    whole = max(0, int(seconds))
    if whole < 120:
        return f"{whole} s"
    return f"{whole // 60} min" if whole < 7200 else f"{whole // 3600} h"
