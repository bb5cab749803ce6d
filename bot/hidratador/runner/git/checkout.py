"""The user's repository: where a task's branch starts, is kept, and is pushed from."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from hidratador.core.errors import ValidationError
from hidratador.runner.git.command import FETCH, GitError, config_variables, git

TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$HIDRATADOR_GIT_TOKEN"; }; f'


class Home(NamedTuple):
    """The repository of a board that has pull requests."""

    repo: str  # OWNER/NAME
    host: str  # with its scheme
    token: Callable[[], str]


class Start(NamedTuple):
    default_branch: str
    base: str  # its commit
    commit: str  # where the work begins


class Checkout:
    def __init__(self, root: Path, env: Mapping[str, str], home: Home | None = None) -> None:
        """`env` holds no credentials. It is for all git work but that with the remote."""
        self.root, self.env, self.home = root, dict(env), home
        self.git_dir = (root / self.git("rev-parse", "--git-common-dir")).resolve()
        self.remote = self._choose_remote()
        if not self.commit("HEAD"):
            raise ValidationError(f"{root} has no commit yet", "Commit something, then run again.")

    @classmethod
    def around(cls, folder: Path, env: Mapping[str, str], home: Home | None) -> "Checkout | None":
        try:
            root = git(folder, env, "rev-parse", "--show-toplevel")
        except GitError as error:
            if (folder / ".git").exists():  # never fall back to working in the user's own files
                raise ValidationError(error.message, "Make `git status` work here.") from None
            return None
        return cls(Path(root), env, home)

    def git(self, *args: str) -> str:
        return git(self.root, self.env, *args)

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def ask(self, *args: str) -> str | None:
        """For questions that git answers with its exit code."""
        try:
            return self.git(*args)
        except GitError:
            return None

    def start_of(self, branch: str, default_branch: str | None) -> Start:
        """The newest work on the branch, here or on the remote; else the default branch."""
        if f"branch refs/heads/{branch}" in self.git("worktree", "list", "--porcelain").split("\n"):
            raise GitError(f"{branch} is checked out here; switch to another branch")
        with self.lock():
            ours = self.commit(f"refs/heads/{branch}")
            if not self.home:
                (name, base), theirs = self._local_base(), None
            else:
                if ours == self.commit(self._tracking(branch)):
                    ours = None  # it was all pushed, so the remote knows best, even by deleting it
                name = str(default_branch)
                base, theirs = self._fetch(name), self._fetch_if_there(branch)
        tip = ours if ours and (not theirs or self.contains(ours, theirs)) else theirs
        return Start(name, base, tip if tip and not self.contains(base, tip) else base)

    def keep(self, branch: str, commit: str) -> None:
        with self.lock():
            self.git("branch", "--force", "--no-track", "--create-reflog", branch, commit)

    def push(self, branch: str) -> None:
        """Never forced: what someone else pushed meanwhile stays."""
        ref = f"refs/heads/{branch}"
        with self.lock():
            self._on_remote("push", "--no-follow-tags", str(self.remote), f"{ref}:{ref}")
            self.git("update-ref", self._tracking(branch), ref)  # a single-branch clone would not

    def lock(self) -> FileLock:
        """Git's own locks fail at once, so jobs and other runners queue on this one."""
        return FileLock(self.git_dir / "hidratador.lock")

    def _tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.remote}/{branch}"

    def _fetch(self, branch: str) -> str:
        refspec = f"+refs/heads/{branch}:{self._tracking(branch)}"
        self._on_remote(*FETCH, str(self.remote), refspec)
        return self.git("rev-parse", self._tracking(branch))

    def _fetch_if_there(self, branch: str) -> str | None:
        there = self._on_remote("ls-remote", str(self.remote), f"refs/heads/{branch}")
        return self._fetch(branch) if there else None

    def _local_base(self) -> tuple[str, str]:
        """A local board works offline, and its users merge before they push."""
        names, fetched = ["main", "master"], None
        if self.remote:
            with suppress(GitError):
                head = self._on_remote("ls-remote", "--symref", self.remote, "HEAD")
                if default := re.match(r"ref: refs/heads/(\S+)", head):
                    names, fetched = [default[1]], self._fetch(default[1])
        name = next((name for name in names if self.commit(f"refs/heads/{name}")), names[0])
        ours = self.commit(f"refs/heads/{name}")
        if fetched and not (ours and self.contains(ours, fetched)):
            return name, fetched
        return name, ours or self.git("rev-parse", "HEAD")

    def _on_remote(self, *args: str) -> str:
        """With the user's own git credentials or, failing those, the board's token."""
        env = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
        try:
            return git(self.root, env, *args)
        except GitError:
            if not self.home:
                raise
            return git(self.root, _with_token(env, self.home), *args)

    def _choose_remote(self) -> str | None:
        names = sorted(self.git("remote").split(), key=lambda name: name != "origin")
        if not self.home:
            return next(iter(names), None)
        for name in names:
            url = (self.ask("config", f"remote.{name}.url") or "").lower().rstrip("/")
            hosted = re.match(r"(?!file:)[^/]+:", url)  # a path says nothing of whose it is
            tail = re.escape(self.home.repo.lower())
            if re.search(rf"[:/]{tail}(\.git)?$", url) or (name == "origin" and not hosted):
                return name
        raise ValidationError(
            f"no remote of {self.root} is {self.home.repo}",
            f"Run this in a clone of {self.home.repo}, or add it with `git remote add`.",
        )


def _with_token(env: Mapping[str, str], home: Home) -> dict[str, str]:
    """Offers the token to the board's own host only, and to no helper that would store it."""
    key = f"credential.{home.host}.helper"
    helpers = config_variables((key, ""), (key, TOKEN_HELPER))
    return {**env, **helpers, "HIDRATADOR_GIT_TOKEN": home.token()}
