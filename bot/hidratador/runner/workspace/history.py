"""The commits of a task's branch: reading them, and writing them again without what is withheld."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from hidratador.runner.workspace.git import COMMITTER, git, users_environment
from hidratador.runner.workspace.store import Entry, Store, entries_of
from hidratador.text.quoting import closing_nothing

Withheld = Mapping[tuple[str, Entry], Entry]  # what a path holds instead of an entry


class Commit(NamedTuple):
    id: str
    text: str  # the whole object
    changes: dict[str, list[Entry]]  # each path's entry in every parent, then its own

    def header(self, name: str) -> list[str]:
        return re.findall(rf"(?m)^{name} (.*)", self.text.partition("\n\n")[0])

    @property
    def is_ours(self) -> bool:
        return f"{COMMITTER} <" in self.header("committer")[0]


def read_commits(store: Store, tip: str, known: Collection[str]) -> list[Commit]:
    """Those that the `known` commits lack, parents first. A merge has only its own changes."""
    ids = store.git("rev-list", "--topo-order", "--reverse", tip, "--not", *known).split()
    texts = dict(store.contents(ids))
    commits = {id_: Commit(id_, texts[id_].decode(errors="surrogateescape"), {}) for id_ in ids}
    if ids:
        how = (
            "--stdin",
            "-r",
            "-c",
            "--raw",
            "-z",
            "--root",
            "--no-renames",
            "--ignore-submodules=none",
        )
        rows = iter(store.git("diff-tree", *how, stdin="\n".join([*ids, ""])).split("\0"))
        current = ids[0]
        for row in rows:
            if row.startswith(":"):
                commits[current].changes[next(rows)] = entries_of(row)
            elif row.strip():
                current = row.strip()
    return list(commits.values())


def rewrite(
    store: Store, tip: str, commits: list[Commit], withheld: Withheld, redact: Callable[[str], str]
) -> str:
    """The new tip. A commit keeps its id unless it, or a parent, has to change."""
    sign, new = store.checkout.is_on("commit.gpgsign"), dict[str, str]()
    for commit in commits:
        (tree,), parents = commit.header("tree"), commit.header("parent")
        clean_tree = _without(store, tree, withheld) if withheld else tree
        clean_parents = list(dict.fromkeys(new.get(parent, parent) for parent in parents))
        same = (clean_tree, clean_parents, redact(commit.text)) == (tree, parents, commit.text)
        # Once merged, "Fixes #4" would close that issue, though the work may be only a part of it.
        message = redact(commit.text.partition("\n\n")[2])
        same = same and closing_nothing(message) == message
        if same and commit.is_ours and (not sign or commit.header("gpgsig(?:-sha256)?")):
            continue
        trees = [store.git("rev-parse", f"{parent}^{{tree}}") for parent in clean_parents[:2]]
        if trees == [clean_tree] and commit.changes:  # all that it changed is withheld
            new[commit.id] = clean_parents[0]
            continue
        author = re.match(r"(.*?) ?<(.*)> (.*)", redact(commit.header("author")[0]))
        names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
        env = dict(zip(names, author.groups(), strict=True)) if author and author[1] else {}
        message = closing_nothing(message)
        new[commit.id] = write_commit(store, clean_tree, clean_parents, message, env)
    return new.get(tip, tip)


def write_commit(
    store: Store, tree: str, parents: list[str], message: str, author: Mapping[str, str]
) -> str:
    """Signed, if the checkout asks for that."""
    sign = store.checkout.is_on("commit.gpgsign")
    env = (users_environment() if sign else {}) | store.env | dict(author)
    env.pop("GIT_COMMITTER_NAME", None)
    lineage = (word for parent in parents for word in ("-p", parent))
    command = ("commit-tree", "--gpg-sign" if sign else "--no-gpg-sign", tree, *lineage)
    return git(store.checkout.root, env, *command, stdin=message)


def _without(store: Store, tree: str, withheld: Withheld) -> str:
    index = {"GIT_INDEX_FILE": str(store.git_dir / "rewrite-index")}
    store.git("read-tree", tree, **index)
    entries = store.index(**index)
    found = {path: safe for (path, bad), safe in withheld.items() if entries.get(path, "") == bad}
    store.set_entries(found, **index)
    return store.git("write-tree", **index)
