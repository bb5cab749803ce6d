"""A checkout of one commit that no agent has touched, and that is thrown away."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from hidratador.runner.confine.confinement import Confinement, SandboxDirs
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.folders import Folders
from hidratador.runner.workspace.git import branch_of
from hidratador.runner.workspace.ignored import ignored_files
from hidratador.runner.workspace.start import Start
from hidratador.runner.workspace.store import Entry
from hidratador.runner.workspace.worktree import Worktree


class FreshCheckouts:
    """Of commits that the user's repository has."""

    def __init__(
        self,
        task: str,
        checkout: Checkout,
        start: Start,
        copy: Sequence[str],
        folders: Folders,
        confinement: Confinement,
    ) -> None:
        self.checkout, self.start = checkout, start
        self._task, self._copy = task, copy
        self._folders, self._confinement = folders, confinement

    @contextmanager
    def of(self, commit: str, changes: Mapping[str, Entry] | None = None) -> Iterator[SandboxDirs]:
        """With `changes`, of a commit on top of that one in which those paths differ."""
        private = self._folders.new_private()
        try:
            worktree = Worktree(self.checkout, private.path, self.start)
            standalone = self._confinement.is_container
            worktree.create_at(commit, changes or {}, branch_of(self._task), standalone)
            worktree.copy_in(ignored_files(self.checkout, self._copy))
            dirs = SandboxDirs(self._task, worktree.folder, private.path, worktree.borrowed)
            self._confinement.prepare(dirs)
            yield dirs
        finally:
            private.remove()
