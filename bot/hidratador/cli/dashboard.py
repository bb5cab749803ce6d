"""The board as a page, and the reader of its feed."""

import os
import time

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, Word, command
from hidratador.cli.output import Interrupted
from hidratador.cli.watch import interval_option, say, troubles
from hidratador.core.errors import ValidationError
from hidratador.core.state import STATIONS


@command("dashboard")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8765,
    show_default=True,
    help="On 127.0.0.1; 0 picks a free one.",
)
@click.option("--export", "path", metavar="FILE", help="Write the page as one file, and stop.")
@interval_option(5)
def dashboard(context: Context, port: int, path: str | None, interval: float) -> Result:
    """Serve a read-only page of the board on this machine."""
    context.apply = False  # whatever the flags say, this tracker cannot write
    return _serve(context, port, interval) if path is None else _export(context, path)


@command("dashboard-preview")
@click.option("--url", required=True, help="Such as http://127.0.0.1:8765/api/tasks")
@click.option("--status", type=Word(STATIONS), help="Only the tasks at this station.")
@click.option("--offset", type=click.IntRange(min=0), help="How many tasks to skip.")
@click.option("--limit", type=click.IntRange(1, 1000), help="The most tasks to ask for.")
def dashboard_preview(context: Context, url: str, **query: str | int | None) -> Result:
    """Read the task feed of a dashboard on this machine."""
    from hidratador.cli.preview import read_feed

    feed = read_feed(url, {name: value for name, value in query.items() if value is not None})
    context.show = _show_feed
    return {"tasks": feed["tasks"], "total": feed.get("total")}


def _export(context: Context, path: str) -> Result:
    from hidratador.cli.dashboard_page import Site

    mirror, path = context.synced(), os.path.abspath(os.path.expanduser(path))
    if os.path.realpath(path) == os.path.realpath(mirror.ledger.path):
        raise ValidationError(f"{path} is the ledger itself", "Name an .html file.")
    site = Site(
        context.board.templates, lambda: {"live": False, "now": mirror.now, "synced": mirror.now}
    )
    page = site.page(mirror).html.encode()
    try:
        with open(path, "wb") as file:
            file.write(page)
    except OSError as error:
        raise ValidationError(f"cannot write {path}: {error.strerror}", "Check the path.") from None
    return {"path": path, "bytes": len(page), "tasks_by_status": mirror.counts()}


def _serve(context: Context, port: int, interval: float) -> Result:
    from hidratador.cli.dashboard_page import Site
    from hidratador.cli.dashboard_server import Server
    from hidratador.operations.watch import Watcher

    offline = context.offline and context.address
    with Server(port, context.open_mirror) as server:
        try:
            board = context.board
            watcher = Watcher(board, interval)
            pause = interval if offline and context.synced() else watcher.cycle()
            context.end_progress()

            def pulse() -> Result:
                return {
                    "live": True,
                    "now": board.tracker.now() or int(time.time()),
                    "synced": watcher.synced_at,
                    "stale_after": 3 * interval + 30,
                    "trouble": watcher.trouble and watcher.trouble.message,
                }

            site = Site(board.templates, pulse)
            report = troubles(watcher)
            with server.serving(site):
                say(f"The board is at {server.url} (read-only; Ctrl-C stops).")
                while True:
                    report(pause)
                    time.sleep(pause)
                    pause = pause if offline else watcher.cycle()
        except KeyboardInterrupt:
            context.show = lambda result: print("\rStopped.")
            raise Interrupted(url=server.url) from None


def _show_feed(result: Result) -> None:
    """Another program's feed may hold any keys, so only the plain ones are shown."""
    from hidratador.cli import terminal

    columns = ("id", "status", "title", "owner", "scope")
    terminal.show(result | {"tasks": [{c: row.get(c) for c in columns} for row in result["tasks"]]})
