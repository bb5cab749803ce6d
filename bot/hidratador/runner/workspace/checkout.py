"""The user's repository: what is fetched into it, kept in it, and pushed from it."""

import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from hidratador.core.errors import ValidationError
from hidratador.runner.workspace.git import (
    COMMITTER,
    FETCH,
    Git,
    GitError,
    branch_of,
    config_variables,
    git,
    slug,
    users_environment,
)

_TAGS = "refs/hidratador/tags/"
TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$HIDRATADOR_GIT_TOKEN"; }; f'


class BoardRepository(NamedTuple):
    """The repository of a board that has pull requests."""

    name: str  # OWNER/NAME
    host: str  # with its scheme
    token: Callable[[], str]


class Checkout(Git):
    def __init__(
        self, root: Path, env: Mapping[str, str], repository: BoardRepository | None = None
    ) -> None:
        """`env` holds no credentials. It is for all git work but that with the remote."""
        super().__init__(root, env)
        self.repository = repository
        facts = self.git("rev-parse", "--git-common-dir", "--show-object-format").split("\n")
        self.git_dir, self.hashing = (root / facts[0]).resolve(), facts[1]
        pairs = (entry.partition("\n") for entry in self.paths("config", "--list", "-z"))
        self.settings = {key: value if given else "true" for key, given, value in pairs}
        self.remote = self._choose_remote()
        if not self.commit("HEAD"):
            raise ValidationError(f"{root} has no commit yet", "Commit something, then run again.")

    @classmethod
    def around(
        cls, folder: Path, env: Mapping[str, str], repository: BoardRepository | None
    ) -> "Checkout | None":
        try:
            root = git(folder, env, "rev-parse", "--show-toplevel")
        except GitError as error:
            if (folder / ".git").exists():  # never fall back to working in the user's own files
                raise ValidationError(error.message, "Make `git status` work here.") from None
            return None
        return cls(Path(root), env, repository)

    def is_on(self, setting: str) -> bool:
        return self.settings.get(setting, "").lower() in ("true", "yes", "on", "1")

    @property
    def has_identity(self) -> bool:
        return bool(self.settings.get("user.email"))

    def adopt_identity(self, name: str, email: str) -> None:
        """For the commits of attempts. The user's configuration stays as it is."""
        self.settings |= {"user.name": self.settings.get("user.name") or name, "user.email": email}

    def lock(self) -> FileLock:
        """Git's own locks fail at once, so jobs and other runners queue on this one."""
        return FileLock(self.git_dir / "hidratador.lock")

    def remote_refs(self, *refs: str, tags: bool = False) -> dict[str, str]:
        """The commits of those that exist and, if asked for, every tag."""
        patterns = (*refs, "refs/tags/*") if tags else refs
        lines = self.on_remote("ls-remote", "--refs", str(self.remote), *patterns).splitlines()
        found = {ref: commit for commit, ref in (line.split("\t") for line in lines)}
        return {ref: found[ref] for ref in found if ref in refs or ref.startswith("refs/tags/")}

    def fetch(self, refs: Mapping[str, str]) -> dict[str, str]:
        """Takes refs with their commits, as `remote_refs` gave them, and gives them as fetched."""
        moved = [ref for ref in refs if self.commit(self.tracking(ref)) != refs[ref]]
        if moved:
            self.on_remote(*FETCH, str(self.remote), *(f"+{r}:{self.tracking(r)}" for r in moved))
        return {**refs} | {ref: self.git("rev-parse", self.tracking(ref)) for ref in moved}

    def tracking(self, ref: str) -> str:
        return ref.replace("refs/heads/", f"refs/remotes/{self.remote}/", 1)

    def complete(self, *commits: str) -> None:
        """Fetches the history that a partial clone lacks, since the agent cannot."""
        if not self.is_on(f"remote.{self.remote}.promisor"):
            return
        before: list[str] = []
        while True:  # a clone with no trees learns of its blobs only with them
            listed = self.git("rev-list", "--objects", "--quiet", "--missing=print", *commits)
            if (missing := re.findall(r"(?m)^\?(\w+)", listed)) in ([], before):
                return
            how = ("-c", "fetch.negotiationAlgorithm=noop", *FETCH, "--filter=blob:none", "--stdin")
            self.on_remote(*how, str(self.remote), stdin="\n".join(before := missing))

    def uses_lfs(self, commit: str) -> bool:
        search = ("grep", "-q", "filter=lfs", commit, "--", ":(glob)**/.gitattributes")
        return bool(shutil.which("git-lfs")) and self.ask(*search) is not None

    def default_branch(self) -> tuple[str, str]:
        """Its name and its commit, as far as this checkout knows without asking a remote."""
        head = self.ask("symbolic-ref", "--short", f"refs/remotes/{self.remote}/HEAD") or ""
        usual = self.settings.get("init.defaultbranch", "")
        for name in filter(None, (head.removeprefix(f"{self.remote}/"), "main", "master", usual)):
            if commit := self.newest_of(name):
                return name, commit
        branches = self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
        if branches[1:]:
            raise ValidationError(
                "cannot tell which branch is the default one",
                f"Run `git remote set-head {self.remote or 'origin'} BRANCH`.",
            )
        return (branches[0] if branches else "main"), self.git("rev-parse", *branches or ["HEAD"])

    def newest_of(self, branch: str) -> str | None:
        """The local branch, unless it is only behind what was last fetched of it."""
        ref = f"refs/heads/{branch}"
        if branch == "HEAD" or self.ask("check-ref-format", ref) is None:
            return None  # or HEAD~ would be read as origin/HEAD~
        ours, fetched = self.commit(ref), self.commit(self.tracking(ref))
        return fetched if fetched and (not ours or self.contains(fetched, ours)) else ours

    def tags(self) -> dict[str, str]:
        """The user's own, and the remote's as `fetch_tags` last found them."""
        rows = self.git("for-each-ref", "--format=%(refname) %(objectname)", _TAGS, "refs/tags/")
        pairs = (row.split(" ") for row in reversed(rows.splitlines()))
        return {ref.replace(_TAGS, "refs/tags/", 1): name for ref, name in pairs}

    def fetch_tags(self, there: Mapping[str, str]) -> None:
        """Beside the user's own, which stay as they are. A shallow clone is not made deeper."""
        if (
            there
            and not (self.git_dir / "shallow").exists()
            and there.items() - self.tags().items()
        ):
            with suppress(GitError):  # the work can do without them
                self.on_remote(*FETCH, str(self.remote), f"+refs/tags/*:{_TAGS}*")

    def local_work(self, task: str) -> tuple[str, ...]:
        """The commits of the task's branch here, and of the ref that stands in for it."""
        ref = f"refs/heads/{branch_of(task)}"
        tips = self.git("for-each-ref", "--format=%(refname) %(objectname)", ref, work_ref(task))
        found = dict(row.split(" ") for row in tips.splitlines())
        if self.repository and ref in found and self._is_checked_out(ref):
            committer = self.git("log", "-1", "--format=%cn", found[ref])
            if not committer.endswith(COMMITTER):  # what a reviewer tries out is not ours to push
                del found[ref]
        return tuple(dict.fromkeys(found[name] for name in (work_ref(task), ref) if name in found))

    def take_commit(self, source: Path, ref: str) -> None:
        """Brings the commit of another repository's ref, and nothing else that is there."""
        self.git("-c", "protocol.file.allow=always", *FETCH, str(source), ref)

    def keep(self, task: str, commit: str) -> str:
        """Makes it the task's branch, unless the user is on that. Gives the name that it has."""
        ref, stand_in = f"refs/heads/{branch_of(task)}", work_ref(task)
        with self.lock():
            in_use = self._is_checked_out(ref)
            update = f"update {ref} {commit}\ndelete {stand_in}\n"
            self.git(
                *("-c", "core.logAllRefUpdates=true", "update-ref", "--stdin"),
                stdin=f"update {stand_in} {commit}\n" if in_use else update,
            )
        return stand_in if in_use else branch_of(task)

    def _is_checked_out(self, ref: str) -> bool:
        """In any worktree, also in the middle of a rebase."""
        folders = (self.git_dir, *self.git_dir.glob("worktrees/*"))
        names = ("rebase-merge/head-name", "rebase-apply/head-name")
        rebased = (file for folder in folders for name in names if (file := folder / name).exists())
        listed = self.git("worktree", "list", "--porcelain").split("\n")
        return f"branch {ref}" in listed or any(file.read_text().strip() == ref for file in rebased)

    def push(self, task: str, commit: str, ref: str, lfs: bool) -> None:
        """Never forced: what someone else pushed meanwhile stays."""
        remote = str(self.remote)
        if lfs:  # its hook would do this
            self.on_remote("lfs", "push", remote, commit)
        self.on_remote(
            "push", "--no-follow-tags", "--no-recurse-submodules", remote, f"{commit}:{ref}"
        )
        with self.lock():
            updates = (
                self.tracking(ref),
                pushed_ref(task),
            )  # a single-branch clone has no tracking
            self.git(
                "update-ref", "--stdin", stdin="".join(f"update {r} {commit}\n" for r in updates)
            )

    def on_remote(self, *args: str, stdin: str = "", folder: Path | None = None) -> str:
        """With the user's own git credentials or, failing those, the board's token."""
        env = users_environment()
        if folder:  # another repository, which lacks this one's ways of reaching a remote
            ways = r"(url|http|credential|protocol)\..*|core\.sshcommand"
            env = config_variables(
                env, *(s for s in self.settings.items() if re.fullmatch(ways, s[0]))
            )
        try:
            return git(folder or self.root, env, *args, stdin=stdin)
        except GitError as error:
            if (
                not self.repository or "rejected]" in error.message
            ):  # then the credentials were good
                raise
            try:
                return git(
                    folder or self.root, _with_token(env, self.repository), *args, stdin=stdin
                )
            except ValidationError:  # there is no token any more
                raise error from None

    def _choose_remote(self) -> str | None:
        found = (re.fullmatch(r"remote\.(.+)\.url", key) for key in self.settings)
        urls = {match[1]: self.settings[match[0]] for match in found if match}
        names = sorted(urls, key=lambda name: name != "origin")
        if not self.repository:
            return next(iter(names), None)
        for name in names:
            url = urls[name].lower().rstrip("/")
            hosted = re.match(r"(?!file:)[^/]+:", url)  # a path says nothing of whose it is
            tail = re.escape(self.repository.name.lower())
            if re.search(rf"[:/]{tail}(\.git)?$", url) or (name == "origin" and not hosted):
                return name
        raise ValidationError(
            f"no remote of {self.root} is {self.repository.name}",
            f"Run this in a clone of {self.repository.name}, or add it with `git remote add`.",
        )


def work_ref(task: str) -> str:
    """Holds a task's work while the user has its branch checked out."""
    return f"refs/hidratador/work/{slug(task)}"


def pushed_ref(task: str) -> str:
    """The last commit that this checkout pushed for a task."""
    return f"refs/hidratador/pushed/{slug(task)}"


def _with_token(env: Mapping[str, str], repository: BoardRepository) -> dict[str, str]:
    """Offers the token to the board's own host only, and to no helper that would store it."""
    key = f"credential.{repository.host}.helper"
    helpers = config_variables(env, (key, ""), (key, TOKEN_HELPER))
    return helpers | {"HIDRATADOR_GIT_TOKEN": repository.token()}
