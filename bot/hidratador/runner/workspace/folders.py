"""What runs keep beside the ledger, for one board: a cache, logs, and work with no other home."""

import fcntl
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import IO

from hidratador.core.digest import digest
from hidratador.core.errors import NotFound
from hidratador.core.ids import cite
from hidratador.runner.confine.paths import remove_tree
from hidratador.runner.workspace.git import slug

NOTE = "note.json"  # in a private folder that holds work
_REMOVER = "remover"


class Folders:
    def __init__(self, ledger: str, board: str) -> None:
        self.ledger_files = [Path(ledger + ending) for ending in ("", "-wal", "-shm")]
        # On a machine that will not last, work that is only here is copied there.
        salvage = os.environ.get("HIDRATADOR_SALVAGE")
        self.salvage = Path(salvage).absolute() if salvage else None
        name = re.sub(r"[^\w-]+", "-", board.partition("/")[2] or board)
        self.top = Path(f"{ledger}.runs").resolve()
        self._board = self.top / f"{name}-{digest(board, 6)}"
        self.cache, self.logs = self._board / "downloads", self._board / "logs"

    def create(self) -> None:
        self.top.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.top.mkdir(mode=0o700, exist_ok=True)
        for name in ("logs", "kept", "active"):
            (self._board / name).mkdir(parents=True, exist_ok=True)

    def log(self, task: str, attempt: int) -> Path:
        return self.logs / slug(task) / f"{attempt}.log"

    def logged_attempts(self, task: str) -> list[int]:
        names = (path.stem for path in (self.logs / slug(task)).glob("*.log"))
        return sorted(int(name) for name in names if name.isdecimal())

    def logged(self, task: str, attempt: int | None) -> int:
        """That attempt, or else the last, if it has a log."""
        kept = self.logged_attempts(task)
        if (attempt := attempt or max(kept, default=0)) not in kept:
            which = f"attempt {attempt} at " if attempt else ""
            hint = f"It has attempts {', '.join(map(str, kept))}. " if kept else ""
            hint += "`logs = 7` in the policy's [run], or `run --logs 7`, keeps them for 7 days."
            raise NotFound(f"this machine has no log of {which}task {cite(task)}", hint)
        return attempt

    def new_kept(self, task: str) -> Path:
        return Path(mkdtemp(prefix=f"{slug(task)}-", dir=self._board / "kept"))

    def new_private(self) -> "PrivateFolder":
        path = Path(mkdtemp(prefix="hidratador-")).resolve()
        # Locked under another name first, or a run that starts just now would find it abandoned.
        note = open(draft := self._board / "active" / f".{path.name}", "w")  # noqa: SIM115
        fcntl.flock(note, fcntl.LOCK_EX)
        print(path, end="", file=note, flush=True)
        return PrivateFolder(path, draft.rename(draft.with_name(path.name)), note)

    def abandoned(self) -> Iterator["PrivateFolder"]:
        """Those of runs that were killed, or that could not save their work."""
        for name in sorted((self._board / "active").glob("hidratador-*")):
            with suppress(OSError):
                note = open(name)  # noqa: SIM115
                if is_locked(note):
                    note.close()
                elif (path := Path(note.read())).name == name.name:
                    yield PrivateFolder(path, name, note)


class PrivateFolder:
    """An attempt's temporary folder. The system's lock on its note says that its run lives."""

    def __init__(self, path: Path, note: Path, lock: IO[str]) -> None:
        self.path, self._note, self._lock = path, note, lock

    def remove(self) -> None:
        """In the background, since a large tree takes as long as the push."""
        (self.path / NOTE).unlink(missing_ok=True)  # or half a tree could pass for work
        threading.Thread(target=self._remove, name=_REMOVER, daemon=False).start()

    def _remove(self) -> None:
        remove_tree(self.path)
        self._note.unlink(missing_ok=True)
        self.leave()

    def leave(self) -> None:
        """For a later run to look after."""
        self._lock.close()


def await_removals() -> None:
    for thread in threading.enumerate():
        if thread.name == _REMOVER:
            thread.join()


def is_locked(file: IO[str] | IO[bytes], how: int = fcntl.LOCK_EX) -> bool:
    """If it is not, it is ours until it is closed."""
    try:
        fcntl.flock(file, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
