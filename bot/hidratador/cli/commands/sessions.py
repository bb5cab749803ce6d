"""Commands with which a worker claims a task and reports on it."""

from typing import Any

import click

from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.cli.frame import command
from hidratador.core.state import CATEGORIES

_session = click.argument("session")
_tokens = click.option("--tokens", type=int, metavar="N", help="The session's running total.")
_cost = click.option("--cost", metavar="DOLLARS", help="The session's running total.")


@command("start")
@click.argument("task", required=False)
@click.option("--next", is_flag=True, help="Take the first task that can start.")
@click.option("--owner", required=True, help="The worker's name.")
@click.option("--lease", type=int, metavar="SECONDS", help="The time allowed between checkpoints.")
def start(board: Board, **given: Any) -> Result:
    """Claim a task and the paths in its scope."""
    return board.start(**given)


@command("checkpoint")
@_session
@click.option("--summary", default="", help="What has been done.")
@click.option("--evidence", default="", help="What shows it. The same three times is no progress.")
@click.option("--next", default="", help="What comes next.")
@_tokens
@_cost
def checkpoint(board: Board, **given: Any) -> Result:
    """Renew the lease, and report progress if there is any."""
    return board.checkpoint(**given)


@command("finish")
@_session
@click.option("--evidence", required=True, help="What shows that it works.")
@click.option("--pr", metavar="N|BRANCH", help="The pull request that holds the work.")
@click.option("--remaining", default="", help="What is left, if the work is only a part.")
@_tokens
@_cost
def finish(board: Board, **given: Any) -> Result:
    """Submit the work for review."""
    return board.finish(**given)


@command("release")
@_session
@_tokens
@_cost
def release(board: Board, **given: Any) -> Result:
    """Give a task back, with no failure."""
    return board.release(**given)


@command("fail")
@_session
@click.option("--category", required=True, help=f"The kind of failure: {', '.join(CATEGORIES)}.")
@click.option("--summary", required=True, help="What went wrong.")
@_tokens
@_cost
def fail(board: Board, **given: Any) -> Result:
    """End an attempt as failed, and mention a person."""
    return board.fail(**given)
