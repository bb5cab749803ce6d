"""An agent's folder from its making to its removal, and the saving of the work in it."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from hidratador.core.codec import decode, encode
from hidratador.core.errors import Refusal
from hidratador.runner.confine.confinement import Confinement, SandboxDirs
from hidratador.runner.confine.paths import within
from hidratador.runner.secrets import Secrets
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.folders import NOTE, Folders, PrivateFolder
from hidratador.runner.workspace.git import branch_of
from hidratador.runner.workspace.history import rewrite, write_commit
from hidratador.runner.workspace.ignored import ignored_sources
from hidratador.runner.workspace.inspection import (
    Inspection,
    Inspector,
    Limits,
    list_findings,
    one_line,
)
from hidratador.runner.workspace.salvage import Salvage
from hidratador.runner.workspace.start import Start
from hidratador.runner.workspace.worktree import Prepared, Work, Worktree


class Saved(NamedTuple):
    commit: str = ""  # in the checkout; none if there is no work
    ref: str = ""  # its name there: the task's branch, unless the user has that checked out
    changed: bool = False  # whether this attempt changed anything
    kept: str = ""  # the folder with what could not go on the branch
    warnings: tuple[str, ...] = ()


class Note(NamedTuple):
    """All that a later run needs in order to save the work, should this one be killed."""

    task: str
    checkout: str
    start: Start
    limits: Limits
    message: str
    prepared: Prepared = Prepared("")
    generated: tuple[tuple[str, ...], ...] = ()  # each a path, what setup wrote, and what was there
    build_artifacts: tuple[str, ...] = ()
    ignored_before: tuple[str, ...] = ()
    keeps_ignored_files: bool = False


class Workspace:
    """A plain folder, in which there is nothing to inspect or to save."""

    worktree: Worktree | None = None
    differs = True  # from the base, when it was last inspected

    def __init__(self, task: str, folder: Path, private: PrivateFolder) -> None:
        self._private = private
        self.dirs = SandboxDirs(task, folder, private.path)
        self.has_work = self.is_inspected = False

    @property
    def changed(self) -> bool:
        """Whether this attempt has changed anything."""
        return True

    def during_setup(self) -> AbstractContextManager[None]:
        return nullcontext()

    def before_agent(self) -> SandboxDirs:
        self.has_work, self.is_inspected = True, False
        return self.dirs

    def before_planner(self) -> SandboxDirs:
        """Nothing of its changes is saved. In the user's own folder, it may make none."""
        return self.dirs._replace(read_only=self.worktree is None)

    def drop_changes(self) -> None:
        self.has_work = False

    def inspect(self, message: str) -> str:
        """The findings, as a list. Uncommitted files are committed with this message."""
        self.is_inspected = True
        return ""

    def save(self, also: Sequence[str] = (), if_changed: bool = False, instead: str = "") -> Saved:
        return Saved()

    def remove(self) -> None:
        self._private.remove()

    def leave(self) -> None:
        """For a later run to save."""
        self._private.leave()


class GitWorkspace(Workspace):
    worktree: Worktree
    _work: Work  # these two as last inspected
    _found: Inspection

    def __init__(
        self,
        checkout: Checkout,
        note: Note,
        private: PrivateFolder,
        folders: Folders,
        secrets: Secrets,
    ) -> None:
        self._note, self._folders, self._secrets = note, folders, secrets
        self.worktree = Worktree(checkout, private.path, note.start)
        self.inspector = Inspector(self.worktree.store, note.start, note.limits, secrets)
        super().__init__(note.task, self.worktree.folder, private)
        self.keeps_ignored_files = note.keeps_ignored_files  # `verify` may have lacked them
        self._ignored_before = set(note.ignored_before)
        self._commits: dict[tuple[object, ...], str] = {}

    def create(self, confinement: Confinement) -> None:
        branch, worktree = branch_of(self._note.task), self.worktree
        worktree.create(branch, f"Merge newer commits into {branch}", confinement.is_container)
        self.dirs = self.dirs._replace(readable=worktree.borrowed)
        confinement.prepare(self.dirs)
        worktree.copy_in(self._note.limits.copied)

    @contextmanager
    def during_setup(self) -> Iterator[None]:
        """Notes what the commands write, which is not the agent's work."""
        worktree, inspector = self.worktree, self.inspector
        before = worktree.read_files(inspector.leave_out)
        yield
        after = worktree.read_files(inspector.leave_out)
        inspector.build_artifacts.update(after.left_out, after.nested)
        for path, (was, now) in worktree.store.difference(before.tree, after.tree).items():
            if path not in worktree.prepared.conflicts:  # its markers must never be put back
                inspector.generated[path, now] = was
        self._ignored_before = ignored_sources(worktree.store)

    def before_agent(self) -> SandboxDirs:
        """From now on, the folder is not removed before its work is saved."""
        super().before_agent()
        note = self._note._replace(
            prepared=self.worktree.prepared,
            generated=tuple((*change, was) for change, was in self.inspector.generated.items()),
            build_artifacts=tuple(self.inspector.build_artifacts),
            ignored_before=tuple(self._ignored_before),
            keeps_ignored_files=self.keeps_ignored_files,
        )
        (draft := self._private.path / "note.new").write_text(encode(note))
        draft.replace(self._private.path / NOTE)
        return self.dirs

    def inspect(self, message: str) -> str:
        self._work = work = self.worktree.read_work(message, self.inspector.leave_out)
        self._found = found = self.inspector.inspect(work.commit, work.files.left_out, work.head)
        self.differs, self.is_inspected = found.differs, True
        unresolved = "is still in conflict: choose a version, and `git add` or `git rm` it"
        findings = dict.fromkeys(work.unresolved, unresolved) | found.findings
        if work.rebasing:
            findings["a rebase"] = "is still in progress"
        return list_findings(findings, self._secrets)

    @property
    def warnings(self) -> list[str]:
        """What was left out of the commit, or put back, at the last inspection."""
        nested = dict.fromkeys(self._nested(), "was left out: it is a repository")
        by_path = sorted((self._found.warnings | nested).items())
        return [f"{one_line(self._secrets.redact(path))} {what}" for path, what in by_path]

    def new_ignored_files(self) -> list[str]:
        found = ignored_sources(self.worktree.store)
        return sorted(found - self._ignored_before - set(self._note.limits.copied))

    def commit(self) -> str:
        """The inspected work as it may be pushed, which the checkout then has.

        It stays the same commit for as long as the agent changes nothing.
        """
        store, work, found = self.worktree.store, self._work, self._found
        if (state := (work.head, work.files.tree, work.unresolved)) not in self._commits:
            tip = rewrite(store, work.commit, found.commits, found.withheld, self._secrets.redact)
            store.git("update-ref", "refs/heads/work", pushable := self._after_merged_work(tip))
            self.worktree.copy_lfs_objects()
            self.worktree.checkout.take_commit(store.git_dir, "refs/heads/work")
            self._commits[state] = pushable
        return self._commits[state]

    @property
    def changed(self) -> bool:
        prepared, commit = self.worktree.prepared, self.commit()
        differs = bool(self.worktree.store.difference(prepared.head, commit))
        return differs or (bool(prepared.conflicts) and commit != prepared.head)

    def save(self, also: Sequence[str] = (), if_changed: bool = False, instead: str = "") -> Saved:
        """Puts the work on the task's branch, and the rest, with the paths `also`, in a folder.

        With `instead`, the branch gets that earlier commit, and the later work is with the rest.
        """
        tip, changed = self.commit(), self.changed
        kept = self._keep_the_rest(also, tip if instead not in ("", tip) else "")
        has_work = instead or changed or (self._note.start.earlier and not if_changed)
        tip = (instead or tip) if has_work else ""
        return Saved(
            commit=tip,
            ref=tip and self.worktree.checkout.keep(self._note.task, tip),
            changed=changed or bool(instead),
            kept=kept,
            warnings=(*self.worktree.prepared.warnings, *self.warnings),
        )

    def rescue(self) -> list[str]:
        """Saves what a killed run left here. Says where the work is now."""
        note, worktree, inspector = self._note, self.worktree, self.inspector
        worktree.prepared, inspector.build_artifacts = note.prepared, set(note.build_artifacts)
        inspector.generated = {(path, now): was for path, now, was in note.generated}
        self.inspect(note.message)
        also, places = worktree.submodule_folders(), []
        if worktree.checkout.local_work(note.task) != note.start.local:  # others have gone on
            kept = self._keep_the_rest(also, self.commit() if self.changed else "")
        else:
            saved = self.save(also)
            kept, places = saved.kept, [f"on the branch {saved.ref} here"] if saved.changed else []
        return [*places, f"in {kept}"] if kept else places

    def _keep_the_rest(self, also: Sequence[str], work: str) -> str:
        rivals = enumerate(self._note.start.rivals, 1)
        aside = {"work": work} | {f"earlier-attempt-{n}": commit for n, commit in rivals}
        refs = {f"refs/agent/{name}": commit for name, commit in aside.items() if commit}
        for ref, commit in refs.items():
            self.worktree.store.git("update-ref", ref, commit)
        ignored = self.new_ignored_files() if self.keeps_ignored_files else []
        paths = dict.fromkeys([*self._found.kept, *self._nested(), *ignored, *also])
        return self._keep(list(paths), [*self._work.unmerged_refs, *refs])

    def _after_merged_work(self, tip: str) -> str:
        """No push is forced, so what the remote has must be an ancestor, though it is not used."""
        store, start = self.worktree.store, self._note.start
        for old in filter(None, (start.branch, start.wip)):
            if not any(store.contains(newer, old) for newer in (*start.earlier, tip)):
                message = "Start again from the base, without the earlier work"
                tip = write_commit(store, f"{tip}^{{tree}}", [tip, old], message, {})
        return tip

    def _nested(self) -> list[str]:
        """The repositories that the agent made inside its own."""
        nested, inspector = self._work.files.nested, self.inspector
        dependencies = inspector.in_dependency_folders([f"{path}/.git" for path in nested])
        known = {*inspector.build_artifacts, *(path.removesuffix("/.git") for path in dependencies)}
        return [path for path in nested if path not in known]

    def _keep(self, paths: list[str], refs: list[str]) -> str:
        folder, store = self.worktree.folder, self.worktree.store
        paths = [path for path in paths if within((folder / path).parent, [folder])]
        if not (paths or refs):
            return ""
        kept = self._folders.new_kept(self._note.task)
        if refs:
            store.git(
                "bundle", "create", str(kept / "work.bundle"), *refs, f"^{self._note.start.base}"
            )
        for path in paths:
            source, target = folder / path, kept / "files" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True, ignore=_special)
            elif source.is_file() or source.is_symlink():
                shutil.copy2(source, target, follow_symlinks=False)
        if top := self._folders.salvage:
            salvage = Salvage(top, self._note.task, self._secrets.redact)
            salvage.unmerged_refs(store, self.inspector, refs, self._note.start.base)
            salvage.files(kept / "files", self.inspector)
        return str(kept)


def rescue_abandoned(
    folders: Folders, env: Mapping[str, str], secrets: Secrets
) -> Iterator[tuple[str, str]]:
    """Saves the work of runs that were killed. Gives each task, and where its work is."""
    for private in folders.abandoned():
        try:
            note = decode(Note, (private.path / NOTE).read_text())
        except (OSError, ValueError):  # no agent had started in it
            private.remove()
            continue
        try:
            checkout = Checkout(Path(note.checkout), env)
            places = GitWorkspace(checkout, note, private, folders, secrets).rescue()
        except (Refusal, OSError):
            private.leave()
            places = [f"still in {private.path / 'work'}"]
        else:
            private.remove()
        if places:
            yield note.task, " and ".join(places)


def _special(folder: str, names: list[str]) -> list[str]:
    """Sockets and pipes, which cannot be copied."""
    paths = (Path(folder, name) for name in names)
    return [p.name for p in paths if not (p.is_symlink() or p.is_file() or p.is_dir())]
