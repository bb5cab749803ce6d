"""Commands that only look. They must start quickly, so they import little."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, Word, command
from hidratador.cli.output import Encoded
from hidratador.core.state import STATIONS
from hidratador.ledger.mirror import FAILED, Mirror

if TYPE_CHECKING:
    from hidratador.core.task import Task


@command("task-show")
@click.argument("task")
def task_show(context: Context, task: str) -> Result:
    """Show one task."""
    task = context.task_id(task)
    view: Result = json.loads(context.synced(task).view(task))
    return view


@command("task-list")
@click.option("--status", type=Word(STATIONS), help="Only the tasks at this station.")
def task_list(context: Context, status: str | None) -> Result:
    """List the tasks, by station and then priority."""
    return {"tasks": Encoded(context.synced().views(status))}


@command("next")
@click.option("--limit", type=click.IntRange(min=1), default=1, help="How many tasks to offer.")
def next_tasks(context: Context, limit: int) -> Result:
    """Show the tasks that can start now, and what the others wait for."""
    from hidratador.operations.queue import queue

    mirror = context.synced(*context.mirror.foreign_links())
    with mirror.ledger.snapshot():
        offered, waiting = queue(mirror, limit)
        return {
            "tasks": Encoded(mirror.view(task.id) for task in offered),
            "waiting": [
                json.loads(mirror.view(task.id)) | {"reason": why} for task, why in waiting
            ],
        }


@command("status")
def status(context: Context) -> Result:
    """Show the whole board: tasks, sessions and failures."""
    return overview(context.synced())


@command("failures")
def failures(context: Context) -> Result:
    """List the failures, newest first, and how often each has been seen."""
    return {"failures": _work(context.synced().worked_tasks(FAILED))["failures"]}


def overview(mirror: Mirror) -> Result:
    with mirror.ledger.snapshot():
        tasks = {"tasks_by_status": mirror.counts(), "tasks": Encoded(mirror.views())}
        ledger = {"held": bool(mirror.board_holds()), "database": mirror.ledger.path}
        return tasks | _work(mirror.worked_tasks()) | ledger


def _work(tasks: "Iterable[Task]") -> Result:
    from collections import Counter

    from hidratador.core.views import failure_views, session_views

    sessions, failed = [], []
    for task in tasks:
        sessions += session_views(task)
        failed += failure_views(task)
    seen = Counter(failure["fingerprint"] for failure in failed)
    failed = [failure | {"count": seen[failure["fingerprint"]]} for failure in reversed(failed)]
    return {"sessions": sessions, "failures": sorted(failed, key=lambda f: f["at"], reverse=True)}
