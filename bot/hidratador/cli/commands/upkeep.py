"""Commands that sync a board, comment on it, and back it up."""

from typing import Any

import click

from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.cli.frame import command

_issue = click.option("--issue", metavar="N", help="Only this issue or pull request.")
_full = click.option("--full", is_flag=True, help="Read every issue again, old ones included.")
_merge = click.option(
    "--no-merge", "merge", flag_value=False, default=True, help="Leave merging to another poller."
)


@command("poll", from_origin=True)
@_issue
@_full
@_merge
def poll(board: Board, **given: Any) -> Result:
    """Mirror the board, answer labels and comments, publish handoffs, and merge."""
    return board.poll(**given)


@command("reconcile")
@_issue
@_full
@_merge
def reconcile(board: Board, **given: Any) -> Result:
    """The same as poll, on the board that other commands use."""
    return board.reconcile(**given)


@command("publish", from_origin=True)
@click.option("--issue", metavar="N", required=True, help="The issue or pull request.")
@click.option("--key", required=True, help="Up to 100 letters, digits and ._:/-")
@click.option("--body", help="The comment, in Markdown.")
@click.option("--body-file", metavar="FILE", help="A file that holds it; - is standard input.")
@click.option("--update", is_flag=True, help="Replace the comment if the key holds another body.")
def publish(board: Board, **given: Any) -> Result:
    """Post a comment once, however often this is run."""
    return board.publish(**given)


@command("invoke")
@click.argument("task")
@click.option("--request-id", required=True, help="Your name for it. Sent twice, it posts once.")
@click.option("--attempt", required=True, type=int, help="The attempt that you last saw.")
@click.option("--action", required=True, metavar="nudge|cancel|retry", help="What to ask for.")
@click.option("--owner", default="", help="Ask only if the task still has this owner.")
@click.option("--note", default="", help="Why, in up to 2,000 characters.")
def invoke(board: Board, **given: Any) -> Result:
    """Ask a task's operators for something, in one comment."""
    return board.invoke(**given)


@command("init")
def init(board: Board) -> Result:
    """Create the ledger. Every other command does so too when it is missing."""
    return board.init()


@command("backup")
@click.argument("file")
def backup(board: Board, file: str) -> Result:
    """Copy the ledger, with every board in it, to a new FILE. It is safe while others write."""
    return board.backup(file)
