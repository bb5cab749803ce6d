"""Commands with which an operator shapes, finds and decides tasks."""

from typing import Any

import click

from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.api.tasks import DECISIONS, FIELDS
from hidratador.cli.frame import command, current, view


@command("task-add")
@click.argument("key", metavar="[ID]", required=False)
@click.option("--objective", required=True, help="What is to be done.")
@click.option("--acceptance", default="", help="How to tell that it is done.")
@click.option("--title", default="", help="Default: the objective's first line.")
@click.option("--scope", multiple=True, metavar="PATH", help="What it reserves. Repeatable.")
@click.option("--budget", default="", metavar="TOKENS", help="Over all attempts, such as 50k.")
@click.option("--depends-on", multiple=True, metavar="ID", help="What comes first. Repeatable.")
@click.option("--priority", default="", help="A number (higher first), or high, low, P0…")
@click.option("--base", default="", metavar="BRANCH", help="The branch that `run` builds on.")
def task_add(board: Board, **given: Any) -> Result:
    """Add a task to the inbox. The same ID never makes a second one."""
    return board.task_add(**given)


@command("triage")
@click.argument("task")
def triage(board: Board, task: str) -> Result:
    """Approve a task as it now reads, and make it READY."""
    return board.triage(task)


@command("task-update")
@click.argument("task")
@click.option("--field", required=True, help=f"What to change: {', '.join(FIELDS)}.")
@click.option("--value", required=True, help="Its new value; an empty one clears a section.")
def task_update(board: Board, **given: Any) -> Result:
    """Change one field of a task."""
    return board.task_update(**given)


@command("decide")
@click.argument("task")
@click.argument("decision", metavar="|".join(DECISIONS))
@click.option("--reason", required=True, help="Why. After a retry, the next worker reads it.")
def decide(board: Board, **given: Any) -> Result:
    """Accept a task or its plan, offer it again, have it planned, or cancel it."""
    return board.decide(**given)


@command("hold")
@click.argument("task", required=False)
def hold(board: Board, task: str | None) -> Result:
    """Stop work on a task or, with none, on the whole board."""
    return board.hold(task)


@command("resume")
@click.argument("task", required=False)
def resume(board: Board, task: str | None) -> Result:
    """Lift the hold on a task or, with none, on the whole board."""
    return board.resume(task)


@command("gate")
@click.option("--pr", required=True, metavar="N", help="The pull request.")
def gate(board: Board, pr: str) -> Result:
    """Refuse a pull request that goes outside its task's scope, or whose task is stopped."""
    return board.gate(pr=pr)


@command("task-show")
@click.argument("task")
@click.option(
    "--history", is_flag=True, help="Add its attempts to the JSON, as a terminal has them."
)
def task_show(board: Board, task: str, history: bool) -> Result:
    """Show one task: where it stands, what happened, and what to do."""
    shown = board.task_show(task, history=history or current().on_terminal)
    current().show = view("task")
    return shown


@command("task-list")
@click.option("--status", metavar="STATION", help="Only the tasks at this station, such as ready.")
def task_list(board: Board, status: str | None) -> Result:
    """List the tasks, by station and then priority."""
    return board.task_list(status=status)


@command("next")
@click.option("--limit", default=1, metavar="N", help="How many tasks to offer.")
def next_tasks(board: Board, limit: int) -> Result:
    """Show the tasks that can start now, and what the others wait for."""
    return board.next(limit=limit)
