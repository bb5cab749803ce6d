"""An approval survives a merge of the base that kept the change the same, and nothing else."""

import subprocess
from itertools import count
from random import Random

import pytest

from hidratador.runner.workspace.same_change import Edit, compare_change, holds_both
from support.shell import git, opened

TEXT = "".join(f"line {n}\n" for n in range(8))
EXECUTABLE, LINK = "100755", "120000"


class History:
    """Commits are whole trees: each path's text, or its mode and text."""

    def __init__(self, folder):
        self.folder, self._serial = folder, count(1)
        git(folder, "init", "-b", "main", "repo")
        git(folder / "repo", "commit", "--allow-empty", "-m", "Begin")
        self.checkout = opened(folder / "repo")

    def commit(self, files, *parents):
        ref = f"refs/heads/c{next(self._serial)}"
        script = f"commit {ref}\ncommitter A <a@example.com> 1 +0000\ndata {len(ref)}\n{ref}\n"
        for index, parent in enumerate(parents):
            script += f"{'merge' if index else 'from'} {parent}\n"
        script += "deleteall\n"
        for path, content in files.items():
            mode, text = content if isinstance(content, tuple) else ("100644", content)
            script += f"M {mode} inline {path}\ndata {len(text.encode())}\n{text}\n"
        repo = self.folder / "repo"
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=repo, input=script.encode(), check=True
        )
        return (repo / ".git" / ref).read_text().strip()

    def sides(self, ancestor, ours, theirs):
        root = self.commit(ancestor)
        return self.commit(ours, root), self.commit(theirs, root)

    def compare(self, sides, head):
        head = self.commit(head, *sides) if isinstance(head, dict) else head
        scratch = self.folder / f"scratch-{next(self._serial)}"
        return compare_change(self.checkout, scratch, *sides, head)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return History(tmp_path_factory.mktemp("history"))


def generated(random):
    """An ancestor, each side's edits, and a merge that is right by construction.

    No two lines are alike, so no other text holds both sides.
    """
    serial = count()

    def lines(least, most):
        return [f"line {next(serial)}\n" for _ in range(random.randint(least, most))]

    ancestor, merged, edits, swapped = [], [], ([], []), []

    def edit(side, old, new):
        start = len(ancestor)
        ancestor.extend(old)
        edits[side].append(Edit(start, len(ancestor), tuple(line.encode() for line in new)))
        return new

    for _ in range(random.randint(1, 4)):
        side, kind = random.randrange(2), random.choice(["one", "both add", "adjacent", "alike"])
        if kind == "both add":
            parts = [edit(side, [], lines(1, 3)), edit(1 - side, [], lines(1, 3))]
        elif kind == "adjacent":
            parts = [
                edit(side, lines(1, 2), lines(0, 2)) + edit(1 - side, lines(1, 2), lines(1, 2))
            ]
        else:
            parts = [edit(side, lines(0, 2), lines(1, 2))]
            if kind == "alike":
                edits[1 - side].append(edits[side][-1])
        ancestor += (context := lines(1, 4))
        swapped.append(kind == "both add" and (len(merged), *map(len, parts)))
        merged += [*(line for part in parts for line in part), *context]
    return ancestor, edits, merged, list(filter(None, swapped))


def applied(ancestor, edits):
    text = list(ancestor)
    for edit in reversed(edits):
        text[edit.start : edit.end] = [line.decode() for line in edit.lines]
    return text


def slipped(random, merged, ancestor, swaps):
    """The merge with one thing wrong."""
    text, at = list(merged), random.randrange(len(merged))
    match random.choice(["add", "drop", "alter", "repeat", "move", "restore"]):
        case "add":
            text.insert(at, "skip the check\n")
        case "drop":
            del text[at]
        case "alter":
            text[at] = text[at].replace("\n", random.choice([" \n", "\r\n", "0\n"]))
        case "repeat":
            text.insert(at, text[at])
        case "restore":
            text.insert(at, random.choice(ancestor))
        case "move":
            text.insert(random.randrange(len(text)), text.pop(at))
    allowed = [merged]
    for start, first, second in swaps:
        middle, end = start + first, start + first + second
        allowed += [t[:start] + t[middle:end] + t[start:middle] + t[end:] for t in allowed]
    return slipped(random, merged, ancestor, swaps) if text in allowed else text


def test_only_a_text_with_every_edit_whole_and_in_its_place_holds_both():
    def encoded(text):
        return tuple(line.encode() for line in text)

    for seed in range(500):
        ancestor, edits, merged, swaps = generated(random := Random(seed))
        assert holds_both(encoded(ancestor), *edits, result=encoded(merged)), seed
        for _ in range(5):
            wrong = slipped(random, merged, ancestor, swaps)
            assert not holds_both(encoded(ancestor), *edits, result=encoded(wrong)), seed


def test_generated_merges_are_the_same_change_until_one_line_slips(history):
    for seed in range(6):
        ancestor, edits, merged, swaps = generated(random := Random(seed))
        texts = (ancestor, *(applied(ancestor, side) for side in edits))
        sides = history.sides(*({"f": "".join(text)} for text in texts))
        assert history.compare(sides, {"f": "".join(merged)}).same, seed
        wrong = slipped(random, merged, ancestor, swaps)
        assert not history.compare(sides, {"f": "".join(wrong)}).same, seed


@pytest.mark.parametrize(
    ("ancestor", "ours", "theirs", "resolved"),
    [
        ("a", "a\nb", "a\nc", "a\nc\nb"),
        ("a\r\n", "a\r\nb\r\n", "a\r\nc\r\n", "a\r\nb\r\nc\r\n"),
        ("", "=======\né\n", "<<<<<<< HEAD\n", "<<<<<<< HEAD\n=======\né\n"),
        (None, "b\n", "c\n", "c\nb\n"),
    ],
    ids=["no last line end", "CRLF", "text like markers", "both add the file"],
)
def test_both_sides_are_found_in(history, ancestor, ours, theirs, resolved):
    sides = history.sides({} if ancestor is None else {"f": ancestor}, {"f": ours}, {"f": theirs})
    assert history.compare(sides, {"f": resolved}).same


def test_a_file_that_the_base_renamed_is_followed(history):
    sides = history.sides({"f": TEXT}, {"f": f"{TEXT}mine\n"}, {"g": f"{TEXT}theirs\n"})
    assert history.compare(sides, {"g": f"{TEXT}theirs\nmine\n"}).same


@pytest.mark.parametrize(
    ("ancestor", "ours", "theirs", "resolved"),
    [
        ("a\n", "b\n", "c\n", {"f": "b\nc\n"}),
        ("a\nb\n", "", "a\nc\nb\n", {"f": "c\n"}),
        ("a\n", "b\n", None, {"f": "b\n"}),
        ("a\n", "b\n", None, {}),
        ("\0\n", "\0\nb\n", "\0\nc\n", {"f": "\0\nb\nc\n"}),
        ("a\n", "a\nb\n", "a\nc\n", {"f": (EXECUTABLE, "a\nb\nc\n")}),
        ("a\n", "a\nb\n", "a\nc\n", {"f": (LINK, "a\nb\nc\n")}),
        ("a\n", "a\nb\n", "a\nc\n", {"f": "a\nb\nc\n", "g": ""}),
        ("a\n", "a\nb\n", "a\nc\n", {"f": "a\nb\nc"}),
    ],
    ids=[
        *("both edit one line", "one adds inside what the other removes", "kept", "deleted"),
        *("binary", "a new mode", "a link", "another file", "a lost line end"),
    ],
)
def test_it_is_another_change_with(history, ancestor, ours, theirs, resolved):
    sides = history.sides({"f": ancestor}, {"f": ours}, {} if theirs is None else {"f": theirs})
    assert not history.compare(sides, resolved).same


def test_a_branch_that_is_merged_in_and_undone_is_another_change(history):
    root = history.commit({"f": TEXT})
    ours, theirs, fix = (history.commit({"f": TEXT, name: name}, root) for name in "abc")
    files = {"f": TEXT, "a": "a", "b": "b"}
    assert history.compare((ours, theirs), files).same
    assert not history.compare((ours, theirs), history.commit(files, ours, theirs, fix)).same


def test_the_diff_has_neither_the_change_nor_the_base(history):
    ours, theirs = {"f": f"{TEXT}mine\n", "a": "own\n"}, {"f": f"{TEXT}theirs\n", "b": "base\n"}
    sides = history.sides({"f": TEXT}, ours, theirs)
    diff = history.compare(sides, ours | theirs | {"f": f"{TEXT}theirs\nmine, mended\n"}).diff
    assert "+mine, mended" in diff and "own" not in diff and "base" not in diff
