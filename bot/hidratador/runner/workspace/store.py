"""Our own repository for one attempt, through which all of the agent's work passes.

It borrows the checkout's objects and keeps new ones to itself, so nothing reaches the checkout
before it is inspected.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.git import COMMITTER, Git, git_bytes

GITLINK, SYMLINK = "160000", "120000"
Entry = str  # a path's mode and object, as in "100644 3b18e5…"; empty if it is not there
_BATCH_BYTES = 32 << 20
_FILES = r"core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode)"
_INHERITED = (
    rf"{_FILES}|core\.(excludes|attributes)file|(filter|merge|gpg|i18n)\..*|user\.signingkey"
)
_PLAIN = {  # whatever the user's global settings say
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.ignoreStat": "false",
    "core.safecrlf": "false",
    "commit.gpgSign": "false",
    "merge.verifySignatures": "false",
    "merge.autoStash": "false",
    "rerere.enabled": "false",
    "checkout.workers": "0",
    "credential.helper": "",
}
_LFS = {
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
    "lfs.skipDownloadErrors": "true",
}


class Store(Git):
    def __init__(self, checkout: Checkout, git_dir: Path, files: Path) -> None:
        places = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(files)}
        super().__init__(files, checkout.env | places)
        self.checkout, self.git_dir = checkout, git_dir

    def create(self, head: str) -> None:
        checkout = self.checkout
        settings = {k: v for k, v in checkout.settings.items() if re.fullmatch(_INHERITED, k)}
        # It has no remote, and must not take one from the agent's .lfsconfig.
        lfs = {"lfs.storage": str(self.lfs_storage), "lfs.url": "file:///nowhere"}
        self.lay_out(self.git_dir, head, checkout.git_dir, settings | lfs)
        if (keys := checkout.git_dir / "git-crypt").is_dir():
            (self.git_dir / keys.name).symlink_to(keys)

    def lay_out(self, git_dir: Path, head: str, lender: Path, settings: Mapping[str, str]) -> None:
        """Writes a repository by hand: `git init` and `git config` would take twenty processes."""
        checkout = self.checkout
        for folder in ("objects/info", "refs/heads", "refs/tags", "info"):
            (git_dir / folder).mkdir(parents=True)
        (git_dir / "HEAD").write_text(f"{head}\n")
        (git_dir / "objects/info/alternates").write_bytes(bytes(lender / "objects") + b"\n")
        for name in ("shallow", "info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(checkout.git_dir / name, git_dir / name)
        name = checkout.settings.get("user.name") or "Hidratador"
        own = {k: v for k, v in checkout.settings.items() if re.fullmatch(_FILES, k)} | {
            "core.repositoryFormatVersion": "0" if checkout.hashing == "sha1" else "1",
            "core.logAllRefUpdates": "true",
            "user.name": name,
            "user.email": checkout.settings.get("user.email") or "hidratador@localhost",
            "committer.name": name + COMMITTER,
        }
        if checkout.hashing != "sha1":
            own["extensions.objectFormat"] = checkout.hashing
        every = {**(_LFS if shutil.which("git-lfs") else {}), **settings, **own, **_PLAIN}
        text = "".join(_config_lines(*setting) for setting in every.items())
        (git_dir / "config").write_text(text, errors="surrogateescape")

    @property
    def lfs_storage(self) -> Path:
        return self.checkout.git_dir / self.checkout.settings.get("lfs.storage", "lfs")

    def index(self, **env: str) -> dict[str, Entry]:
        rows = (row.split("\t", 1) for row in self.paths("ls-files", "-z", "--stage", **env))
        return {path: facts.rpartition(" ")[0] for facts, path in rows}

    def unmerged(self, **env: str) -> list[str]:
        rows = self.paths("ls-files", "-z", "--unmerged", **env)
        return list(dict.fromkeys(row.partition("\t")[2] for row in rows))

    def write_tree(self) -> str:
        """From a copy with no date: git would read every file as young as the index again."""
        shutil.copyfile(self.git_dir / "index", copy := self.git_dir / "undated-index")
        os.utime(copy, (0, 0))
        return self.git("write-tree", GIT_INDEX_FILE=str(copy))

    def set_entries(self, entries: Mapping[str, Entry], **env: str) -> None:
        nothing = "0 " + "0" * (40 if self.checkout.hashing == "sha1" else 64)
        rows = sorted(
            (bool(entry), f"{entry or nothing}\t{path}\0") for path, entry in entries.items()
        )
        if rows:
            self.git("update-index", "-z", "--index-info", stdin="".join(r for _, r in rows), **env)

    def difference(self, old: str, new: str) -> dict[str, tuple[Entry, Entry]]:
        return difference(self, old, new)

    def tree_with(self, tree: str, entries: Mapping[str, Entry]) -> str:
        index = {"GIT_INDEX_FILE": str(self.git_dir / "scratch-index")}
        self.git("read-tree", tree, **index)
        self.set_entries(entries, **index)
        return self.git("write-tree", **index)

    def sizes(self, names: Iterable[str]) -> dict[str, int]:
        """Of the objects that exist."""
        asked = "".join(f"{name}\n" for name in names)
        rows = self.git("cat-file", "--batch-check", stdin=asked).splitlines() if asked else []
        return {row[0]: int(row[2]) for row in map(str.split, rows) if len(row) == 3}

    def contents(self, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Objects by id, in batches that bound the memory."""
        batches, room = [list[str]()], _BATCH_BYTES
        for name, size in self.sizes(names).items():
            if (room := room - size) < 0 and batches[-1]:
                batches.append([])
                room = _BATCH_BYTES - size
            batches[-1].append(name)
        for batch in filter(None, batches):
            data = git_bytes(self.root, self.env, "cat-file", "--batch", stdin="\n".join(batch))
            start = 0
            for name in batch:
                body = data.index(b"\n", start) + 1
                start = body + int(data[start:body].split()[2]) + 1
                yield name, data[body : start - 1]


def difference(repository: Git, old: str, new: str) -> dict[str, tuple[Entry, Entry]]:
    """Each path that differs between two trees or commits, as it was and as it is."""
    how = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    rows = repository.paths("diff-tree", *how, old, new)
    entries = map(entries_of, rows[::2])
    return {path: (was, now) for path, (was, now) in zip(rows[1::2], entries, strict=True)}


def entries_of(row: str) -> list[Entry]:
    """From a row of `diff-tree`: the entry in each parent, then the new one."""
    words = row.lstrip(":").split()[:-1]
    pairs = zip(words[: len(words) // 2], words[len(words) // 2 :], strict=True)
    return ["" if mode == "000000" else f"{mode} {name}" for mode, name in pairs]


def blob_of(entry: Entry) -> str:
    return "" if entry.startswith(GITLINK) else entry.partition(" ")[2]


def _config_lines(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n"))

    section, *middle, name = key.split(".")
    heading = f"{section} {quoted('.'.join(middle))}" if middle else section
    return f"[{heading}]\n\t{name} = {quoted(value)}\n"
