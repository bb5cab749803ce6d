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
    commit: str = ""  # on the task's branch in the checkout; none if there is no work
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
    work: Work | None = None  # while it is being verified, the files are not the agent's alone


class Workspace:
    """A plain folder, in which there is nothing to inspect or to save."""

    worktree: Worktree | None = None
    differs = True  # from the base, when it was last inspected

    def __init__(self, task: str, folder: Path, private: PrivateFolder) -> None:
        self._private = private
        self.dirs = SandboxDirs(task, folder, private.path)
        self.has_work = self.is_inspected = False

    def during_setup(self) -> AbstractContextManager[None]:
        return nullcontext()

    def before_agent(self) -> None:
        self.has_work, self.is_inspected = True, False

    def inspect(self, message: str) -> str:
        """The findings, as a list. Uncommitted files are committed with this message."""
        self.is_inspected = True
        return ""

    def during_verify(self) -> AbstractContextManager[None]:
        return nullcontext()

    def undo_what_verify_wrote(self) -> None:
        return

    def save(self, also: Sequence[str] = (), if_changed: bool = False) -> Saved:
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

    def create(self, confinement: Confinement) -> None:
        branch, worktree = branch_of(self._note.task), self.worktree
        worktree.create(branch, f"Merge newer commits into {branch}", confinement.is_container)
        self.dirs = self.dirs._replace(readable=worktree.borrowed)
        confinement.prepare(self.dirs)
        worktree.copy_in(self._note.limits.copied)

    @contextmanager
    def during_setup(self) -> Iterator[None]:
        """Notes what the commands write, which is not the agent's work."""
        before = self.worktree.read_files(self.inspector.leave_out)
        yield
        after = self.worktree.read_files(self.inspector.leave_out)
        self.inspector.build_artifacts.update(after.left_out, after.nested)
        for path, (was, now) in self.worktree.store.difference(before.tree, after.tree).items():
            self.inspector.generated[path, now] = was

    def before_agent(self) -> None:
        """From now on, the folder is not removed before its work is saved."""
        super().before_agent()
        self._write_note()

    def inspect(self, message: str) -> str:
        self._inspect(self.worktree.read_work(message, self.inspector.leave_out))
        findings = self._found.findings
        if self._work.rebasing:
            findings = findings | {"a rebase": "is still in progress"}
        return list_findings(findings, self._secrets)

    def _inspect(self, work: Work) -> None:
        self._work, self._found = work, self.inspector.inspect(work.commit, work.files.left_out)
        self.differs, self.is_inspected = self._found.differs, True

    def during_verify(self) -> AbstractContextManager[None]:
        """Hides what the branch will lack, or the work could pass only thanks to it."""
        self._write_note(self._work)
        return self.worktree.without(self._unsaved())

    def undo_what_verify_wrote(self) -> None:
        before = self._work.files
        after = self.worktree.restore(before.tree, self.inspector.leave_out)
        written = {*after.left_out, *after.nested} - {*before.left_out, *before.nested}
        self.inspector.build_artifacts.update(written)

    def save(
        self, also: Sequence[str] = (), if_changed: bool = False, on_branch: bool = True
    ) -> Saved:
        """Puts the work on the task's branch, and the rest, with the paths `also`, in a folder."""
        worktree, store, start = self.worktree, self.worktree.store, self._note.start
        work, found, redact = self._work, self._found, self._secrets.redact
        tip = rewrite(store, work.commit, found.commits, found.withheld, redact)
        tree = store.git("rev-parse", f"{tip}^{{tree}}")
        changed = bool(store.difference(worktree.prepared.head, tree)) or (
            bool(worktree.prepared.conflicts) and tip != worktree.prepared.head
        )
        aside = {"earlier-attempt": start.rival, "work": "" if on_branch or not changed else tip}
        refs = {f"refs/agent/{name}": commit for name, commit in aside.items() if commit}
        for ref, commit in refs.items():
            store.git("update-ref", ref, commit)
        kept = self._keep([*self._unsaved(), *also], [*work.unmerged_refs, *refs])
        has_work = changed or (start.earlier and not if_changed)
        tip = self._after_merged_work(tip, tree) if on_branch and has_work else ""
        if tip:
            store.git("update-ref", "refs/heads/work", tip)
            worktree.copy_lfs_objects()
            worktree.checkout.keep(self._note.task, store.git_dir, "refs/heads/work")
        nested = dict.fromkeys(self._nested(), "was left out: it is a repository")
        by_path = sorted((found.warnings | nested).items())
        warnings = [f"{one_line(redact(path))} {what}" for path, what in by_path]
        return Saved(tip, changed, kept, (*worktree.prepared.warnings, *warnings))

    def rescue(self) -> list[str]:
        """Saves what a killed run left here. Says where the work is now."""
        note, worktree, inspector = self._note, self.worktree, self.inspector
        worktree.prepared, inspector.build_artifacts = note.prepared, set(note.build_artifacts)
        inspector.generated = {(path, now): was for path, now, was in note.generated}
        self._inspect(note.work or worktree.read_work(note.message, inspector.leave_out))
        with worktree.without(self._unsaved()):
            pass  # puts back what was out of sight
        branch = branch_of(note.task)
        untouched = (worktree.checkout.commit(f"refs/heads/{branch}") or "") == note.start.local
        saved = self.save(worktree.submodule_folders(), on_branch=untouched)
        places = [f"on the branch {branch} here"] if saved.changed and untouched else []
        return [*places, f"in {saved.kept}"] if saved.kept else places

    def _write_note(self, work: Work | None = None) -> None:
        note = self._note._replace(
            prepared=self.worktree.prepared,
            generated=tuple((*change, was) for change, was in self.inspector.generated.items()),
            build_artifacts=tuple(self.inspector.build_artifacts),
            work=work,
        )
        (draft := self._private.path / "note.new").write_text(encode(note))
        draft.replace(self._private.path / NOTE)

    def _after_merged_work(self, tip: str, tree: str) -> str:
        """No push is forced, so what the remote has must be an ancestor, though it is not used."""
        store, start = self.worktree.store, self._note.start
        for old in filter(None, (start.branch, start.wip)):
            if not any(store.contains(newer, old) for newer in (*start.earlier, tip)):
                message = "Start again after the merged pull request"
                tip = write_commit(store, tree, [tip, old], message, {})
        return tip

    def _nested(self) -> list[str]:
        """The repositories that the agent made inside its own."""
        nested, inspector = self._work.files.nested, self.inspector
        dependencies = inspector.in_dependency_folders([f"{path}/.git" for path in nested])
        known = {*inspector.build_artifacts, *(path.removesuffix("/.git") for path in dependencies)}
        return [path for path in nested if path not in known]

    def _unsaved(self) -> list[str]:
        return list(dict.fromkeys([*self._found.kept, *self._nested()]))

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
