"""Files that git ignores, and that the work may need all the same."""

import os
from collections.abc import Collection

from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.inspection import DEPENDENCY_FOLDERS, DEPENDENCY_MARKS
from hidratador.runner.workspace.store import Store

_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
_BUILD_FOLDERS = {
    "build",
    "_build",
    ".build",
    "dist",
    "target",
    "out",
    "obj",
    "coverage",
    "htmlcov",
}
_BUILD_FILES = (".pyc", ".o", ".class", ".log", ".coverage", ".tsbuildinfo", ".DS_Store")


def ignored_files(checkout: Checkout, patterns: Collection[str]) -> list[str]:
    """No link counts, since it could lead out of the checkout."""
    if not patterns:
        return []
    found = checkout.paths(*_LIST_IGNORED, "--", *(f":(glob){pattern}" for pattern in patterns))
    return [
        p for p in found if (checkout.root / p).is_file() and not (checkout.root / p).is_symlink()
    ]


def ignored_sources(store: Store) -> set[str]:
    """Those of the worktree that lie outside dependency, cache and build folders."""
    # Git names a folder that is ignored whole without going into it.
    found = set[str]()
    for path in store.paths(*_LIST_IGNORED, "--directory"):
        if any(map(_is_generated, path.split("/")[:-1])):
            continue
        found.update(_files_under(store, path[:-1]) if path.endswith("/") else [path])
    return {path for path in found if not path.endswith(_BUILD_FILES)}


def _files_under(store: Store, top: str) -> list[str]:
    files, folders = [], [top]
    while folders:  # not os.walk, which follows only so many levels
        folder = folders.pop()
        try:
            with os.scandir(store.root / folder) as scan:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
        except OSError:
            continue
        if entries.keys().isdisjoint((*DEPENDENCY_MARKS, ".git")):
            for name, is_folder in entries.items():
                if not is_folder:
                    files.append(f"{folder}/{name}")
                elif not _is_generated(name):
                    folders.append(f"{folder}/{name}")
    return files


def _is_generated(folder: str) -> bool:
    return folder in DEPENDENCY_FOLDERS or folder in _BUILD_FOLDERS or folder.endswith(".egg-info")
