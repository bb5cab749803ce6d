"""Whether a new head is the change that was reviewed, with nothing but its base merged in.

It is, if it equals git's own merge of the two. Where that merge conflicts, it must hold both
sides' edits, each whole and in its place. Anything that cannot be told is another change.
"""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.git import GitError, git_bytes
from hidratador.runner.workspace.store import Entry, Store, blob_of

_REGULAR_FILES = ("100644", "100755")
_PLAIN_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv")
_AS_MERGE_DOES = ("--histogram", "--no-indent-heuristic", "--text", "--unified=1")
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? ")

Lines = tuple[bytes, ...]


class Sameness(NamedTuple):
    same: bool
    diff: str = ""  # from git's own merge to the new head, if that is another change


class Edit(NamedTuple):
    """Replaces the ancestor's lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    lines: Lines


class _Conflict(NamedTuple):
    ancestor: Entry = ""
    ours: Entry = ""
    theirs: Entry = ""


def compare_change(
    checkout: Checkout, scratch: Path, reviewed: str, base: str, head: str
) -> Sameness:
    """The three commits are in the checkout. `scratch` is a folder that does not exist yet.

    The merge is made anew in there, so nothing that an agent left behind can sway it.
    """
    if head == reviewed:
        return Sameness(same=True)
    store = Store(checkout, scratch / "git", scratch / "files")
    store.env["GIT_LFS_SKIP_SMUDGE"] = "1"
    store.root.mkdir(parents=True)
    store.create(reviewed)
    taken_in = store.git("merge-base", base, head)
    merged, conflicts = _merge(store, reviewed, taken_in)
    differences = store.difference(merged, head)
    same = (
        _adds_only_its_own_commits(store, reviewed, taken_in, head)
        and differences.keys() == conflicts.keys()
        and all(_is_resolved(store, conflicts[path], *differences[path]) for path in conflicts)
    )
    if same:
        return Sameness(same=True)
    diff = git_bytes(store.root, store.env, *_PLAIN_DIFF, merged, head)
    return Sameness(same=False, diff=diff.decode(errors="replace"))


def _merge(store: Store, ours: str, theirs: str) -> tuple[str, dict[str, _Conflict]]:
    """Git's tree, markers and all, and its conflicts. Only files that change are written."""
    store.git("read-tree", ours)
    try:
        store.git("merge", "--no-ff", "--no-commit", theirs)
    except GitError:
        if not (rows := store.paths("ls-files", "-z", "--unmerged")):
            raise
    else:
        return store.git("write-tree"), {}
    conflicts: dict[str, _Conflict] = {}
    for facts, path in (row.split("\t", 1) for row in rows):
        entry, _, stage = facts.rpartition(" ")
        side = {_Conflict._fields[int(stage) - 1]: entry}
        conflicts[path] = conflicts.get(path, _Conflict())._replace(**side)
    paths = "".join(f"{path}\0" for path in conflicts)
    store.set_entries({path: c.ours or c.theirs for path, c in conflicts.items()})
    store.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
    return store.git("write-tree"), conflicts


def _adds_only_its_own_commits(store: Store, reviewed: str, base: str, head: str) -> bool:
    """Another branch that is merged in with its changes undone would count as merged for ever."""
    new = store.git("rev-list", head, "--not", reviewed, base).split()
    descendants = store.git("rev-list", "--ancestry-path", f"{reviewed}..{head}").split()
    return head in descendants and set(new) <= set(descendants)


def _is_resolved(store: Store, conflict: _Conflict, merged: Entry, resolved: Entry) -> bool:
    """A deletion, a rename, a link or a binary file has no way to hold both sides."""
    present = [conflict.ours, conflict.theirs, resolved, *filter(None, [conflict.ancestor])]
    if not all(entry.startswith(_REGULAR_FILES) for entry in present):
        return False
    if _mode(resolved) != _mode(merged):
        return False
    if not conflict.ancestor and _mode(conflict.ours) != _mode(conflict.theirs):
        return False
    blobs = dict(store.contents(map(blob_of, present)))
    texts = [blobs[blob_of(entry)] if entry else b"" for entry in (*conflict, resolved)]
    if any(b"\0" in text for text in texts):
        return False
    ancestor, ours, theirs, result = _with_last_line_ended(texts)
    if _is_ended(texts[3]) not in (_is_ended(texts[1]), _is_ended(texts[2])):
        return False
    edits = (_edits(store, ancestor, side) for side in (ours, theirs))
    return holds_both(_lines(ancestor), *edits, result=_lines(result))


def holds_both(
    ancestor: Lines, ours: Sequence[Edit], theirs: Sequence[Edit], *, result: Lines
) -> bool:
    """Whether a text is the ancestor with every edit made, in either order where both only add."""
    edits = sorted({*ours, *theirs})  # what both sides did alike is done once
    done, expected = 0, list[bytes]()
    previous: Edit | None = None
    for edit in edits:
        if edit.start < done:
            return False
        expected += ancestor[done : edit.start]
        if previous and previous.start == edit.end:  # both add here
            place = len(expected) - len(previous.lines)
            swapped = edit.lines + previous.lines
            if result[place : place + len(swapped)] == swapped:
                expected[place:] = swapped
                continue
        expected += edit.lines
        done, previous = edit.end, edit
    return (*expected, *ancestor[done:]) == result


def _edits(store: Store, old: bytes, new: bytes) -> list[Edit]:
    names = (
        store.git("hash-object", "-w", "--stdin", stdin=text.decode(errors="surrogateescape"))
        for text in (old, new)
    )
    return list(
        _read_edits(git_bytes(store.root, store.env, *_PLAIN_DIFF, *_AS_MERGE_DOES, *names))
    )


def _read_edits(diff: bytes) -> Iterator[Edit]:
    """Each run of removed and added lines."""
    start = end = -1
    added: list[bytes] = []
    for line in (*_lines(diff), b" "):
        if start >= 0 and line.startswith(b"-"):
            end += 1
        elif start >= 0 and line.startswith(b"+"):
            added.append(line[1:])
        else:
            if end > start or added:
                yield Edit(start, end, tuple(added))
            added = []
            if hunk := _HUNK.match(line):
                start = end = int(hunk[1]) if hunk[2] == b"0" else int(hunk[1]) - 1
            elif start >= 0:
                start = end = end + 1


def _with_last_line_ended(texts: list[bytes]) -> list[bytes]:
    """Else two sides that append to a file with no last line end would both edit its last line."""
    ending = b"\r\n" if any(b"\r\n" in text for text in texts[:3]) else b"\n"
    return [text if _is_ended(text) else text + ending for text in texts]


def _is_ended(text: bytes) -> bool:
    return not text or text.endswith(b"\n")


def _lines(text: bytes) -> Lines:
    """As git has them: only a line feed ends one."""
    return tuple(BytesIO(text))


def _mode(entry: Entry) -> str:
    return entry.partition(" ")[0]
