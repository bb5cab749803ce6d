"""Commands for the first day: the demo, installing, and checking."""

from typing import Any

import click

from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.cli.frame import command, current, view
from hidratador.core.codec import JSON


@command("demo")
def demo(board: Board) -> JSON:
    """Watch two tasks go from a label to a merge, with no account and no network."""
    from hidratador.demo import demo

    steps = demo()
    current().show = view("setup", "show_demo")
    return {"steps": steps}


@command("setup", from_origin=True, dry_run="")  # its notes say what was and was not written
@click.argument("step", metavar="status|install|update|uninstall")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--force", is_flag=True, help="Replace edited files, keeping a backup of each.")
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    help="The Action that the workflow uses. Default: where this command was installed from.",
)
@click.option(
    "--agent",
    metavar="NAME|none",
    help="Add a workflow in which this agent of `run` works the board; none removes it.",
)
@click.option(
    "--runners", type=int, metavar="N", help="The most jobs in which it works at once. Default: 1."
)
def setup(board: Board, **given: Any) -> JSON:
    """Install the bot's workflow, issue form, policy and labels.

    The files are written into this checkout, for you to commit. The labels are
    created on GitHub, and only with --apply.
    """
    from hidratador import install

    result = install.setup(board, apply=current().apply, **given)
    current().show = view("setup", "show_setup")
    return result


@command("doctor")
@click.option("--trial", is_flag=True, help="With --apply, also prove it on an issue of its own.")
def doctor(board: Board, **given: Any) -> Result:
    """Check the ledger, the token, the policy and the repository."""
    current().show = view("setup", "show_checks")
    return board.doctor(**given)
