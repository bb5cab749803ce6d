"""What a change did to the tests: the earlier ones on the new code, and the new on the old."""

import posixpath
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from hidratador.core.policy import RunPolicy
from hidratador.core.state import Tests
from hidratador.runner.commands import SETUP, FailedCommand
from hidratador.runner.verification.sides import Sides, is_manifest, manifest_changes
from hidratador.runner.verification.verifier import Verifier
from hidratador.runner.workspace.git import Git
from hidratador.runner.workspace.store import GITLINK, SYMLINK, Entry, blob_of, difference

PASS, FAIL, UNCHECKED = "pass", "fail", "unchecked"
FAIL_BEFORE, PASS_BEFORE, NONE, ONLY = "fail_before", "pass_before", "none", "only"
_SLOWER, _SHORTEST_LIMIT = 3, 60  # than on the commit itself; seconds
_WAS, _IS = 0, 1


class CommitChange(NamedTuple):
    """A commit beside its merge base."""

    base: str
    commit: str
    entries: dict[str, tuple[Entry, Entry]]  # of each path that differs, as it was and as it is
    files: int  # a rename is one, as GitHub counts
    added: int
    removed: int
    test_files: list[str]
    test_side: list[str]  # those, and what configures their run
    manifests: list[str]  # those of the test side that also build the code
    has_code: bool

    @property
    def deleted_tests(self) -> list[str]:
        return [path for path in self.test_files if not self.entries[path][_IS]]

    @property
    def has_rust_code(self) -> bool:
        return any(path.endswith(".rs") for path in self.entries.keys() - set(self.test_side))


class TestsComparison(NamedTuple):
    tests: Tests
    earlier_failure: FailedCommand | None = None
    changed_failure: FailedCommand | None = None


def read_change(repository: Git, base: str, commit: str, policy: RunPolicy) -> CommitChange:
    base = repository.ask("merge-base", base, commit) or base

    @cache
    def in_base(path: str) -> str:
        return repository.ask("cat-file", "blob", f"{base}:{path}") or ""

    sides = Sides(policy.test_paths, policy.verify, in_base)
    entries = difference(repository, base, commit)
    folders = {path for path, both in entries.items() if any(map(_may_be_folder, both))}
    test_files = [path for path in entries if sides.is_test_file(path, path in folders)]
    test_side = list({*test_files, *filter(sides.is_test_side, entries)})
    code, manifests = entries.keys() - set(test_side), []
    for path in sorted(filter(is_manifest, code)):
        texts = (_text(repository, entry) for entry in entries[path])
        settings_changed, rest_changed = manifest_changes(path, *texts)
        if settings_changed:
            manifests.append(path)
            if not rest_changed:
                code.remove(path)
    rows = repository.git("diff-tree", "-r", "--numstat", "--find-renames", base, commit)
    counts = [row.split("\t")[:2] for row in rows.split("\n") if row]
    return CommitChange(
        base=base,
        commit=commit,
        entries=entries,
        files=len(counts),
        added=sum(int(added) for added, _ in counts if added != "-"),
        removed=sum(int(removed) for _, removed in counts if removed != "-"),
        test_files=test_files,
        test_side=sorted([*test_side, *manifests]),
        manifests=manifests,
        has_code=bool(code),
    )


def compare(verifier: Verifier, change: CommitChange, seconds: float) -> TestsComparison:
    """`seconds` is how long `verify` took on the commit."""
    limit = round(max(_SLOWER * seconds, _SHORTEST_LIMIT))

    def run(commit: str, version: int, where: str) -> tuple[bool, FailedCommand | None]:
        """With that version of the test side. Whether it shows anything, and what failed."""

        def entries(paths: Iterable[str]) -> dict[str, Entry]:
            return {path: change.entries[path][version] for path in paths}

        files = entries(set(change.test_side) - set(change.manifests))
        manifests = entries(_with_lock_files(change))
        failed = verifier.verify(commit, where, files, manifests, limit).failed
        if failed and (failed.stage == SETUP or not verifier.passes(change.base, limit)):
            return False, None
        return True, failed

    earlier, earlier_failure = PASS, None
    if change.test_side:
        checked, earlier_failure = run(change.commit, _WAS, "with the earlier tests")
        earlier = FAIL if earlier_failure else PASS if checked else UNCHECKED
    if not change.test_files:
        return TestsComparison(Tests(earlier, NONE), earlier_failure)
    if not change.has_code:
        return TestsComparison(Tests(earlier, ONLY), earlier_failure)
    checked, changed_failure = run(change.base, _IS, "without the change")
    changed = FAIL_BEFORE if changed_failure else PASS_BEFORE if checked else UNCHECKED
    return TestsComparison(Tests(earlier, changed), earlier_failure, changed_failure)


def _with_lock_files(change: CommitChange) -> list[str]:
    """`uv run --locked` refuses a manifest that its lock file does not match."""
    projects = (path for path in change.manifests if path.endswith("pyproject.toml"))
    locks = (posixpath.join(posixpath.dirname(path), "uv.lock") for path in projects)
    return [*change.manifests, *(lock for lock in locks if lock in change.entries)]


def _may_be_folder(entry: Entry) -> bool:
    return entry.startswith((GITLINK, SYMLINK))


def _text(repository: Git, entry: Entry) -> str:
    return repository.git("cat-file", "blob", blob_of(entry)) if blob_of(entry) else ""
