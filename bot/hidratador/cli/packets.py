"""Commands about what a worker is told, and what it has told."""

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, command, text_or_file
from hidratador.core.command import MAX_CONTEXT, Command
from hidratador.core.errors import ValidationError
from hidratador.operations import packets

MAX_PACKET_BYTES = 50_000_000
_task = click.argument("task")
_budget = click.option(
    "--max-bytes",
    type=click.IntRange(1, MAX_PACKET_BYTES),
    metavar="N",
    help="Default: the policy's.",
)
_raw = click.option("--raw", is_flag=True, help="Print the text alone.")


@command("pack")
@_task
@_budget
@_raw
def pack(context: Context, task: str, max_bytes: int | None, raw: bool) -> Result:
    """Show a task's handoff packet."""
    return _packet(context, task, max_bytes, raw, prompt=False)


@command("expand")
@_task
@_budget
@_raw
def expand(context: Context, task: str, max_bytes: int | None, raw: bool) -> Result:
    """Show a task's packet inside a worker's prompt."""
    return _packet(context, task, max_bytes, raw, prompt=True)


@command("context-add", writes=True)
@_task
@click.option("--text", help="The text to attach.")
@click.option("--file", "path", metavar="FILE", help="A text file to attach; - is standard input.")
@click.option("--source-label", help="Where it comes from. Default: the file's name.")
@click.option(
    "--priority", type=click.IntRange(-(10**9), 10**9), default=0, metavar="N", help="Higher first."
)
def context_add(
    context: Context,
    task: str,
    text: str | None,
    path: str | None,
    source_label: str | None,
    priority: int,
) -> Result:
    """Attach text to a task's packet. On GitHub it is posted as a comment."""
    from hidratador.engine.submit import submit

    content = text_or_file(text, path, "--text or --file")
    if path and not 0 < len(content.strip()) <= len(content) <= MAX_CONTEXT:
        message = f"{path} has {len(content):,} characters; context takes 1 to {MAX_CONTEXT:,}"
        raise ValidationError(message, "Attach the part that matters.")
    label = source_label or (click.format_filename(path, shorten=True)[-100:] if path else "")
    task = context.task_id(task)
    submit(context.board, task, Command("context", text=content, label=label, priority=priority))
    if context.address:
        context.notices.append("Context is posted on the issue: whoever can read that can read it.")
    return {"task_id": task, "context": packets.context(context.board, task)}


@command("context-list")
@_task
def context_list(context: Context, task: str) -> Result:
    """List the text that is attached to a task."""
    context.synced(task := context.task_id(task))
    return {"task_id": task, "context": packets.context(context.board, task)}


@command("checkpoints")
@click.argument("session")
def checkpoints(context: Context, session: str) -> Result:
    """List a session's checkpoints."""
    from hidratador.operations.sessions import task_of

    task = task_of(session, context.mirror.repo)
    thread = task and context.synced(task).thread(task)
    if thread and (known := packets.checkpoints(context.board, thread, session)) is not None:
        return {"checkpoints": known}
    return {
        "checkpoints": [],
        "hint": f"unknown session: {session}; `hidratador status` lists them",
    }


def _packet(context: Context, task: str, max_bytes: int | None, raw: bool, prompt: bool) -> Result:
    context.synced(task := context.task_id(task))
    if not context.offline:
        packets.read_sources(context.board, task)
    packet = packets.packet(context.board, task, max_bytes, prompt)
    context.raw = packet.text if raw else None
    return {"task_id": task} | packet._asdict() | {"omitted": [o._asdict() for o in packet.omitted]}
