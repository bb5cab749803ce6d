"""The folder that an agent works in.

It is a repository of its own that borrows our objects. One made by `git worktree` would share
the checkout's config and hooks: the agent could read the credentials in them, and plant commands
for our push to run. We read its files and commits, and never obey its `.git`.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from hidratador.runner.confine.paths import within
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.git import FETCH, Git, GitError
from hidratador.runner.workspace.start import Start
from hidratador.runner.workspace.store import GITLINK, Entry, Store

_THEIRS = "refs/agent/"  # where the agent's refs are in our store
_UNRESOLVED = "Unresolved-conflict: "  # a trailer of our commit, for the next attempt
_OBJECT = "[0-9a-f]{40,64}"
LeaveOut = Callable[[list[str]], Collection[str]]  # picks, of new files, those not worth reading


class Prepared(NamedTuple):
    head: str
    conflicts: tuple[str, ...] = ()  # the files of a merge that is left open
    submodules: tuple[str, ...] = ()  # those that were populated
    warnings: tuple[str, ...] = ()
    conflicted_tree: str = ""  # the files as git left them, if there are conflicts


class Files(NamedTuple):
    tree: str
    left_out: tuple[str, ...] = ()
    nested: tuple[str, ...] = ()  # repositories of their own, which a commit cannot hold


class Work(NamedTuple):
    """All that an agent left."""

    commit: str
    files: Files
    unmerged_refs: tuple[str, ...] = ()  # refs in our store whose commits are not in `commit`
    rebasing: bool = False
    unresolved: tuple[str, ...] = ()  # conflicts
    head: str = ""  # the agent's own last commit, which lacks its uncommitted files


class Worktree:
    def __init__(self, checkout: Checkout, private: Path, start: Start) -> None:
        self.checkout, self.start, self._private = checkout, start, private
        self.folder = private / "work" / checkout.root.name
        self.store = Store(checkout, private / "store", self.folder)
        self._own = self.folder / ".git"
        self.prepared = Prepared(start.base)

    @property
    def borrowed(self) -> tuple[Path, ...]:
        """The folders of objects that the agent's git reads."""
        found = [self.store.git_dir / "objects"]
        for folder in found:
            with suppress(OSError):
                lines = (folder / "info/alternates").read_text().splitlines()
                found += {(folder / line).resolve() for line in lines} - set(found)
        return (*found, self.store.lfs_storage / "objects")

    def create(self, branch: str, merge_message: str, standalone: bool = False) -> None:
        """With the task's earlier work and its base merged.

        A `standalone` one holds copies of the objects, for a container that sees only it.
        """
        first, *others = dict.fromkeys((*self.start.earlier, self.start.base))
        lfs = self._create_store(first, *others)
        self.store.git("read-tree", "--reset", "-u", first)
        self.prepared = self._merge(first, others, merge_message)
        self._create_repository(branch, lfs, standalone)
        if self.start.earlier and not self.prepared.conflicts:
            self._reopen_conflicts()
        if self.prepared.conflicts:
            untouched = self.read_files(lambda new: new).tree
            self.prepared = self.prepared._replace(conflicted_tree=untouched)

    def create_at(
        self, commit: str, changes: Mapping[str, Entry], branch: str, standalone: bool
    ) -> None:
        """At one commit or, with `changes`, at a new one on top of it."""
        store, lfs = self.store, self._create_store(commit)
        if changes:
            tree = store.tree_with(commit, changes)
            commit = store.git("commit-tree", tree, "-p", commit, stdin="Swap the tests")
        store.git("read-tree", "--reset", "-u", commit)
        self.prepared = Prepared(commit)
        self._create_repository(branch, lfs, standalone)

    def _create_store(self, head: str, *others: str) -> bool:
        """Whether Git LFS is in use."""
        checkout = self.checkout
        self.folder.mkdir(parents=True)
        self.store.create(head)
        lfs = any(map(checkout.uses_lfs, (head, *others)))
        if lfs and checkout.remote:
            with suppress(GitError):  # a local board works offline; its files are then pointers
                checkout.on_remote("lfs", "fetch", checkout.remote, head, *others)
        return lfs

    def _create_repository(self, branch: str, lfs: bool, standalone: bool) -> None:
        """Tools take versions from the tags, and compare with origin/BASE."""
        store, start, checkout = self.store, self.start, self.checkout
        store.lay_out(self._own, f"ref: refs/heads/{branch}", store.git_dir, {})
        if lfs:  # it looks for its objects beside those of each alternate
            with open(self._own / "objects/info/alternates", "ab") as alternates:
                alternates.write(bytes(checkout.git_dir / "objects") + b"\n")
        refs = checkout.tags() | {
            f"refs/heads/{start.base_branch}": start.base,
            f"refs/remotes/origin/{start.base_branch}": start.base,
            f"refs/heads/{branch}": self.prepared.head,
        }
        rows = "".join(f"{commit} {ref}\n" for ref, commit in refs.items())
        (self._own / "packed-refs").write_text(rows, errors="surrogateescape")
        for name in ("index", *(("MERGE_HEAD", "MERGE_MSG") if self.prepared.conflicts else ())):
            shutil.copy2(store.git_dir / name, self._own / name)
        if (self.folder / ".gitmodules").is_file():
            self._populate_submodules()
        if standalone:
            Git(self.folder, checkout.env).git("repack", "-a")
            (self._own / "objects/info/alternates").unlink()

    def _merge(self, head: str, others: list[str], message: str) -> Prepared:
        """Stops at the first conflict, and leaves that merge open."""
        store = self.store
        for other in (other for other in others if not store.contains(head, other)):
            try:
                store.git("merge", "--no-ff", "--no-edit", "--no-log", "-m", message, other)
            except GitError:
                if not (conflicts := store.unmerged()):
                    raise
                return Prepared(head, tuple(conflicts))
            head = store.git("rev-parse", "HEAD")
        return Prepared(head)

    def _reopen_conflicts(self) -> None:
        """Those that an earlier attempt left open. Its commit had to hold some version of each."""
        store = self.store
        messages = store.git("log", "--no-walk", "--format=%B", *self.start.earlier)
        named = {
            unquote(path, errors="surrogateescape")
            for path in re.findall(rf"(?m)^{_UNRESOLVED}(\S+)$", messages)
        }
        if entries := {path: entry for path, entry in store.index().items() if path in named}:
            index = {"GIT_INDEX_FILE": str(self._own / "index")}
            store.set_entries(dict.fromkeys(entries, ""), **index)
            store.set_entries({path: f"{entry} 2" for path, entry in entries.items()}, **index)
            self.prepared = self.prepared._replace(conflicts=tuple(entries))

    def _unresolved(self, tree: str) -> list[str]:
        """The conflicts that the agent neither changed nor staged."""
        if not self.prepared.conflicts:
            return []
        unstaged = self.prepared.conflicts
        if index := self._their_index_file():
            with suppress(GitError):
                unstaged = tuple(self.store.unmerged(GIT_INDEX_FILE=index))
        changed = self.store.difference(self.prepared.conflicted_tree, tree)
        return [
            path for path in unstaged if path in self.prepared.conflicts and path not in changed
        ]

    def _populate_submodules(self) -> None:
        """Only from where the base says: earlier work could name any repository of the user's."""
        store, checkout = self.store, self.checkout
        trusted = self._submodules("--blob", f"{self.start.base}:.gitmodules")
        wanted = self._submodules("--file", ".gitmodules").items() & trusted.items()
        present = sorted({path for path, _ in wanted} & store.index().keys())
        url = checkout.settings.get(f"remote.{checkout.remote}.url", str(checkout.root))
        origin = ("-c", f"remote.origin.url={re.sub(r'(?<=://)[^/]*:[^/]*@', '', url)}")
        update = (
            "--literal-pathspecs",
            "submodule",
            "update",
            "--init",
            "--recursive",
            "--checkout",
        )
        warnings = []
        try:
            if present:
                checkout.on_remote(*origin, *update, "--", *present, folder=self.folder)
        except GitError as error:
            warnings.append(f"a submodule is not populated: {error.message}")
        populated = (path for path in present if (self.folder / path / ".git").exists())
        self.prepared = self.prepared._replace(
            submodules=tuple(populated), warnings=tuple(warnings)
        )

    def _submodules(self, *source: str) -> dict[str, str]:
        """Each one's URL, by its path."""
        rows = (self.store.ask("config", "--no-includes", *source, "--list", "-z") or "").split(
            "\0"
        )
        settings = dict(row.split("\n", 1) for row in rows if "\n" in row)
        paths = (key for key in settings if key.endswith(".path"))
        return {settings[key]: settings.get(f"{key[:-4]}url", "") for key in paths}

    def copy_in(self, paths: Collection[str]) -> None:
        """Brings files from the checkout, unless the commit has something in their place."""
        for path in paths:
            target = self.folder / path
            if within(target.parent, [self.folder]) and not os.path.lexists(target):
                with suppress(FileExistsError, NotADirectoryError):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(self.checkout.root / path, target)

    def submodule_folders(self) -> list[str]:
        """Their files, and their repositories."""
        return [*self.prepared.submodules, ".git/modules"] if self.prepared.submodules else []

    def copy_lfs_objects(self) -> None:
        """LFS objects that only the agent's own commits name. Each is checked against its name."""
        for source in () if self._own.is_symlink() else self._own.glob("lfs/objects/*/*/*"):
            target = self.store.lfs_storage / source.relative_to(self._own / "lfs")
            if source.is_file() and within(source, [self._own]) and not target.exists():
                with open(source, "rb") as file:
                    intact = hashlib.file_digest(file, "sha256").hexdigest() == source.name
                if intact:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, target)

    def read_files(self, leave_out: LeaveOut) -> Files:
        """The files as `git add --all` would take them, without running the agent's git."""
        store, ours = self.store, self.store.index()
        theirs = self._their_index() or ours
        declared = self._submodules("--file", ".gitmodules") if ".gitmodules" in theirs else {}
        links = {path: entry for path, entry in theirs.items() if entry.startswith(GITLINK)}
        links = {path: links[path] for path in links if path in declared or path in ours}
        store.set_entries(dict.fromkeys(ours.keys() - theirs.keys(), "") | links)
        untracked = store.paths("ls-files", "-z", "--others", "--exclude-standard")
        staged = theirs.keys() - ours.keys() - links.keys()
        new = sorted({*untracked, *(path for path in staged if self._is_file(path))})
        nested = [path[:-1] for path in new if path.endswith("/")]
        nested += (p for p in links if p not in self.prepared.submodules and self._has_files(p))
        left_out = set(leave_out([path for path in new if not path.endswith("/")]))
        changed = store.paths("diff-files", "-z", "--name-only", "--ignore-submodules")
        wanted = [*changed, *(p for p in new if p not in left_out and not p.endswith("/"))]
        # A file may now lie behind a link, which git refuses to follow.
        store.set_entries({path: "" for path in changed if not self._is_file(path)})
        if files := [path for path in dict.fromkeys(wanted) if self._is_file(path)]:
            store.git("update-index", "--add", "--replace", "-z", "--stdin", stdin="\0".join(files))
        self._take_checked_out_submodules(links)
        return Files(store.write_tree(), tuple(sorted(left_out)), tuple(nested))

    def _take_checked_out_submodules(self, staged: dict[str, str]) -> None:
        """A bump counts whether or not it was staged."""
        store = self.store
        for path in (path for path in self.prepared.submodules if path in staged):
            store.ask("update-index", "--", path)
            given = store.ask("rev-parse", f"{self.prepared.head}:{path}")
            if store.ask("rev-parse", f":{path}") == given:
                store.set_entries({path: staged[path]})

    def read_work(self, message: str, leave_out: LeaveOut) -> Work:
        """Commits what is there, after the agent's own commits."""
        store, given = self.store, self.prepared.head
        refs, files = self._fetch_theirs(), self.read_files(leave_out)
        head = refs.get(f"{_THEIRS}HEAD", given)
        parents = [head, *(commit for ref, commit in refs.items() if "/MERGE_HEAD" in ref)]
        if not store.contains(head, given):
            # No push is forced, so a rewritten history is recorded as a merge.
            rebased = self.start.earlier and not store.contains(given, head)
            related = rebased and store.ask("merge-base", given, head)
            parents = [given, *parents[0 if related else 1 :]]
        commit, unresolved = parents[0], self._unresolved(files.tree)
        if unresolved:
            trailers = (f"{_UNRESOLVED}{quote(os.fsencode(path))}\n" for path in unresolved)
            message = f"{message.rstrip()}\n\n{''.join(trailers)}"
        if parents[1:] or unresolved or files.tree != store.git("rev-parse", f"{commit}^{{tree}}"):
            lineage = (word for parent in dict.fromkeys(parents) for word in ("-p", parent))
            commit = store.git("commit-tree", files.tree, *lineage, stdin=message)
        rebasing = any((self._own / name).is_dir() for name in ("rebase-merge", "rebase-apply"))
        if rebasing:  # its files lack the commits that are still to be picked
            store.git("update-ref", f"{_THEIRS}unfinished-rebase", commit)
            refs[f"{_THEIRS}unfinished-rebase"], commit = (
                commit,
                refs.get(f"{_THEIRS}orig-head", given),
            )
        held = (commit, *self.start.published)
        unmerged_refs = (r for r, c in refs.items() if not any(store.contains(h, c) for h in held))
        return Work(commit, files, tuple(unmerged_refs), rebasing, tuple(unresolved), head)

    def _fetch_theirs(self) -> dict[str, str]:
        """Every commit that the agent could mean to keep. It may have wrecked its repository."""
        store = self.store
        if not self._make_safe_to_read():
            return {}
        named = {
            "MERGE_HEAD": re.findall(rf"(?m)^({_OBJECT})$", self._read("MERGE_HEAD")),
            "stash": re.findall(rf"(?m)^{_OBJECT} ({_OBJECT})", self._read("logs/refs/stash")),
            "detached": re.findall(
                rf"(?m)^({_OBJECT}) .*\tcheckout: moving from {_OBJECT} ", self._read("logs/HEAD")
            ),
        }
        specs = [
            f"+{c}:{_THEIRS}{kind}-{n}" for kind in named for n, c in enumerate(named[kind], 1)
        ]
        for name in ("rebase-merge/orig-head", "rebase-apply/orig-head"):
            specs += (f"+{c}:{_THEIRS}orig-head" for c in re.findall(_OBJECT, self._read(name)))
        specs += [f"+HEAD:{_THEIRS}HEAD", f"+refs/heads/*:{_THEIRS}heads/*"]
        shutil.rmtree(store.git_dir / _THEIRS, ignore_errors=True)
        fetch = (
            "-c",
            "protocol.version=2",
            "-c",
            "protocol.file.allow=always",
            *FETCH,
            str(self._own),
        )
        if store.ask(*fetch, *specs, GIT_NO_LAZY_FETCH="1") is None:
            for spec in specs:  # one that is broken must not cost the others
                store.ask(*fetch, spec, GIT_NO_LAZY_FETCH="1")
        rows = store.git("for-each-ref", "--format=%(refname) %(objectname)", _THEIRS).splitlines()
        return dict(row.split() for row in rows)

    def _make_safe_to_read(self) -> bool:
        """A link or an alternate in there could lead us to another of the user's repositories."""
        if self._own.is_symlink() or not self._own.is_dir():
            return False
        for parent, folders, files in os.walk(self._own):
            for path in (Path(parent, name) for name in (*folders, *files)):
                if path.is_symlink() or not (path.is_file() or path.is_dir()):
                    path.unlink()
        (self._own / "commondir").unlink(missing_ok=True)
        shutil.rmtree(self._own / ".git", ignore_errors=True)  # git would look there first
        (self._own / ".git").unlink(missing_ok=True)
        if (alternates := self._own / "objects/info/alternates").is_file():
            repositories = (self.store.git_dir, self.checkout.git_dir)
            alternates.write_bytes(
                b"".join(bytes(repository / "objects") + b"\n" for repository in repositories)
            )
        return True

    def _their_index(self) -> dict[str, str]:
        """It says which ignored files were staged, and which commit each submodule should have."""
        if index := self._their_index_file():
            with suppress(GitError):
                return self.store.index(GIT_INDEX_FILE=index)
        return {}

    def _their_index_file(self) -> str | None:
        index = self._own / "index"
        is_plain = not self._own.is_symlink() and not index.is_symlink() and index.is_file()
        return str(index) if is_plain else None

    def _is_file(self, path: str) -> bool:
        """Or a link, but nothing behind one."""
        file = os.path.join(self.folder, path)
        parent = os.path.dirname(file)
        is_one = os.path.islink(file) or os.path.isfile(file)
        return is_one and ".git" not in path.split("/") and os.path.realpath(parent) == parent

    def _has_files(self, path: str) -> bool:
        return (folder := self.folder / path).is_dir() and any(folder.iterdir())

    def _read(self, name: str) -> str:
        with suppress(OSError):
            return (self._own / name).read_text(errors="replace")
        return ""
