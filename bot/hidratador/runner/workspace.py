"""One worktree from its making to its removal, and the saving of all the work that it holds."""

import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from hidratador.core.codec import decode, encode
from hidratador.core.errors import Refusal
from hidratador.runner.confine.confinement import Place
from hidratador.runner.confine.paths import within
from hidratador.runner.folders import NOTE, PrivateFolder
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.git.command import branch_of
from hidratador.runner.git.history import rewrite, write_commit
from hidratador.runner.git.start import Start
from hidratador.runner.git.worktree import Prepared, Work, Worktree
from hidratador.runner.inspection import Inspection, Inspector, Limits, one_line
from hidratador.runner.options import Options
from hidratador.runner.salvage import Salvage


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
    litter: tuple[str, ...] = ()
    work: Work | None = None  # while it is being verified, the files are not the agent's alone


class Workspace:
    def __init__(self, options: Options, checkout: Checkout, private: PrivateFolder, note: Note):
        self._options, self._private, self._note = options, private, note
        self.worktree = Worktree(checkout, private.path, note.start)
        self.inspector = Inspector(self.worktree.store, note.start, note.limits, options.secrets)
        self.place = Place(note.task, self.worktree.folder, private.path)

    def create(self, merge_message: str) -> None:
        confinement, worktree = self._options.confinement, self.worktree
        worktree.create(branch_of(self._note.task), merge_message, confinement.sees_only_the_folder)
        self.place = self.place._replace(readable=worktree.borrowed)
        confinement.furnish(self.place)
        worktree.copy_in(self._note.limits.copied)

    def untouched_tree(self) -> str:
        """Call it before the setup lines."""
        return self.worktree.read_files(self.inspector.leave_out).tree

    def note_what_setup_wrote(self, before: str) -> None:
        files = self.worktree.read_files(self.inspector.leave_out)
        self.inspector.litter.update(files.left_out, files.nested)
        for path, (was, now) in self.worktree.store.difference(before, files.tree).items():
            self.inspector.generated[path, now] = was

    def undo_what_verify_wrote(self, work: Work) -> None:
        files = self.worktree.restore(work.files.tree, self.inspector.leave_out)
        agents = {*work.files.left_out, *work.files.nested}
        self.inspector.litter.update({*files.left_out, *files.nested} - agents)

    def remember(self, work: Work | None = None) -> None:
        """From the first call on, the folder is not removed before its work is saved."""
        generated = tuple((*change, was) for change, was in self.inspector.generated.items())
        note = self._note._replace(
            prepared=self.worktree.prepared,
            generated=generated,
            litter=tuple(self.inspector.litter),
            work=work,
        )
        (draft := self._private.path / "note.new").write_text(encode(note))
        draft.replace(self._private.path / NOTE)

    def inspect(self, message: str) -> tuple[Work, Inspection]:
        work = self.worktree.read_work(message, self.inspector.leave_out)
        return work, self.inspector.inspect(work.commit, work.files.left_out)

    def only_the_commit(self, work: Work, found: Inspection) -> AbstractContextManager[None]:
        """Hides what the branch will lack, or the work could pass only thanks to it."""
        return self.worktree.without(self._unsaved(work, found))

    def save(
        self,
        work: Work,
        found: Inspection,
        also: list[str],
        on_branch: bool = True,
        if_changed: bool = False,
    ) -> Saved:
        """Puts the work on the task's branch, and the rest, with the paths `also`, in a folder."""
        worktree, store, start = self.worktree, self.worktree.store, self._note.start
        redact = self._options.secrets.redact
        tip = rewrite(store, work.commit, found.commits, found.withheld, redact)
        tree = store.git("rev-parse", f"{tip}^{{tree}}")
        changed = bool(store.difference(worktree.prepared.head, tree)) or (
            bool(worktree.prepared.conflicts) and tip != worktree.prepared.head
        )
        aside = {"earlier-attempt": start.rival, "work": "" if on_branch or not changed else tip}
        refs = {f"refs/agent/{name}": commit for name, commit in aside.items() if commit}
        for ref, commit in refs.items():
            store.git("update-ref", ref, commit)
        kept = self._keep([*self._unsaved(work, found), *also], [*work.strays, *refs])
        has_work = changed or (start.earlier and not if_changed)
        tip = self._after_merged_work(tip, tree) if on_branch and has_work else ""
        if tip:
            store.git("update-ref", "refs/heads/work", tip)
            worktree.hand_over_large_files()
            worktree.checkout.keep(self._note.task, store.git_dir, "refs/heads/work")
        told = found.warnings | dict.fromkeys(
            self._nested(work), "was left out: it is a repository"
        )
        warnings = [f"{one_line(redact(path))} {what}" for path, what in sorted(told.items())]
        return Saved(tip, changed, kept, (*worktree.prepared.warnings, *warnings))

    def remove(self) -> None:
        self._private.remove()

    def leave(self) -> None:
        """For a later run to save."""
        self._private.leave()

    def _after_merged_work(self, tip: str, tree: str) -> str:
        """No push is forced, so what the remote has must be an ancestor, though it is not used."""
        store, start = self.worktree.store, self._note.start
        for old in filter(None, (start.branch, start.wip)):
            if not any(store.contains(newer, old) for newer in (*start.earlier, tip)):
                message = "Start again after the merged pull request"
                tip = write_commit(store, tree, [tip, old], message, {})
        return tip

    def _nested(self, work: Work) -> list[str]:
        bulk = self.inspector.in_bulk_folders([f"{path}/.git" for path in work.files.nested])
        known = {*self.inspector.litter, *(path.removesuffix("/.git") for path in bulk)}
        return [path for path in work.files.nested if path not in known]

    def _unsaved(self, work: Work, found: Inspection) -> list[str]:
        return list(dict.fromkeys([*found.kept, *self._nested(work)]))

    def _keep(self, paths: list[str], refs: list[str]) -> str:
        folder, store = self.worktree.folder, self.worktree.store
        paths = [path for path in paths if within((folder / path).parent, [folder])]
        if not (paths or refs):
            return ""
        kept = self._options.folders.new_kept(self._note.task)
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
        if top := self._options.salvage:
            salvage = Salvage(top, self._note.task, self._options.secrets.redact)
            salvage.strays(store, self.inspector, refs, self._note.start.base)
            salvage.files(kept / "files", self.inspector)
        return str(kept)


def rescue(options: Options, private: PrivateFolder) -> tuple[str, str] | None:
    """Saves the work in an abandoned folder, and removes it. Gives the task, and where it is."""
    try:
        note = decode(Note, (private.path / NOTE).read_text())
    except (OSError, ValueError):  # no agent had started in it
        private.remove()
        return None
    try:
        checkout = Checkout(Path(note.checkout), options.env)
        space = Workspace(options, checkout, private, note)
        space.worktree.prepared, space.inspector.litter = note.prepared, set(note.litter)
        space.inspector.generated = {(path, now): was for path, now, was in note.generated}
        work = note.work or space.worktree.read_work(note.message, space.inspector.leave_out)
        found = space.inspector.inspect(work.commit, work.files.left_out)
        with space.only_the_commit(work, found):
            pass  # puts back what was out of sight
        branch = branch_of(note.task)
        untouched = (checkout.commit(f"refs/heads/{branch}") or "") == note.start.local
        saved = space.save(work, found, space.worktree.submodule_folders(), on_branch=untouched)
    except (Refusal, OSError):
        private.leave()
        return note.task, f"still in {private.path / 'work'}"
    private.remove()
    places = [f"on the branch {branch} here"] * (saved.changed and untouched)
    places += [f"in {saved.kept}"] * bool(saved.kept)
    return (note.task, " and ".join(places)) if places else None


def _special(folder: str, names: list[str]) -> list[str]:
    """Sockets and pipes, which cannot be copied."""
    paths = (Path(folder, name) for name in names)
    return [p.name for p in paths if not (p.is_symlink() or p.is_file() or p.is_dir())]
