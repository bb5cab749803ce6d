"""Commands for a program that supervises the board."""

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, command
from hidratador.core.errors import AdapterError, Refusal


@command("events")
@click.option("--after", type=click.IntRange(min=0), help="The last sequence number that you saw.")
@click.option("--limit", type=click.IntRange(1, 100), default=100, help="The most to return.")
@click.option(
    "--wait-ms", type=click.IntRange(0, 25_000), default=0, help="How long to wait for the first."
)
def events(context: Context, after: int | None, limit: int, wait_ms: int) -> Result:
    """Replay what this ledger saw and did, from a cursor."""
    from hidratador.reports.events import follow

    # Offline, a board that is not mirrored yet is no mistake: its watcher may be starting.
    sync = (lambda: None) if context.offline else context.synced
    return follow(context.mirror, after, limit, wait_ms / 1000, sync)


@command("invoke", writes=True)
@click.argument("task")
@click.option(
    "--request-id", required=True, help="Your name for it. Sent twice, it is posted once."
)
@click.option(
    "--attempt", required=True, type=click.IntRange(min=0), help="The attempt that you last saw."
)
@click.option("--action", required=True, metavar="nudge|cancel|retry", help="What to ask for.")
@click.option("--owner", default="", help="Ask only if the task still has this owner.")
@click.option("--note", default="", help="Why, in up to 2,000 characters.")
def invoke(
    context: Context, task: str, request_id: str, attempt: int, action: str, owner: str, note: str
) -> Result:
    """Ask a task's operators for something, in one comment."""
    from hidratador.operations import invoke as engine

    try:
        task = context.task_id(task)
        request = engine.Request(request_id, attempt, action, owner, note)
        admitted = engine.invoke(context.board, task, request)
    except Refusal as refusal:
        if not isinstance(refusal, AdapterError):  # then nobody knows: the caller sends it again
            refusal.details.setdefault("status", "rejected")
        refusal.details |= {"task_id": task, "request_id": request_id}
        raise
    keys = {"status": admitted.status, "task_id": task, "request_id": request_id}
    return keys | {"url": admitted.url or None}
