"""Chooses a board's ledger and its tracker, and opens each only when it is needed."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from hidratador.api.arguments import TaskId, text
from hidratador.core.errors import ValidationError
from hidratador.core.ids import task_id
from hidratador.core.policy import POLICY_PATH
from hidratador.ledger.database import Ledger
from hidratador.ledger.mirror import Mirror

if TYPE_CHECKING:
    from hidratador.engine.engine import Engine
    from hidratador.reports.shell import UserShell
    from hidratador.runner.workspace.folders import Folders
    from hidratador.trackers.github.address import Address
    from hidratador.trackers.protocol import Tracker

DEFAULT_LEDGER = "~/.el-hidratador/ledger.sqlite"
LOCAL_BOARD = "local"


class BoardSettings(NamedTuple):
    repo: str = ""
    local: bool = False
    db: str = ""
    apply: bool = False
    offline: bool = False
    from_origin: bool = False  # a checkout's origin is the board, even if it has no policy
    lease: int = 0  # for claims that name none; 0 leaves it to the policy


class Backend:
    def __init__(
        self, settings: BoardSettings, progress: Callable[[str], None] = lambda text: None
    ) -> None:
        self.settings, self.progress = settings, progress
        ledger = settings.db or os.environ.get("HIDRATADOR_DB") or DEFAULT_LEDGER
        self.db = _absolute(ledger)
        self.opened_mirror: Mirror | None = None
        self.opened_engine: Engine | None = None
        self.closed = self.serves_agent = False

    @cached_property
    def address(self) -> "Address | None":
        """The repository, or None for the local board."""
        if self.settings.local:
            return None
        repo = self.settings.repo or os.environ.get("HIDRATADOR_REPO")
        if not (named := repo or _origin(self.settings.from_origin)):
            return None
        from hidratador.trackers.github.address import address

        return address(named, os.environ.get("GITHUB_API_URL"), from_remote=not repo)

    def locate(self) -> str:
        """The board's name. It stays the same board from now on, wherever the program goes."""
        return self.address.repo if self.address else LOCAL_BOARD

    def flags(self) -> tuple[str, ...]:
        """Those with which another command line, in any folder, writes to this board."""
        if (address := self.address) is None:
            usual = self.db == _absolute(DEFAULT_LEDGER) and not os.environ.get("HIDRATADOR_DB")
            return ("--local",) if usual else ("--local", "--db", self.db)
        if not address.vouched:  # to name an origin's host would be to trust it with GH_TOKEN
            return ("--apply",)
        named = f"{address.site}/{address.repo}"
        short = address.host == "github.com" or os.environ.get("GITHUB_API_URL")
        return "--repo", address.repo if short else named, "--apply"

    def shell(self, comments: bool = True) -> "UserShell":
        from hidratador.reports.shell import UserShell

        if self.address is None:
            return UserShell(self.flags())
        # GitHub tells no token with mere triage access who is an operator, so it can only comment.
        account = self.mirror.get("account") or ""
        only_triages = self.mirror.is_operator(account) and not self.mirror.may_write(account)
        return UserShell(self.flags(), comments or only_triages)

    @property
    def applies(self) -> bool:
        return self.settings.apply or self.address is None

    @property
    def offline(self) -> bool:
        return self.settings.offline and self.address is not None

    @property
    def mirror(self) -> Mirror:
        """As the ledger has it, without syncing."""
        self.opened_mirror = self.opened_mirror or self.open_mirror()
        return self.opened_mirror

    @property
    def engine(self) -> "Engine":
        if self.opened_engine is None:
            if self.address and not self.offline:
                self.progress("Connecting to GitHub")
            self.opened_engine = self._engine(self.mirror)
            if self.address:
                self.opened_engine.progress = self.progress
        return self.opened_engine

    def open_mirror(self, any_thread: bool = False) -> Mirror:
        """Another connection, for another thread, which also closes its ledger."""
        names = (self.address.board, self.address.repo) if self.address else (LOCAL_BOARD,)
        mirror = Mirror(Ledger(self.db, any_thread), *names)
        if mirror.is_outdated():
            from hidratador.ledger.folding import refold

            refold(mirror)
        return mirror

    def open_engine(self) -> "Engine":
        """Like `open_mirror`."""
        return self._engine(self.open_mirror(any_thread=True))

    def synced(self, *also: str, pulls: bool = False) -> Mirror:
        """What a reading command answers from."""
        if not self.offline:
            from hidratador.engine.sync import sync

            with self.engine.reading():
                sync(self.engine, also, pulls=pulls)
        elif self.mirror.get("account") is None:
            message = f"{self.locate()} has not been mirrored into this ledger"
            raise ValidationError(message, "Run it once without --offline.")
        return self.mirror

    def task_id(self, task: TaskId) -> str:
        """A task-add key can only be looked up in a synced mirror."""
        name = text("task", task, numbers=True)
        return task_id(name, self.mirror.repo) or self.synced().resolve(name)

    def issue_key(self, task: str) -> int | str | None:
        """An issue's number on GitHub, and its id on the local board."""
        return int(task) if self.address and task.isdecimal() else task or None

    def folders(self) -> "Folders":
        from hidratador.runner.workspace.folders import Folders

        return Folders(self.db, self.address.board if self.address else LOCAL_BOARD)

    def token(self) -> str:
        from hidratador.trackers.github.settings import find_token, load

        return find_token(load(), self.address) if self.address else ""

    def close(self) -> None:
        self.closed = True
        if self.opened_mirror:
            self.opened_mirror.ledger.close()

    def _engine(self, mirror: Mirror) -> "Engine":
        from hidratador.engine.engine import Engine

        return Engine(mirror, self._tracker(mirror))

    def _tracker(self, mirror: Mirror) -> "Tracker":
        if self.address is None or self.offline:
            from hidratador.trackers.local import LocalTracker

            return LocalTracker(mirror, applies=self.address is None)
        from hidratador.trackers.github.tracker import GitHubTracker

        return GitHubTracker(self.address, self.settings.apply, mirror)


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _origin(even_without_policy: bool) -> str:
    top = _checkout()
    if not top or not (even_without_policy or os.path.exists(os.path.join(top, POLICY_PATH))):
        return ""
    import subprocess

    try:
        ask = ["git", "remote", "get-url", "origin"]
        return subprocess.run(ask, capture_output=True, text=True, check=False).stdout.strip()
    except OSError:
        message = "git is needed to find this checkout's origin"
        raise ValidationError(message, "Pass --repo.") from None


def _checkout() -> str:
    """The top of the checkout that we are in, or "". Asking git would slow every command."""
    folder = os.getcwd()
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return folder
