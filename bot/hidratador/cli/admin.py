"""Commands about the ledger itself."""

import os

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, command
from hidratador.cli.reading import overview
from hidratador.core.errors import Conflict


@command("init")
def init(context: Context) -> Result:
    """Create the ledger. Every other command does so too when it is missing."""
    return {"database": context.mirror.ledger.path}


@command("export")
def export(context: Context) -> Result:
    """Print the whole board: tasks, sessions, checkpoints, context and failures."""
    from hidratador.operations import packets

    mirror = context.synced()
    with mirror.ledger.snapshot():
        return overview(mirror) | packets.all_notes(context.board)


@command("backup")
@click.argument("file")
def backup(context: Context, file: str) -> Result:
    """Copy the ledger, with every board in it, to a new FILE. It is safe while others write."""
    if os.path.lexists(file):
        raise Conflict(f"{file} exists already", "Name a new file; a backup replaces nothing.")
    context.mirror.ledger.copy_to(file)
    return {"database": context.mirror.ledger.path, "backup": os.path.abspath(file)}
