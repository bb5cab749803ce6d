"""Commands about what a worker is told, and what it has told."""

from typing import Any

import click

from hidratador.api.backend import LOCAL_BOARD
from hidratador.api.board import Board
from hidratador.api.results import Packed, Result
from hidratador.cli.frame import command, current

_task = click.argument("task")
_budget = click.option("--max-bytes", type=int, metavar="N", help="Default: the policy's.")
_raw = click.option("--raw", is_flag=True, help="Print the text alone.")
_PUBLIC = "Context is posted on the issue: whoever can read that can read it."


@command("pack")
@_task
@_budget
@_raw
def pack(board: Board, raw: bool, **given: Any) -> Result:
    """Show a task's handoff packet."""
    return _printed(board.pack(**given), raw)


@command("expand")
@_task
@_budget
@_raw
def expand(board: Board, raw: bool, **given: Any) -> Result:
    """Show a task's packet inside a worker's prompt."""
    return _printed(board.expand(**given), raw)


@command("context-add")
@_task
@click.option("--text", help="The text to attach.")
@click.option("--file", metavar="FILE", help="A text file to attach; - is standard input.")
@click.option("--source-label", help="Where it comes from. Default: the file's name.")
@click.option("--priority", default=0, metavar="N", help="Higher first.")
def context_add(board: Board, **given: Any) -> Result:
    """Attach text to a task's packet. On GitHub it is posted as a comment."""
    added = board.context_add(**given)
    if added.board != LOCAL_BOARD:
        current().notices.append(_PUBLIC)
    return added


@command("context-list")
@_task
def context_list(board: Board, task: str) -> Result:
    """List the text that is attached to a task."""
    return board.context_list(task)


@command("checkpoints")
@click.argument("session")
def checkpoints(board: Board, session: str) -> Result:
    """List a session's checkpoints."""
    return board.checkpoints(session)


def _printed(packet: Packed, raw: bool) -> Packed:
    current().raw = packet.text if raw else None
    return packet
