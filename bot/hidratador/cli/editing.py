"""Commands with which an operator shapes and decides tasks."""

from typing import TYPE_CHECKING

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, Word, command
from hidratador.core.command import Command
from hidratador.core.views import task_view

if TYPE_CHECKING:
    from hidratador.core.task import Task

FIELDS = (
    "title",
    "objective",
    "acceptance",
    "scope",
    "token_budget",
    "depends_on",
    "priority",
    "context",
)


@command("task-add", writes=True)
@click.argument("key", metavar="[ID]", required=False)
@click.option("--objective", required=True, help="What is to be done.")
@click.option("--acceptance", default="", help="How to tell that it is done.")
@click.option("--title", default="", help="Default: the objective's first line.")
@click.option("--scope", multiple=True, metavar="PATH", help="What it reserves. Repeatable.")
@click.option("--budget", default="", metavar="TOKENS", help="Over all attempts, such as 50k.")
@click.option("--depends-on", multiple=True, metavar="ID", help="What comes first. Repeatable.")
@click.option("--priority", default="", help="A number (higher first), or high, low, P0…")
def task_add(
    context: Context,
    key: str | None,
    title: str,
    scope: tuple[str, ...],
    depends_on: tuple[str, ...],
    **texts: str,
) -> Result:
    """Add a task to the inbox. The same ID never makes a second one."""
    from hidratador.engine.engine import NEW
    from hidratador.operations.briefs import add_task

    needs = "\n".join(_by_key(context, name) for name in depends_on)
    fields = texts | {"scope": "\n".join(scope), "depends_on": needs}
    task = add_task(
        context.board, key, title, {k: v for k, v in fields.items() if v or k == "objective"}
    )
    return _keys(context, task) | ({"id": None} if task.id == NEW and context.address else {})


@command("triage", writes=True)
@click.argument("task")
def triage(context: Context, task: str) -> Result:
    """Approve a task as it now reads, and make it READY."""
    return _keys(context, _commit(context, task, Command("ready")))


@command("task-update", writes=True)
@click.argument("task")
@click.option(
    "--field", required=True, type=Word(FIELDS, budget="token_budget"), help="What to change."
)
@click.option("--value", required=True, help="Its new value; an empty one clears a section.")
def task_update(context: Context, task: str, field: str, value: str) -> Result:
    """Change one field of a task."""
    from hidratador.operations.briefs import update_task

    return _keys(context, update_task(context.board, context.task_id(task), field, value))


@command("decide", writes=True)
@click.argument("task")
@click.argument("decision", type=Word(("accept", "retry", "cancel")))
@click.option("--reason", required=True, help="Why. After a retry, the next worker reads it.")
def decide(context: Context, task: str, decision: str, reason: str) -> Result:
    """Accept a task, offer it again, or cancel it."""
    decided = _commit(context, task, Command(decision, text=reason))
    return {"task_id": decided.id, "status": decided.status}


@command("hold", writes=True)
@click.argument("task", required=False)
def hold(context: Context, task: str | None) -> Result:
    """Stop work on a task or, with none, on the whole board."""
    return _set_hold(context, task, True)


@command("resume", writes=True)
@click.argument("task", required=False)
def resume(context: Context, task: str | None) -> Result:
    """Lift the hold on a task or, with none, on the whole board."""
    return _set_hold(context, task, False)


@command("gate")
@click.option("--pr", required=True, metavar="N", help="The pull request.")
def gate(context: Context, pr: str) -> Result:
    """Refuse a pull request that strays from its task's scope, or whose task is stopped."""
    from hidratador.operations import pulls

    if context.offline:
        raise click.UsageError("gate needs GitHub; run it without --offline.")
    number = pulls.find_pull(context.board, pr)
    return {
        "pull_request": int(number),
        "task_ids": pulls.gate(context.board, number),
        "result": "pass",
    }


def _set_hold(context: Context, task: str | None, held: bool) -> Result:
    from hidratador.operations import holds

    if task is not None:
        holds.hold_task(context.board, task := context.task_id(task), held)
    else:
        (holds.hold_board if held else holds.resume_board)(context.board)
    return {"task_id": task, "held": held}


def _commit(context: Context, task: str, wanted: Command) -> "Task":
    from hidratador.engine.submit import submit

    return submit(context.board, context.task_id(task), wanted)


def _keys(context: Context, task: "Task") -> Result:
    return task_view(task, context.mirror.policy)


def _by_key(context: Context, name: str) -> str:
    """On GitHub a dependency may be named by the id that it was added with."""
    if not context.address or not name[:1].isalpha() or "/" in name:
        return name
    return context.synced().added_as(name) or name
