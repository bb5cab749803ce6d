"""The folder that an agent works in.

It is a repository of its own that borrows the checkout's objects. One made by `git worktree`
would share the checkout's config and hooks: the agent could read the credentials in them, and
plant commands for our push to run. We read its files and commits, and never obey its `.git`.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from hidratador.runner.git.checkout import Checkout, Start
from hidratador.runner.git.command import FETCH, GitError, config_variables, git

AUTHOR = {"user.name": "Hidratador", "user.email": "hidratador@localhost"}


class Worktree:
    def __init__(self, checkout: Checkout, private: Path, branch: str, start: Start) -> None:
        self.checkout, self.branch, self.start = checkout, branch, start
        self.folder = private / "work" / checkout.root.name
        self._index = private / "index"
        self._author = {key: checkout.ask("config", key) or AUTHOR[key] for key in AUTHOR}

    def create(self, standalone: bool = False) -> None:
        """A `standalone` one holds copies of the objects, for a container that sees only it."""
        source, own = self.checkout.git_dir, self.folder / ".git"
        self.folder.mkdir(parents=True)
        self._ours("read-tree", "--reset", "-u", "--no-sparse-checkout", self.start.commit)
        hashing = self.checkout.git("rev-parse", "--show-object-format")
        self._theirs("init", f"--initial-branch={self.branch}", f"--object-format={hashing}")
        alternates = own / "objects/info/alternates"
        alternates.write_bytes(bytes(source / "objects") + b"\n")
        shutil.copy2(self._index, own / "index")
        if (source / "shallow").exists():
            shutil.copy(source / "shallow", own)
        for key, value in (self._author | {"credential.helper": ""}).items():
            self._theirs("config", key, value)
        self._theirs("update-ref", "HEAD", self.start.commit)
        self._theirs("update-ref", f"refs/heads/{self.start.default_branch}", self.start.base)
        if standalone:
            self._theirs("repack", "-a")
            alternates.unlink()

    def save(self, message: str) -> bool:
        """Commits what is there, after the agent's own commits. True if the branch has changes."""
        tip = self._agents_commit()
        if tip != self.start.commit:
            self._ours("read-tree", "--reset", tip)
        skipped = "".join(f":(exclude,literal){path}\0" for path in self._nested_repositories())
        self._ours("add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=skipped)
        tree = self._ours("write-tree")
        if tree != self.checkout.git("rev-parse", f"{tip}^{{tree}}"):
            tip = self._ours("commit-tree", tree, "-p", tip, stdin=message)
        if tip == self.start.base:
            return False
        self.checkout.keep(self.branch, tip)
        return True

    def _agents_commit(self) -> str:
        """Its last commit, unless it rewrote the history that it was given."""
        ref = f"refs/hidratador/incoming/{self.branch}"
        # It may have wrecked its repository; the files still count.
        with self.checkout.lock(), suppress(GitError):
            self._ours(*FETCH, str(self.folder / ".git"), f"+HEAD:{ref}")
            commit = self.checkout.git("rev-parse", ref)
            self.checkout.git("update-ref", "-d", ref)
            if self.checkout.contains(commit, self.start.commit):
                return commit
        return self.start.commit

    def _nested_repositories(self) -> list[str]:
        """`git add` would run git inside these, under whatever config the agent left there."""
        staged = self._ours("ls-files", "-z", "--stage").split("\0")
        new = self._ours("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        submodules = [line.partition("\t")[2] for line in staged if line.startswith("160000")]
        return submodules + [path[:-1] for path in new if path.endswith("/")]

    def _ours(self, *args: str, stdin: str = "") -> str:
        """Git on the agent's files, with the checkout's config and no credentials."""
        settings = self._author | {"core.sparseCheckout": "false", "core.splitIndex": "false"}
        env = self.checkout.env | config_variables(*settings.items())
        env |= {
            "GIT_DIR": str(self.checkout.git_dir),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_INDEX_FILE": str(self._index),
        }
        return git(self.folder, env, *args, stdin=stdin)

    def _theirs(self, *args: str) -> None:
        """Only before the agent has run."""
        git(self.folder, self.checkout.env, *args)


def remove_tree(folder: Path) -> None:
    """Also removes what a build left read-only, as Go's module cache is."""
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
