"""Commands that look at the whole board."""

from functools import partial
from typing import Any

import click

from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.cli.frame import command, current, view


@command("status")
def status(board: Board) -> Result:
    """Show what needs you, what is running and what it cost. Its JSON has the whole board."""
    found = board.status()
    if current().on_terminal:
        from hidratador.cli.views.status import show

        current().show = partial(show, day=board.cost(days=1).to_json())
    return found


@command("failures")
def failures(board: Board) -> Result:
    """List the failures, newest first, and how often each has been seen."""
    return board.failures()


@command("cost")
@click.option("--days", default=30, metavar="N", help="How far back to look. Default: 30.")
def cost(board: Board, **given: Any) -> Result:
    """Show what was spent, in dollars and tokens, by task and by day."""
    spent = board.cost(**given)
    current().show = view("cost", "show")
    return spent


@command("export")
def export(board: Board) -> Result:
    """Print the whole board: tasks, sessions, checkpoints, context and failures."""
    return board.export()


@command("dag")
@click.option("--mermaid", is_flag=True, help="Draw the waves as a Mermaid chart.")
@click.option("--raw", is_flag=True, help="Print the chart alone, even when piped.")
def dag(board: Board, mermaid: bool, raw: bool) -> Result:
    """Show the open tasks in waves that can run side by side."""
    waves = board.dag(mermaid=mermaid or raw)

    def show(result: object) -> None:
        from hidratador.cli.views.dag import show_waves

        show_waves(waves)

    current().show, current().raw = show, waves.mermaid if raw else None
    return waves


@command("events")
@click.option("--after", type=int, metavar="N", help="The last sequence number that you saw.")
@click.option("--limit", default=100, metavar="N", help="The most to return, up to 100.")
@click.option("--wait-ms", default=0, metavar="N", help="How long to wait for one, up to 25000.")
def events(board: Board, **given: Any) -> Result:
    """Replay what this ledger saw and did, from a cursor."""
    return board.events(**given)


@command("dashboard-preview")
@click.option("--url", required=True, help="Such as http://127.0.0.1:8765/api/tasks")
@click.option("--status", metavar="STATION", help="Only the tasks at this station.")
@click.option("--offset", type=int, metavar="N", help="How many tasks to skip.")
@click.option("--limit", type=int, metavar="N", help="The most tasks to ask for, up to 1000.")
def dashboard_preview(board: Board, **given: Any) -> Result:
    """Read the task feed of a dashboard on this machine."""
    feed = board.dashboard_preview(**given)
    current().show = view("terminal", "show_feed")
    return feed
