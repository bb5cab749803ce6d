"""Copies of work that only this machine has, free of secrets, so that they may leave it."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.git import slug
from hidratador.runner.workspace.history import rewrite
from hidratador.runner.workspace.inspection import Inspector
from hidratador.runner.workspace.store import Store

_LARGEST = 100_000_000  # bytes; a larger file cannot be searched for secrets in good time


class Salvage:
    def __init__(self, top: Path, task: str, redact: Callable[[str], str]) -> None:
        self._task, self._folder, self._redact = task, top / slug(task), redact

    def branch(self, checkout: Checkout, ref: str, base: str) -> None:
        """It has been through inspection."""
        bundle = self._place("branch.bundle")
        checkout.git("bundle", "create", str(bundle), ref, f"^{base}")

    def unmerged_refs(self, store: Store, inspector: Inspector, refs: list[str], base: str) -> None:
        """Side branches and stashes are inspected and rewritten, as if they were to be pushed."""
        clean = list[str]()
        for ref in refs:
            found = inspector.inspect(tip := store.git("rev-parse", ref), ())
            tip = rewrite(store, tip, found.commits, found.withheld, self._redact)
            if not store.contains(base, tip):
                clean.append(f"refs/salvage/{len(clean) + 1}")
                store.git("update-ref", clean[-1], tip)
        if clean:
            store.git("bundle", "create", str(self._place("other.bundle")), *clean, f"^{base}")

    def files(self, kept: Path, inspector: Inspector) -> None:
        for file in _regular_files(kept):
            name = file.relative_to(kept).as_posix()
            if inspector.is_secret_file(name) or file.stat().st_size > _LARGEST:
                continue
            text = file.read_bytes().decode(errors="surrogateescape")
            safe = self._redact(text)
            if self._redact(name) == name and (safe == text or "\0" not in text):
                self._place(f"files/{name}").write_bytes(safe.encode(errors="surrogateescape"))

    def _place(self, name: str) -> Path:
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def _regular_files(top: Path) -> Iterable[Path]:
    """None of a nested repository's history, in which nothing can be seen."""
    for parent, folders, names in os.walk(top):
        folders[:] = (name for name in folders if name != ".git")
        yield from (path for name in names if not (path := Path(parent, name)).is_symlink())
