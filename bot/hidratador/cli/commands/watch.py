"""Commands that stay up: the poll loop, and the dashboard."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import click

from hidratador.api.board import Board
from hidratador.api.monitor import Monitor
from hidratador.api.results import Result
from hidratador.cli.frame import command, current, printable
from hidratador.core.codec import JSON
from hidratador.core.errors import Interrupted


def _interval(default: float) -> Callable[[Any], Any]:
    text = "The pause between two polls."
    kind = {"type": float, "default": default, "show_default": True, "metavar": "SECONDS"}
    return click.option("--interval", help=text, **kind)  # type: ignore[arg-type]


@command("watch")
@_interval(15)
def watch(board: Board, interval: float) -> Result:
    """Poll until Ctrl-C. Without --apply it only observes."""
    invocation, log, updates = current(), _Log(), list[Callable[[], None]]()

    def on_cycle(monitor: Monitor) -> None:
        invocation.end_progress()
        if not invocation.on_terminal:
            name = "the local board" if monitor.local else monitor.name
            log.report(
                monitor, f"Watching {name} every {interval:g} s; autonomy: {monitor.autonomy}."
            )
        elif updates:
            updates[0]()
        else:
            from hidratador.cli.views.watch import WatchView

            view = WatchView(monitor)
            stack.enter_context(view.live())
            updates.append(view.update)

    try:
        with ExitStack() as stack:
            return board.watch(interval=interval, on_cycle=on_cycle)
    except Interrupted:
        invocation.show = _show_totals
        raise


@command("dashboard")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8765,
    show_default=True,
    help="On 127.0.0.1; 0 picks a free one.",
)
@click.option("--export", "path", metavar="FILE", help="Write the page as one file, and stop.")
@_interval(5)
def dashboard(board: Board, port: int, path: str | None, interval: float) -> JSON:
    """Serve a read-only page of the board on this machine."""
    from hidratador.dashboard import export, serve

    invocation, log = current(), _Log()

    def on_cycle(monitor: Monitor, url: str) -> None:
        invocation.end_progress()
        invocation.show = lambda result: print("\rStopped.")
        log.report(monitor, f"The board is at {url} (read-only; Ctrl-C stops).")

    if path is None:
        serve(board, port, interval, on_cycle)
    return export(board, path, interval)


class _Log:
    """Says on standard error only what has changed since the last cycle."""

    def __init__(self) -> None:
        self._heading = self._trouble = ""

    def report(self, monitor: Monitor, heading: str) -> None:
        trouble = monitor.trouble.message if monitor.trouble else ""
        failed = f"Cannot sync: {trouble}. Trying again in {monitor.pause:.0f} s."
        lines = [heading] if heading != self._heading else []
        if trouble != self._trouble:
            lines.append(failed if trouble else "Synced with the board again.")
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)
        self._heading, self._trouble = heading, trouble


def _show_totals(result: JSON) -> None:
    if "cycles" in result:
        facts = f"cycles {result['cycles']:,}, writes {result['writes_made']:,}"
        print(f"\rStopped watching ({result['autonomy']}): {facts}.")
