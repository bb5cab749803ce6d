"""Looks at an agent's work for what must not be pushed, and for what must not be submitted."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from hidratador.core import scope
from hidratador.runner.secrets import Secrets, real_secrets_in
from hidratador.runner.workspace.history import Commit, read_commits
from hidratador.runner.workspace.start import Start
from hidratador.runner.workspace.store import Entry, Store, blob_of

MAX_FILE_BYTES = 5_000_000
_MOST_FINDINGS = 25
DEPENDENCY_FOLDERS = {
    *("node_modules", "bower_components", ".pnpm-store", ".venv", ".tox", ".nox", ".eggs"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".cache"),
    *(".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit", ".terraform"),
}
DEPENDENCY_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")  # any folder that holds one is such a folder
_DOTENV = r"(?i)\.env([._-].*)?|.+\.env"
_EXAMPLE = r"(?i)example|sample|template|\.dist\b|default|schema|\.tmpl|\.tpl|\.d\.ts$"
_KEY_STORE = r"(?i).+\.(p12|pfx|jks|ppk)"
_MARKER = rb"(?m)^(?:<{7}|>{7})(?: .*)?\r?$"
_LFS_POINTER = rb"\Aversion https://git-lfs\S+\noid sha256:([0-9a-f]{64})\n"


class Limits(NamedTuple):
    """What a task may change."""

    scope: tuple[str, ...] = ()  # none if it is not limited
    shared: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    copied: tuple[str, ...] = ()  # the checkout's ignored files that were brought along


class Inspection(NamedTuple):
    findings: dict[str, str]  # by path; they go back to the agent
    warnings: dict[str, str]  # by path; these were dealt with
    withheld: dict[tuple[str, Entry], Entry]  # what a path is to hold instead
    kept: list[str]  # files of the worktree that are worth keeping, though the branch lacks them
    commits: list[Commit]  # those that the remote lacks
    differs: bool = False  # from the base


def one_line(path: str) -> str:
    """A file's name may hold any bytes."""
    return "".join(c if c.isprintable() else "?" for c in path[:200])


def list_findings(findings: Mapping[str, str], secrets: Secrets) -> str:
    """Each cause after its path, as a list in Markdown."""
    rows = [f"{one_line(secrets.redact(path))} {cause}" for path, cause in sorted(findings.items())]
    return "\n".join(f"- {row}" for row in first_few(rows, _MOST_FINDINGS))


def first_few(items: Sequence[str], most: int) -> list[str]:
    """With a last item that counts the rest."""
    if len(items) <= most:
        return list(items)
    return [*items[:most], f"and {len(items) - most:,} more"]


class Inspector:
    def __init__(self, store: Store, start: Start, limits: Limits, secrets: Secrets) -> None:
        self._store, self._start, self._limits, self._secrets = store, start, limits, secrets
        self.generated: dict[tuple[str, Entry], Entry] = {}  # what setup wrote, and what was there
        # What setup wrote that was never worth reading.
        self.build_artifacts: set[str] = set()

    def leave_out(self, new: list[str]) -> set[str]:
        """Those new files of the worktree that are not even worth reading."""
        dependencies = self.in_dependency_folders(new).keys()
        sizes = {
            path: os.lstat(self._store.root / path).st_size
            for path in new
            if path not in dependencies
        }
        return {*dependencies, *self._oversized(sizes)}

    def inspect(self, tip: str, left_out: Collection[str], head: str = "") -> Inspection:
        """`head` is the agent's own last commit, if `tip` is ours on top of it."""
        store, start = self._store, self._start
        commits = read_commits(store, tip, start.published)
        base = store.ask("merge-base", start.base, tip) or start.base
        net = store.difference(base, tip)
        own = [commit for commit in commits if commit.id != tip or tip == head]
        found = Inspection(findings={}, warnings={}, withheld={}, kept=[], commits=commits)
        self._withhold_generated(found, own, net)
        unread = [path for path in left_out if path not in self.build_artifacts]
        folders = self.in_dependency_folders(unread)
        for path in unread:
            self._left_out(found, path, folders.get(path), present=True)
        self._withhold(found, net)
        changed = {
            path: (was, now)
            for path, (was, now) in net.items()
            if (path, now) not in found.withheld
        }
        for path in self._with_conflict_markers(changed):
            found.findings[path] = "has conflict markers"
        for path in changed.keys() - self._changed_by_people(tip, commits):
            if self._is_protected(path):  # a merge can undo a change without making one
                self._refuse(found, path, *changed[path], "is protected", present=True)
            elif scope.out_of_scope([path], self._limits.scope, self._limits.shared):
                found.findings.setdefault(path, "is outside the task's scope")
        return found._replace(differs=bool(changed))

    def is_secret_file(self, path: str) -> bool:
        """By its name alone."""
        return self._is_dotenv(path) or self._is_key_store(path) or path in self._limits.copied

    def _withhold_generated(
        self, found: Inspection, own: list[Commit], net: dict[str, tuple[Entry, Entry]]
    ) -> None:
        """What setup wrote is not the work, unless the agent or the task's scope makes it so."""
        committed = {(path, each[-1]) for commit in own for path, each in commit.changes.items()}
        for (path, now), was in self.generated.items():
            if scope.names(self._limits.scope, path) or (was and (path, now) in committed):
                continue
            found.withheld[path, now] = was
            if path not in net or net[path][1] != now:
                continue
            if was:
                found.warnings[path] = "was changed by setup, and put back"
            elif (path, now) in committed:
                found.warnings[path] = "was left out: setup writes it"

    def _withhold(self, found: Inspection, net: dict[str, tuple[Entry, Entry]]) -> None:
        """Goes through every commit that the remote lacks."""
        changes = [
            (path, entries[-2], entries[-1])
            for commit in found.commits
            for path, entries in commit.changes.items()
            if (path, entries[-1]) not in found.withheld
        ]
        added = {path for path, was, now in changes if not was and path not in self._in_base}
        folders = self.in_dependency_folders(sorted(added))
        blobs = {blob_of(now) for path, _, now in changes if path not in folders} - {""}
        sizes = self._store.sizes(blobs)
        huge = {
            (path, now)
            for path, _, now in changes
            if path in added and self._oversized({path: sizes.get(blob_of(now), 0)}, stored=True)
        }
        causes = self._secrets_by_blob(blobs - {blob_of(now) for _, now in huge})
        for path, was, now in changes:
            present = path in net and net[path][1] == now
            was = found.withheld.get((path, was), was)
            if now and (path in folders or (path, now) in huge):
                found.withheld[path, now] = was
                if path not in self.build_artifacts:
                    self._left_out(found, path, folders.get(path), present)
            elif cause := self._cause(path, now, causes.get(blob_of(now), "")):
                self._refuse(found, path, was, now, cause, present)
        for commit in found.commits:
            if self._secrets.redact(commit.text) != commit.text:
                found.warnings["a commit message"] = "held a secret, which was taken out"

    def _cause(self, path: str, entry: Entry, in_content: str) -> str:
        """Why a change must never be pushed, if it must not."""
        named = scope.names(self._limits.scope, path)
        if entry and self._is_copied(path, entry):
            return "was copied from the checkout, and must not be committed"
        in_path = self._secrets_in_path(path) if entry else ""
        if "value" in (in_content, in_path):
            return "holds the value of a secret variable"
        if entry and not named:
            if in_content or in_path or self._is_key_store(path):
                return "holds what looks like a secret or a private key"
            if self._is_dotenv(path):
                return "is a .env file"
        return "is protected" if self._is_protected(path) else ""

    def _refuse(
        self, found: Inspection, path: str, was: Entry, now: Entry, cause: str, present: bool
    ) -> None:
        if was == now:  # an earlier change was taken back
            return
        found.withheld.setdefault((path, now), was)
        if present:
            found.findings[path] = cause
            found.warnings.pop(path, None)
            found.kept.extend([path] if now else [])
        elif path not in found.findings:
            found.warnings[path] = "was taken out of an earlier commit"

    def _left_out(self, found: Inspection, path: str, folder: str | None, present: bool) -> None:
        if folder:
            found.warnings[folder] = "was left out: it holds dependencies or a cache"
        else:
            found.warnings[path] = (
                f"was left out: it is over {MAX_FILE_BYTES // 10**6} MB and not in LFS"
            )
            found.kept.extend([path] if present else [])

    # The rules

    def _secrets_by_blob(self, blobs: Iterable[str]) -> dict[str, str]:
        return {
            blob: kind
            for blob, data in self._store.contents(blobs)
            if (kind := self._secrets_in_text(self._behind_pointer(data).decode(errors="replace")))
        }

    def _secrets_in_path(self, path: str) -> str:
        return "" if path in self._in_base else self._secrets_in_text(path)

    def _secrets_in_text(self, text: str) -> str:
        """A secret variable's "value", a "shape", or "". What the remote has is no secret."""
        values = self._secrets.values_in(text)
        shapes = [max(secret.splitlines(), key=len) for secret in real_secrets_in(text)]
        if not (new := self._unpublished({*values, *shapes})):
            return ""
        return "shape" if new.isdisjoint(values) else "value"

    def _unpublished(self, texts: set[str]) -> set[str]:
        if not texts:
            return texts
        plain = ("--no-line-number", "--no-column", "--no-color", "-h", "-a", "-o", "-F", "-f", "-")
        known = (
            self._store.ask("grep", *plain, *self._start.published, stdin="\n".join(texts)) or ""
        )
        known += "\n".join(self._in_base)
        return {text for text in texts if text not in known}

    def _behind_pointer(self, data: bytes) -> bytes:
        if pointer := re.match(_LFS_POINTER, data):
            name = pointer[1].decode()
            file = self._store.lfs_storage / "objects" / name[:2] / name[2:4] / name
            if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
                return file.read_bytes()
        return data

    def _is_dotenv(self, path: str) -> bool:
        name = PurePosixPath(path).name
        return bool(re.fullmatch(_DOTENV, name)) and not re.search(_EXAMPLE, name)

    def _is_key_store(self, path: str) -> bool:
        return bool(re.fullmatch(_KEY_STORE, path))

    def _is_copied(self, path: str, entry: Entry) -> bool:
        return path in self._limits.copied or blob_of(entry) in self._copied_blobs

    def _is_protected(self, path: str) -> bool:
        """Unless the scope names it, or a folder that is itself protected."""
        protected, key = self._limits.protected, scope.nearest_key(self._limits.scope, path)
        return scope.matches(protected, path) and not (key and scope.matches(protected, key))

    def in_dependency_folders(self, paths: list[str]) -> dict[str, str]:
        """The new dependency or cache folder that each of these paths lies in, if any."""
        marked = {
            os.path.dirname(path) for path in paths if os.path.basename(path) in DEPENDENCY_MARKS
        }
        found = {}
        for path in paths:
            parts = path.split("/")
            for depth, name in enumerate(parts[:-1], 1):
                if name in DEPENDENCY_FOLDERS or (marked and "/".join(parts[:depth]) in marked):
                    folder, keys = "/".join(parts[:depth]), self._limits.scope
                    asked_for = scope.names(keys, folder) or scope.names(keys, path)
                    if folder not in self._in_base and not asked_for:
                        found[path] = folder
                        break
        return found

    def _oversized(self, sizes: dict[str, int], stored: bool = False) -> list[str]:
        """A file that is `stored` has been through LFS, if it is meant for that."""
        huge = [path for path, size in sizes.items() if size > MAX_FILE_BYTES]
        huge = [path for path in huge if not scope.names(self._limits.scope, path)]
        if stored or not huge:
            return huge
        filters = self._store.paths("check-attr", "-z", "filter", "--", *huge)
        return [path for path, name in zip(huge, filters[2::3], strict=True) if name != "lfs"]

    def _with_conflict_markers(self, changed: dict[str, tuple[Entry, Entry]]) -> list[str]:
        def markers(entries: Iterable[Entry]) -> dict[str, set[bytes]]:
            blobs = self._store.contents(set(map(blob_of, entries)) - {""})
            return {
                blob: set(re.findall(_MARKER, data)) for blob, data in blobs if b"\0" not in data
            }

        now = markers(new for _, new in changed.values())
        marked = {path: pair for path, pair in changed.items() if now.get(blob_of(pair[1]))}
        before = markers(old for old, _ in marked.values())
        return [
            path
            for path, (old, new) in marked.items()
            if now[blob_of(new)] - before.get(blob_of(old), set())
        ]

    def _changed_by_people(self, tip: str, unpushed: list[Commit]) -> set[str]:
        """The paths that people changed on the branch, and no agent did."""
        if len(self._start.published) == 1:
            return set()
        theirs, ours, new = set[str](), set[str](), {commit.id for commit in unpushed}
        for commit in read_commits(self._store, tip, [self._start.base]):
            if not commit.is_ours and commit.id not in new:
                theirs.update(commit.changes)
            elif len(commit.header("parent")) < 2:
                ours.update(commit.changes)
        return theirs - ours

    @cached_property
    def _in_base(self) -> set[str]:
        """Its files and folders."""
        return set(self._store.paths("ls-tree", "-r", "-t", "-z", "--name-only", self._start.base))

    @cached_property
    def _copied_blobs(self) -> set[str]:
        root = self._store.checkout.root
        files = [root / path for path in self._limits.copied]
        names = "".join(
            f"{f}\n" for f in files if f.is_file() and f.stat().st_size and "\n" not in str(f)
        )
        return (
            set(
                self._store.git("hash-object", "--no-filters", "--stdin-paths", stdin=names).split()
            )
            if names
            else set()
        )
