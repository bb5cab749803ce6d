"""Chooses the board that a command works on, and opens it only when it is needed."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hidratador.core.errors import ValidationError
from hidratador.core.policy import POLICY_PATH
from hidratador.ledger.database import Ledger
from hidratador.ledger.mirror import Mirror

if TYPE_CHECKING:
    from hidratador.engine.engine import Engine
    from hidratador.trackers.github.address import Address
    from hidratador.trackers.protocol import Tracker

DEFAULT_LEDGER = "~/.el-hidratador/ledger.sqlite"
LOCAL_BOARD = "local"
_ALWAYS_GITHUB = ("poll", "publish", "setup")


class Context:
    def __init__(self) -> None:
        self.db, self.repo = DEFAULT_LEDGER, ""
        self.local = self.apply = self.offline = self.json = self.compact = False
        self.command: str | None = None
        self.can_write = False
        self.default_lease = 0  # for claims that name none; 0 leaves it to the policy
        self.raw: str | None = None  # text to print in place of the result
        self.show: Callable[[dict[str, Any]], None] | None = None  # the command's own terminal view
        self.notices: list[str] = []
        self._spinner: Any = None

    @cached_property
    def address(self) -> "Address | None":
        """The repository, or None for the local board."""
        named = "" if self.local else self.repo or self._origin()
        if not named:
            return None
        from hidratador.trackers.github.address import address

        return address(named, os.environ.get("GITHUB_API_URL"), from_remote=not self.repo)

    @property
    def applies(self) -> bool:
        return self.apply or self.address is None

    @property
    def on_terminal(self) -> bool:
        return os.isatty(1) and not (self.json or self.compact)

    @cached_property
    def mirror(self) -> Mirror:
        """As the ledger has it, without syncing."""
        return self.open_mirror()

    @cached_property
    def board(self) -> "Engine":
        from hidratador.engine.engine import Engine

        return Engine(self.mirror, self._tracker(self.mirror), self.progress)

    def open_mirror(self) -> Mirror:
        """Another connection, for another thread, which also closes its ledger."""
        found = self.address
        return Mirror(Ledger(self.db), *((found.board, found.repo) if found else (LOCAL_BOARD,)))

    def open_board(self) -> "Engine":
        """Like `open_mirror`."""
        from hidratador.engine.engine import Engine

        mirror = self.open_mirror()
        return Engine(mirror, self._tracker(mirror))

    def synced(self, *also: str) -> Mirror:
        """What a reading command answers from."""
        if not (self.offline and self.address):
            from hidratador.engine.sync import sync

            sync(self.board, also)
        elif self.mirror.get("account") is None:
            message = f"{self.address.repo} has not been mirrored into this ledger"
            raise ValidationError(message, "Run it once without --offline.")
        return self.mirror

    def task_id(self, text: str) -> str:
        """A task-add key can only be looked up in a synced mirror."""
        from hidratador.core.ids import task_id

        return task_id(text, self.mirror.repo) or self.synced().resolve(text)

    def opened(self, name: str) -> Any:
        """`address`, `mirror` or `board`, if the command got as far as that."""
        return self.__dict__.get(name)

    def progress(self, text: str) -> None:
        if self.address and self.on_terminal and os.isatty(2):
            if self._spinner is None:
                from rich.console import Console

                self._spinner = Console(stderr=True).status(text)
                self._spinner.start()
            self._spinner.update(text)

    def end_progress(self) -> None:
        if self._spinner:
            self._spinner.stop()

    def close(self) -> None:
        self.end_progress()
        if mirror := self.opened("mirror"):
            mirror.ledger.close()

    def _tracker(self, mirror: Mirror) -> "Tracker":
        if self.address and self.offline and self.can_write:
            raise ValidationError(f"{self.command} needs GitHub", "Run it without --offline.")
        if self.address is None or self.offline:
            from hidratador.trackers.local import LocalTracker

            return LocalTracker(mirror, applies=self.address is None)
        self.progress("Connecting to GitHub")
        from hidratador.trackers.github.tracker import GitHubTracker

        return GitHubTracker(self.address, self.apply, mirror)

    def _origin(self) -> str:
        top = _checkout()
        wanted = self.command in _ALWAYS_GITHUB or os.path.exists(os.path.join(top, POLICY_PATH))
        if not top or not wanted:
            return ""
        import subprocess

        try:
            ask = ["git", "remote", "get-url", "origin"]
            return subprocess.run(ask, capture_output=True, text=True, check=False).stdout.strip()
        except OSError:
            raise ValidationError(
                "git is needed to find this checkout's origin", "Pass --repo."
            ) from None


def _checkout() -> str:
    """The top of the checkout that we are in, or "". Asking git would slow every command."""
    folder = os.getcwd()
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return folder
