"""A board, as programs use it."""

from hidratador.api.arguments import Path, path
from hidratador.api.backend import Backend, BoardSettings
from hidratador.api.packets import Packets
from hidratador.api.reports import Reports
from hidratador.api.runs import Runs
from hidratador.api.sessions import Sessions
from hidratador.api.tasks import Tasks
from hidratador.api.upkeep import Upkeep
from hidratador.core.errors import ValidationError


class Board(Tasks, Sessions, Packets, Runs, Reports, Upkeep):
    """One method for each command. Use a board from one thread; open as many as you like."""


def open_board(
    repo: str | None = None,
    *,
    local: bool = False,
    db: Path | None = None,
    apply: bool = False,
    offline: bool = False,
) -> Board:
    """Opens OWNER/NAME, or the local board. With neither, it chooses as the command line does.

    On GitHub everything is a dry run without `apply=True`, whatever HIDRATADOR_APPLY says.
    """
    if repo is not None and local:
        raise ValidationError("a board is a repository or the local one", "Pass only one.")
    if repo is not None and not (isinstance(repo, str) and repo.strip()):
        raise ValidationError(f"not a repository: {repo!r}", "Write it as OWNER/NAME.")
    if not isinstance(apply, bool):  # "false" would be true
        raise ValidationError(f"apply is {apply!r}", "Pass True or False.")
    ledger = "" if db is None else path("db", db)
    backend = Backend(
        BoardSettings(repo=repo or "", local=local, db=ledger, apply=apply, offline=offline)
    )
    backend.locate()
    return Board(backend)
